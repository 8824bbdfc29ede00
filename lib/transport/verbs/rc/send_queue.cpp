// Posting work requests, and what their completions free.
#include "transport/verbs/rc/send_queue.h"

namespace weft::transport::verbs {
namespace {

constexpr std::size_t buffer_size = Dispatch::front + max_buffered;

bool fetches(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
           opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

}  // namespace

Dispatch::Dispatch(Adapter& adapter, std::size_t buffers, std::size_t requests)
    : requests_left_(requests),
      requests_(requests),
      buffers_(buffers),
      pages_(adapter, buffers * buffer_size) {
    for (std::size_t index = 0; index < buffers; index++)
        free_.push_back(pages_.bytes() + index * buffer_size + front);
    for (std::size_t index = 0; index < longest_chain; index++) chain_[index].sg_list = parts_[index].data();
}

void Dispatch::post() {
    chain_[length_ - 1].next = nullptr;
    length_ = 0;
    counts.posts++;
    ibv_send_wr* refused = nullptr;
    if (const int error = ibv_post_send(poster_->queue_pair_, chain_.data(), &refused); error != 0)
        [[unlikely]]
        poster_->error = error;
}

void SendQueue::take_chain() {
    if (dispatch_.length_ != 0) dispatch_.post();
    dispatch_.poster_ = this;
}

// One lane takes at most half, so a peer that has stopped answering holds no other up.
std::byte* SendQueue::next_buffer() {
    if (!has_room()) return nullptr;
    if (dispatch_.free_.size() > buffers_held_) [[likely]]
        return dispatch_.free_.back();
    if (buffers_held_ != 0 && signalled_ != posted_) probe();
    post();
    return nullptr;
}

void SendQueue::finish(ibv_send_wr& work, std::size_t size, bool must_signal) {
    Slot& slot = slots_[posted_++ % depth];
    slot.ticket = latest_ - (is_partial ? 1 : 0);
    dispatch_.requests_left_--;
    dispatch_.counts.requests++;
    work.wr_id = posted_ << 1 | id_bit;
    work.send_flags = 0;
    if (size <= most_inline_ && size != 0) {
        work.send_flags = IBV_SEND_INLINE;
        dispatch_.counts.inlined++;
    }
    if (must_signal || posted_ - signalled_ == signal_interval || dispatch_.is_scarce()) [[unlikely]] {
        work.send_flags |= IBV_SEND_SIGNALED;
        signalled_ = posted_;
        signalled_ticket_ = slot.ticket;
    }
    if (must_fence_) [[unlikely]] {
        work.send_flags |= IBV_SEND_FENCE;
        must_fence_ = false;
    }
    work.next = &work + 1;
    if (++dispatch_.length_ == Dispatch::longest_chain || !is_holding) dispatch_.post();
}

// Only sends and writes may be inline, and those from the program's memory gain nothing by it.
void SendQueue::finish(ibv_send_wr& work, std::size_t size, Held held) {
    Slot& slot = slots_[posted_ % depth];
    const bool is_read = fetches(work.opcode);
    const bool may_inline = !is_read && held.pin == nullptr;
    const bool ends_loan = held.is_loan && !is_partial;
    has_reads_ = has_reads_ || is_read;
    if (held.buffer != nullptr) {
        dispatch_.free_.pop_back();
        buffers_held_++;
        dispatch_.counts.bytes_buffered += held.pin == nullptr ? size : 0;
    }
    if (held.is_loan && loans_++ == 0) before_loans_ = latest_ - 1;
    slot.fetched = is_read ? size : 0;
    slot.held = std::move(held);
    finish(work, may_inline ? size : 0, ends_loan);
}

bool SendQueue::probe() {
    if (!has_room()) return false;
    ibv_send_wr& work = begin(IBV_WR_RDMA_WRITE);
    work.wr.rdma = {};
    finish(work, 0, true);
    post();
    return true;
}

void SendQueue::release(Held& held) {
    if (held.buffer != nullptr) {
        dispatch_.free_.push_back(held.buffer);
        buffers_held_--;
    }
    held = {};
}

std::size_t SendQueue::complete(std::uint64_t id) {
    std::size_t fetched = 0;
    dispatch_.counts.completions++;
    for (const std::uint64_t end = std::min(id >> 1, posted_); completed_ < end; dispatch_.requests_left_++) {
        Slot& slot = slots_[completed_++ % depth];
        delivered_ = std::max(delivered_, slot.ticket);
        Held& held = slot.held;
        if (held.buffer == nullptr && held.pin == nullptr) continue;
        copy_bytes(held.result.data(), held.buffer, held.result.size());
        fetched += slot.fetched;
        loans_ -= held.is_loan ? 1 : 0;
        release(held);
    }
    return fetched;
}

void SendQueue::stop() {
    if (dispatch_.poster_ != this) return;
    dispatch_.poster_ = nullptr;
    dispatch_.length_ = 0;
}

void SendQueue::release_all() {
    for (; completed_ != posted_; dispatch_.requests_left_++) release(slots_[completed_++ % depth].held);
}

}  // namespace weft::transport::verbs
