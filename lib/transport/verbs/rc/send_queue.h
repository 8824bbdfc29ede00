// The work requests of an rc lane. Most are not signalled: one completion stands for all before it.
#pragma once

#include "transport/verbs/buffers.h"
#include "transport/verbs/wire.h"

namespace weft::transport::verbs {

class SendQueue;

// What the send queues of one interface share.
class Dispatch {
public:
    // A payload starts on a cache line, behind its frame.
    static constexpr std::size_t front = cache_line;

    struct Counts {
        std::uint64_t requests = 0;
        std::uint64_t inlined = 0;
        std::uint64_t posts = 0;  // of chains
        std::uint64_t completions = 0;
        std::uint64_t bytes_buffered = 0;
    };

    // The completion queue has room for `requests`, since an error completes those without a signal too.
    Dispatch(Adapter& adapter, std::size_t buffers, std::size_t requests);

    void post();

    Counts counts;

private:
    friend class SendQueue;

    static constexpr std::size_t longest_chain = 16;

    // From here on each request is signalled, so that idle lanes cannot sit on what is left.
    bool is_scarce() const { return 2 * free_.size() < buffers_ || 2 * requests_left_ < requests_; }

    SendQueue* poster_ = nullptr;  // of the chain
    std::size_t length_ = 0;
    std::size_t requests_left_;
    const std::size_t requests_;
    const std::size_t buffers_;
    std::vector<std::byte*> free_;
    PinnedPages pages_;
    std::array<std::array<ibv_sge, 2>, longest_chain> parts_{};
    std::array<ibv_send_wr, longest_chain> chain_{};
};

class SendQueue {
public:
    static constexpr std::size_t depth = 128;
    static constexpr std::size_t signal_interval = 32;

    // Tells a send's completion from a receive's, since the opcode of one that failed is undefined.
    static constexpr std::uint64_t id_bit = 1;

    // What a request keeps until its completion.
    struct Held {
        std::byte* buffer = nullptr;
        memory::Pin pin{};
        std::span<std::byte> result{};  // gets the buffer's bytes then
        bool is_loan = false;
    };

    SendQueue(Dispatch& dispatch, ibv_qp& queue_pair, std::size_t most_inline)
        : dispatch_(dispatch), queue_pair_(&queue_pair), most_inline_(most_inline) {}
    SendQueue(const SendQueue&) = delete;
    SendQueue& operator=(const SendQueue&) = delete;

    // Inline bytes are read when their chain is posted, so only outside a hold need they no buffer.
    bool can_inline(std::size_t size) const { return size <= most_inline_ && !is_holding; }

    // After false or nullptr, a completion is sure to come.
    bool has_room() const { return posted_ - completed_ < depth && dispatch_.requests_left_ != 0; }
    std::byte* next_buffer();  // it stays free until a request holds it
    std::uint32_t buffer_key() const { return dispatch_.pages_.local_key(); }

    // A request needs room. It is described between these two, and then is sent, or waits in the chain.
    ibv_send_wr& begin(ibv_wr_opcode opcode) {
        if (dispatch_.poster_ != this) [[unlikely]]
            take_chain();
        ibv_send_wr& work = dispatch_.chain_[dispatch_.length_];
        work.opcode = opcode;
        work.num_sge = 0;
        return work;
    }
    static void add(ibv_send_wr& work, ibv_sge part) {
        // To some adapters a length of 0 means 2 GiB.
        if (part.length != 0) work.sg_list[work.num_sge++] = part;
    }
    void finish(ibv_send_wr& work, std::size_t size, bool must_signal = false);
    void finish(ibv_send_wr& work, std::size_t size, Held held);

    // The ticket of what the next requests carry. While it is partial, more follow.
    void take_ticket() { latest_++; }
    bool is_partial = false;
    bool is_holding = false;

    void post() {
        if (has_chain()) dispatch_.post();
    }
    bool has_chain() const { return dispatch_.poster_ == this && dispatch_.length_ != 0; }
    void fence() { must_fence_ = std::exchange(has_reads_, false) || must_fence_; }

    // Writes no bytes, which the peer's adapter acknowledges by itself. Returns false if there is no room.
    bool probe();
    bool will_tell_of(Ticket ticket) const { return signalled_ticket_ >= ticket; }
    bool is_idle() const { return completed_ >= signalled_; }

    // Returns the bytes that gets have brought.
    std::size_t complete(std::uint64_t id);

    // Before the queue pair is destroyed, and after. No ticket moves.
    void stop();
    void release_all();

    Ticket latest() const { return latest_; }
    Ticket delivered() const { return delivered_; }
    Ticket released() const {
        return loans_ != 0 ? std::max(delivered_, before_loans_) : latest_ - (is_partial ? 1 : 0);
    }
    void count_all_as_delivered() { delivered_ = latest_; }

    int error = 0;  // of a post

private:
    friend class Dispatch;

    struct Slot {
        Held held;
        Ticket ticket;
        std::uint32_t fetched;
    };

    void take_chain();
    void release(Held& held);

    Dispatch& dispatch_;
    ibv_qp* queue_pair_;
    const std::size_t most_inline_;
    std::uint64_t posted_ = 0;
    std::uint64_t signalled_ = 0;
    std::uint64_t completed_ = 0;
    Ticket latest_ = 0;
    Ticket signalled_ticket_ = 0;
    Ticket delivered_ = 0;
    Ticket before_loans_ = 0;
    std::size_t loans_ = 0;
    std::size_t buffers_held_ = 0;
    bool has_reads_ = false;
    bool must_fence_ = false;
    std::array<Slot, depth> slots_{};
};

}  // namespace weft::transport::verbs
