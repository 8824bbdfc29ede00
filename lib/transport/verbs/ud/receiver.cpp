// The receiving half of a ud lane.
#include "transport/verbs/ud/lane.h"

namespace weft::transport::verbs {
namespace {

// Of the receive buffers. With fewer, keepalives and acks could not get through.
constexpr std::size_t least_free = 2 * ReceivePool::batch;

}  // namespace

void DatagramLane::owe(Owed answer) {
    owed_ = std::max(owed_, answer);
    interface_.note_output(*this);
}

bool DatagramLane::take(ReceiveBuffer& buffer) {
    if (state == State::calling || is_shut) return false;
    const Datagram& head = Datagrams::head_of(buffer);
    take_ack(head);
    const auto ahead = static_cast<std::int32_t>(head.sequence - static_cast<std::uint32_t>(received_));
    const bool is_piece = head.kind() == Datagram::piece || head.kind() == Datagram::last_piece;
    // Every piece behind a loss is early, and one word of the gap will do, unless the sender has fallen
    // silent.
    if (ahead > 0 && (is_piece ? !std::exchange(has_told_of_gap_, true) : head.is_asking())) owe(Owed::gap);
    if (head.is_asking() && ahead <= 0) owe(Owed::ack);
    return is_piece && ahead == 0 && take_piece(buffer);
}

// For a whole message at once, or many senders could fill the pool with messages that none can finish.
bool DatagramLane::claim(std::size_t buffers) {
    ReceivePool& pool = interface_.datagrams.pool;
    const std::size_t wanted = stock_.receive_buffers_held + buffers + least_free;
    if (wanted > pool.count() && (wanted > pool.most() || !pool.try_grow(wanted))) return false;
    stock_.receive_buffers_held += claimed_ = buffers;
    return true;
}

// A piece that finds no room is as good as lost.
bool DatagramLane::take_piece(ReceiveBuffer& buffer) {
    const std::size_t size = Datagrams::body_of(buffer).size();
    if (partial_ + size > max_buffered || received_ - consumed_ >= most_unconsumed) [[unlikely]] {
        interface_.end(*this, WEFT_ERR_PROTOCOL, breach_reason);
        return false;
    }
    const bool is_last = Datagrams::head_of(buffer).kind() == Datagram::last_piece;
    if (claimed_ == 0 && !claim(is_last ? 1 : divide_up(max_buffered, std::max<std::size_t>(size, 1))))
        [[unlikely]]
        return false;
    claimed_--;
    inbox_.push_back(buffer);
    received_++;
    has_told_of_gap_ = false;
    partial_ += size;
    interface_.keep_ticking(*this);
    if (!is_last) return true;
    stock_.receive_buffers_held -= std::exchange(claimed_, 0);
    unread_ += sizeof(Datagram) + std::exchange(partial_, 0);
    messages_++;
    interface_.note_arrival(*this);
    return true;
}

void DatagramLane::give_back_front() {
    interface_.datagrams.pool.give_back(inbox_.pop_front());
    stock_.receive_buffers_held--;
}

Then DatagramLane::deliver(Sink& sink) {
    ReceiveBuffer* last = inbox_.first();
    Bytes payload = Datagrams::body_of(*last);
    std::size_t pieces = 1;
    if (Datagrams::head_of(*last).kind() == Datagram::piece) {
        std::byte* end = std::ranges::copy(payload, stock_.whole.data()).out;
        for (; Datagrams::head_of(*last).kind() == Datagram::piece; pieces++) {
            last = inbox_.after(*last);
            end = std::ranges::copy(Datagrams::body_of(*last), end).out;
        }
        payload = {stock_.whole.data(), end};
    }
    const Datagram& head = Datagrams::head_of(*last);
    const Then then = call_handler(sink, head.id, {head.word, head.extra}, payload);
    if (then == Then::again) return then;
    for (std::size_t count = 0; count < pieces; count++) give_back_front();
    consumed_ += pieces;
    messages_--;
    unread_ -= sizeof(Datagram) + payload.size();
    traffic_.received += sizeof(Datagram) + payload.size();
    if (consumed_ - told_consumed_ >= most_unconsumed / 4) owe(Owed::ack);
    return then;
}

void DatagramLane::take_goodbye(const Datagram& goodbye) {
    take_ack(goodbye);
    if (goodbye.sequence != static_cast<std::uint32_t>(received_))
        interface_.end(*this, WEFT_ERR_PEER_FAILED,
                       "it destroyed its worker before all its messages had arrived");
}

}  // namespace weft::transport::verbs
