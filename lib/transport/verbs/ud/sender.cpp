// The sending half of a ud lane.
#include "transport/verbs/ud/lane.h"

namespace weft::transport::verbs {
namespace {

constexpr std::uint64_t pieces_per_question = 16;

}  // namespace

DatagramLane::~DatagramLane() {
    unreserve();
    while (!unacknowledged_.empty()) release(unacknowledged_.pop().buffer);
    while (!inbox_.empty()) give_back_front();
    stock_.receive_buffers_held -= claimed_;
}

void DatagramLane::begin() {
    piece_size_ =
        std::min(interface_.port.location.mtu_bytes(), peer_location.mtu_bytes()) - sizeof(Datagram);
}

void DatagramLane::release(std::span<std::byte> buffer) {
    if (buffer.empty()) return;
    stock_.buffers.give_back(buffer.data(), buffer.size());
    stock_.send_buffers_left++;
}

void DatagramLane::unreserve() { release(std::exchange(room_, {})); }

// The copy is not the one that the adapter reads: a repetition may still be in its queue when the ack comes.
std::span<std::byte> DatagramLane::reserve(std::size_t size) {
    unreserve();
    if (piece_size_ == 0 || ending || sent_ != taken_ || taken_ - acknowledged_ >= window_ ||
        stock_.send_buffers_left == 0)
        return {};
    const std::size_t pieces = divide_up(size, piece_size_);
    if (taken_ + pieces - peer_consumed_ > most_unconsumed) [[unlikely]] {
        is_starved_ = true;
        interface_.keep_ticking(*this);
        return {};
    }
    try {
        unacknowledged_.make_room(pieces);
        room_ = {stock_.buffers.take(size), size};
    } catch (const std::bad_alloc&) {
        interface_.surroundings.sink.expect_work();
        return {};
    }
    stock_.send_buffers_left--;
    return room_;
}

void DatagramLane::commit(MessageId id, Header header, std::size_t size) {
    const std::byte* bytes = room_.data();
    for (; size > piece_size_; size -= piece_size_, bytes += piece_size_)
        unacknowledged_.push({bytes, static_cast<std::uint16_t>(piece_size_), 0, {}, {}});
    traffic_.sent += sizeof(Datagram) + (bytes - room_.data()) + size;
    unacknowledged_.push({bytes, static_cast<std::uint16_t>(size), id, header, std::exchange(room_, {})});
    taken_ = acknowledged_ + unacknowledged_.size();
    resume();
    interface_.keep_ticking(*this);
    if (sent_ == taken_) return;
    interface_.note_output(*this);
    interface_.surroundings.backstop.request();
}

bool DatagramLane::send_short(MessageId id, Header header, const void* payload, std::size_t size) {
    const std::span<std::byte> room = reserve(std::max<std::size_t>(size, 1));
    if (room.empty()) return false;
    copy_bytes(room.data(), payload, size);
    commit(id, header, size);
    return true;
}

// Each datagram is an ack too.
bool DatagramLane::transmit(Datagram::Kind kind, bool asks, const Piece& piece) {
    const Datagram head{peer_session,
                        static_cast<std::uint32_t>(sent_),
                        static_cast<std::uint32_t>(received_),
                        piece.header.word,
                        piece.header.extra,
                        static_cast<std::uint16_t>(consumed_),
                        piece.id,
                        static_cast<std::uint8_t>(kind | (asks ? Datagram::asking : 0))};
    // The adapter soon has room again, and no event tells of that.
    if (!interface_.datagrams.send(destination, head, {piece.bytes, piece.size})) return false;
    told_received_ = received_;
    told_consumed_ = consumed_;
    if (owed_ == Owed::ack || kind == Datagram::gap) owed_ = Owed::nothing;
    return true;
}

unsigned DatagramLane::resume() {
    unsigned count = 0;
    for (; sent_ != taken_ && sent_ - acknowledged_ < window_; sent_++, count++) {
        const Piece& piece = unacknowledged_[sent_ - acknowledged_];
        const bool asks = sent_ + 1 - asked_ >= pieces_per_question || sent_ + 1 - acknowledged_ == window_ ||
                          stock_.send_buffers_left == 0;
        if (!transmit(piece.buffer.empty() ? Datagram::piece : Datagram::last_piece, asks, piece))
            return count + 1;
        if (asks) asked_ = sent_ + 1;
        furthest_ = std::max(furthest_, sent_ + 1);
    }
    if (owed_ == Owed::nothing) return count;
    transmit(owed_ == Owed::gap ? Datagram::gap : Datagram::ack, false);
    return count + 1;
}

bool DatagramLane::has_delivered(Ticket ticket) const {
    if (acknowledged_ >= ticket) return true;
    auto& self = const_cast<DatagramLane&>(*this);
    if (asked_ < ticket && sent_ >= ticket && !ending && self.transmit(Datagram::ack, true))
        self.asked_ = sent_;
    return false;
}

// Numbers are widened by their distance from the known ones. That of a late datagram is too large.
void DatagramLane::take_ack(const Datagram& head) {
    const std::uint32_t arrived = head.received - static_cast<std::uint32_t>(acknowledged_);
    if (arrived > furthest_ - acknowledged_) return;
    for (std::uint32_t count = 0; count < arrived; count++) release(unacknowledged_.pop().buffer);
    acknowledged_ += arrived;
    sent_ = std::max(sent_, acknowledged_);
    const auto consumed = static_cast<std::uint16_t>(head.consumed - peer_consumed_);
    if (consumed != 0 && consumed <= acknowledged_ - peer_consumed_) {
        peer_consumed_ += consumed;
        is_starved_ = false;
    }
    if (arrived != 0) {
        ticks_without_ack_ = 0;
        window_ = std::min(window_ + 1, most_in_flight);
    }
    if (head.kind() == Datagram::gap && sent_ != acknowledged_) [[unlikely]] {
        asked_ = sent_ = acknowledged_;
        window_ = std::max<std::uint64_t>(window_ / 2, 4);
        ticks_without_ack_ = 0;
    }
    if (ticks_without_ack_ == 0 && acknowledged_ != taken_) interface_.keep_ticking(*this);
    if (sent_ != taken_) interface_.note_output(*this);
}

// Silence alone repeats nothing, since the peer may only be computing. It brings a question: after 16 ms, 32
// ms and so on, and then each second.
unsigned DatagramLane::tick(unsigned passed) {
    const auto next_question = [&] {
        return std::min(std::bit_ceil(std::max(ticks_without_ack_ + 1, 4U)),
                        (ticks_without_ack_ / 256 + 1) * 256);
    };
    const bool waits = acknowledged_ != taken_ || is_starved_;
    const unsigned due = next_question();
    ticks_without_ack_ = waits ? ticks_without_ack_ + passed : 0;
    const bool asks = ticks_without_ack_ >= due;
    if (asks || told_received_ != received_) transmit(Datagram::ack, asks);
    if (told_received_ != received_) return 1;
    return waits ? next_question() - ticks_without_ack_ : 0;
}

void DatagramLane::count_into(Datagram& goodbye) const {
    goodbye.sequence = static_cast<std::uint32_t>(taken_);
    goodbye.received = static_cast<std::uint32_t>(received_);
    goodbye.consumed = static_cast<std::uint16_t>(consumed_);
}

}  // namespace weft::transport::verbs
