// Sending messages and notices on an rc lane.
#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {
namespace {

// A shorter payload is copied in less time than the registration cache takes to vouch for it.
constexpr std::size_t least_pinned = 4 * KiB;

}  // namespace

[[gnu::always_inline]] inline Frame ReliableLane::next_frame(MessageId id, Header header, std::size_t size) {
    const auto sequence = static_cast<std::uint8_t>(sent_++);
    traffic_.sent += sizeof(Frame) + size;
    return {header.word, header.extra, static_cast<std::uint16_t>(consumed_ + window_), sequence,
            static_cast<std::uint8_t>(id | (has_credit() ? 0 : Frame::starved))};
}

// A gathering posts its chain at its end.
void ReliableLane::note_posted() {
    if (queue_.error == 0 && (!queue_.is_holding || is_gathering_)) [[likely]]
        return;
    interface_.note_output(*this);
    interface_.surroundings.backstop.request();
}

bool ReliableLane::send_short(MessageId id, Header header, const void* payload, std::size_t size) {
    if (!is_clear() || !has_credit() || !queue_.has_room()) [[unlikely]]
        return false;
    if (peer_ring_.address != 0) return send_to_ring(id, header, payload, size);
    if (!queue_.can_inline(sizeof(Frame) + size)) [[unlikely]] {
        std::byte* buffer = queue_.next_buffer();
        if (buffer == nullptr) return false;
        copy_bytes(buffer, payload, size);
        commit(id, header, size);
        return true;
    }
    const Frame frame = next_frame(id, header, size);
    told_limit_ = consumed_ + window_;
    queue_.take_ticket();
    ibv_send_wr& work = queue_.begin(IBV_WR_SEND);
    SendQueue::add(work, part_of(&frame, sizeof frame));
    SendQueue::add(work, part_of(payload, size));
    queue_.finish(work, sizeof frame + size);
    note_posted();
    return true;
}

// The credit in such a frame does not count as told: nobody reads it while the peer's lane is stalled.
bool ReliableLane::send_to_ring(MessageId id, Header header, const void* payload, std::size_t size) {
    std::array<std::byte, PolledRing::slot_size> on_stack;
    const bool is_inline = queue_.can_inline(round_up(size, 8) + sizeof(PolledRing::Trailer));
    std::byte* bytes = is_inline ? on_stack.data() : queue_.next_buffer();
    if (bytes == nullptr) return false;
    const std::uint64_t end = peer_ring_.address + PolledRing::end_of_slot(sent_);
    const std::size_t length = PolledRing::compose(bytes, next_frame(id, header, size), payload, size);
    queue_.take_ticket();
    ibv_send_wr& work = queue_.begin(IBV_WR_RDMA_WRITE);
    work.wr.rdma = {end - length, peer_ring_.key};
    SendQueue::add(work, part_of(bytes, length, queue_.buffer_key()));
    is_inline ? queue_.finish(work, length) : queue_.finish(work, length, SendQueue::Held{bytes});
    note_posted();
    return true;
}

std::span<std::byte> ReliableLane::reserve(std::size_t size) {
    std::byte* buffer = is_clear() && has_credit() ? queue_.next_buffer() : nullptr;
    return {buffer, buffer != nullptr ? size : 0};
}

void ReliableLane::send_buffer(std::byte* buffer, const Frame& frame, std::size_t size, Bytes lent,
                               memory::Pin pin) {
    std::memcpy(buffer - sizeof frame, &frame, sizeof frame);
    told_limit_ = consumed_ + window_;
    ibv_send_wr& work = queue_.begin(IBV_WR_SEND);
    SendQueue::add(work, part_of(buffer - sizeof frame, sizeof frame + size, queue_.buffer_key()));
    const bool is_loan = pin != nullptr;
    if (is_loan) SendQueue::add(work, part_of(lent.data(), lent.size(), pin->local_key));
    queue_.finish(work, sizeof frame + size, SendQueue::Held{buffer, std::move(pin), {}, is_loan});
    note_posted();
}

void ReliableLane::commit(MessageId id, Header header, std::size_t size) {
    std::byte* buffer = queue_.next_buffer();
    queue_.take_ticket();
    send_buffer(buffer, next_frame(id, header, size), size);
}

void ReliableLane::gather(bool on) {
    queue_.is_holding = is_gathering_ = on;
    if (!on) flush();
}

memory::Pin ReliableLane::pin_for(Bytes bytes, unsigned access) {
    const auto range = memory::Range::of(bytes.data(), bytes.size());
    if (range.end == unpinnable_end_) return nullptr;
    Adapter& adapter = *interface_.port.adapter;
    memory::Pin pin = adapter.pins.pin(adapter, range, access);
    if (pin == nullptr && bytes.size() > max_buffered) unpinnable_end_ = range.end;
    return pin;
}

// A payload that cannot be registered is copied, piece by piece.
bool ReliableLane::lend(MessageId id, Header header, Bytes prefix, Bytes payload) {
    if (reserve(1).empty()) return false;
    rest_ = {id, header, payload, payload.size() >= least_pinned ? pin_for(payload, 0) : nullptr};
    unpinnable_end_ = 0;
    queue_.take_ticket();
    send_piece(prefix);
    while (queue_.is_partial && send_piece({})) {
    }
    if (queue_.is_partial) interface_.note_output(*this);
    return true;
}

bool ReliableLane::send_piece(Bytes prefix) {
    std::byte* buffer = has_credit() ? queue_.next_buffer() : nullptr;
    if (buffer == nullptr) return false;
    const Bytes piece = rest_.payload.first(std::min(rest_.payload.size(), max_buffered - prefix.size()));
    const std::size_t size = prefix.size() + piece.size();
    const Frame frame = next_frame(rest_.id, rest_.header, size);
    rest_.header.word += size;
    rest_.payload = rest_.payload.subspan(piece.size());
    queue_.is_partial = !rest_.payload.empty();
    copy_bytes(buffer, prefix.data(), prefix.size());
    if (rest_.pin != nullptr) {
        send_buffer(buffer, frame, prefix.size(), piece,
                    queue_.is_partial ? rest_.pin : std::move(rest_.pin));
    } else {
        copy_bytes(buffer + prefix.size(), piece.data(), piece.size());
        send_buffer(buffer, frame, size);
    }
    return true;
}

bool ReliableLane::send_notice(Frame::Notice notice) {
    Frame frame{0, 0, static_cast<std::uint16_t>(consumed_ + window_), 0, notice};
    if (notice == Frame::ring_offered && ring_) {
        frame.word = ring_->place().address;
        frame.extra = ring_->place().key;
    }
    if (notice == Frame::ring_returned) frame.word = sent_;
    if (queue_.has_room() && queue_.can_inline(sizeof frame)) {
        told_limit_ = consumed_ + window_;
        ibv_send_wr& work = queue_.begin(IBV_WR_SEND);
        SendQueue::add(work, part_of(&frame, sizeof frame));
        queue_.finish(work, sizeof frame);
        return true;
    }
    std::byte* buffer = queue_.next_buffer();
    if (buffer != nullptr) send_buffer(buffer, frame, 0);
    return buffer != nullptr;
}

void ReliableLane::owe(std::uint8_t bit) {
    owed_ |= bit;
    interface_.note_output(*this);
}

// Notices go first: the peer may be waiting for credit as this side is.
unsigned ReliableLane::resume() {
    if (queue_.error != 0) [[unlikely]] {
        interface_.fail(*this, WEFT_ERR_SYSTEM,
                        "this host's adapter refused a work request; see the kernel's log");
        return 1;
    }
    unsigned count = queue_.has_chain() ? 1 : 0;
    const bool was_holding = std::exchange(queue_.is_holding, queue_.is_partial);
    const bool was_gathering = std::exchange(is_gathering_, true);
    for (const Frame::Notice notice :
         {Frame::credit, Frame::ring_offered, Frame::ring_recalled, Frame::ring_returned}) {
        if ((owed_ & bit_of(notice)) == 0) continue;
        if (!send_notice(notice)) break;
        owed_ &= ~bit_of(notice);
        count++;
    }
    while (queue_.is_partial && send_piece({})) count++;
    if ((owed_ & probe_bit) != 0 && !queue_.is_partial && queue_.probe()) owed_ &= ~probe_bit;
    queue_.post();
    queue_.is_holding = was_holding;
    is_gathering_ = was_gathering;
    return count;
}

Ticket ReliableLane::flush() {
    queue_.post();
    if (queue_.error != 0) [[unlikely]]
        interface_.note_output(*this);
    return queue_.released();
}

// To ask is to have the lane find out.
bool ReliableLane::has_delivered(Ticket ticket) const {
    if (queue_.delivered() >= ticket) return true;
    auto& self = const_cast<ReliableLane&>(*this);
    if (ending) return false;
    if (!queue_.will_tell_of(ticket) && (queue_.is_partial || !self.queue_.probe())) self.owe(probe_bit);
    self.flush();
    return false;
}

}  // namespace weft::transport::verbs
