// Puts, gets and atomics on an rc lane. Short ones, and long ones whose memory cannot be registered, go
// through a send buffer.
#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {

using Held = SendQueue::Held;

[[gnu::always_inline]] inline ibv_send_wr& ReliableLane::begin_access(ibv_wr_opcode opcode) {
    queue_.take_ticket();
    latest_access_ = queue_.latest();
    return queue_.begin(opcode);
}

std::size_t ReliableLane::put(Bytes from, Remote to) {
    if (!is_clear() || !queue_.has_room()) return 0;
    from = from.first(std::min(from.size(), interface_.port.longest_message));
    const bool is_inline = queue_.can_inline(from.size());
    Held held{.pin = from.size() > max_buffered ? pin_for(from, 0) : nullptr};
    held.is_loan = held.pin != nullptr;
    if (!is_inline && !held.is_loan) {
        held.buffer = queue_.next_buffer();
        if (held.buffer == nullptr) return 0;
        if (from.size() <= max_buffered) unpinnable_end_ = 0;
        from = from.first(std::min(from.size(), max_buffered));
        copy_bytes(held.buffer, from.data(), from.size());
    }
    traffic_.sent += from.size();
    ibv_send_wr& work = begin_access(IBV_WR_RDMA_WRITE);
    work.wr.rdma = {to.address, to.key};
    SendQueue::add(work, part_of(held.buffer != nullptr ? held.buffer : from.data(), from.size(),
                                 held.is_loan ? held.pin->local_key : queue_.buffer_key()));
    is_inline ? queue_.finish(work, from.size()) : queue_.finish(work, from.size(), std::move(held));
    note_posted();
    return from.size();
}

std::size_t ReliableLane::get(std::span<std::byte> to, Remote from) {
    if (!is_clear() || !queue_.has_room()) return 0;
    to = to.first(std::min(to.size(), interface_.port.longest_message));
    Held held{.pin = to.size() > max_buffered ? pin_for(to, Adapter::local_write) : nullptr, .is_loan = true};
    if (held.pin == nullptr) {
        held.buffer = queue_.next_buffer();
        if (held.buffer == nullptr) return 0;
        if (to.size() <= max_buffered) unpinnable_end_ = 0;
        held.result = to = to.first(std::min(to.size(), max_buffered));
    }
    ibv_send_wr& work = begin_access(IBV_WR_RDMA_READ);
    work.wr.rdma = {from.address, from.key};
    SendQueue::add(work, held.pin != nullptr ? part_of(to.data(), to.size(), held.pin->local_key)
                                             : part_of(held.buffer, to.size(), queue_.buffer_key()));
    queue_.finish(work, to.size(), std::move(held));
    note_posted();
    return to.size();
}

std::size_t ReliableLane::post_pinned(ibv_wr_opcode opcode, Bytes local, const memory::Pin& pin,
                                      Remote remote) {
    if (!is_clear() || !queue_.has_room()) return 0;
    const std::size_t size = std::min(local.size(), interface_.port.longest_message);
    ibv_send_wr& work = begin_access(opcode);
    work.wr.rdma = {remote.address, remote.key};
    SendQueue::add(work, part_of(local.data(), size, pin->local_key));
    queue_.finish(work, size, Held{.pin = pin, .is_loan = true});
    note_posted();
    return size;
}

std::size_t ReliableLane::put_pinned(Bytes from, const memory::Pin& pin, Remote to) {
    const std::size_t size = post_pinned(IBV_WR_RDMA_WRITE, from, pin, to);
    traffic_.sent += size;
    return size;
}

std::size_t ReliableLane::get_pinned(Bytes to, const memory::Pin& pin, Remote from) {
    return post_pinned(IBV_WR_RDMA_READ, to, pin, from);
}

// The adapter writes the earlier value somewhere, whether it is wanted or not.
bool ReliableLane::update(memory::WordUpdate update, void* result, Remote at) {
    constexpr std::size_t size = sizeof(std::uint64_t);
    std::byte* buffer = is_clear() ? queue_.next_buffer() : nullptr;
    if (buffer == nullptr) return false;
    traffic_.sent += size;
    ibv_send_wr& work = begin_access(IBV_WR_ATOMIC_FETCH_AND_ADD);
    describe_atomic(work, update, at);
    SendQueue::add(work, part_of(buffer, size, queue_.buffer_key()));
    const bool fetches = result != nullptr;
    queue_.finish(work, size,
                  Held{buffer, nullptr, {static_cast<std::byte*>(result), fetches ? size : 0}, fetches});
    note_posted();
    return true;
}

}  // namespace weft::transport::verbs
