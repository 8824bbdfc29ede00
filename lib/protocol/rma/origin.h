// A worker's accesses to one peer. An access is done at once if it can be, and otherwise waits in one queue,
// which keeps the order. Emulated messages are numbered as they leave, and each reply confirms all up to its
// own. Those that an adapter carries out have no number: the lane tells when they have taken effect.
#pragma once

#include "base/fifo.h"
#include "protocol/request.h"
#include "protocol/rma/wire.h"

namespace weft::protocol::rma {

// It stands in the worker's Origins from its first emulated access until a flush finds nothing left.
class Origin : public ListNode {
public:
    explicit Origin(Peer& peer) : ListNode(), peer_(peer) {}
    Origin(const Origin&) = delete;
    Origin& operator=(const Origin&) = delete;
    ~Origin() { unlist(); }

    // Hot paths for an emulated access that is one short message, and fetches nothing. If they return false,
    // nothing has been sent.
    bool try_put(Place place, const void* bytes, std::size_t length, bool deferrable);
    bool try_update(Place place, const weft_atomic_t& atomic, bool deferrable);

    // The access has been checked against its keys.
    Status start(Endpoint& endpoint, Payload& payload, const Access& access, const weft_op_params_t& params,
                 Request** request);

    // Whether a mapped access has to wait for emulated ones.
    bool is_fenced() const { return confirmed_ < barrier_ || queue_is_fenced_; }

    // flushing.cpp
    void fence();
    bool has_new_fence() const { return has_new_fence_; }  // which the next message could overtake
    void fence_messages();
    bool lets_pass(const Request& mark) const;
    Status flush(Endpoint& endpoint, const weft_op_params_t& params, Request** request);
    bool is_flushed() const { return queue_.empty() && confirmed_ == sent_ && by_adapter_ == 0; }
    // Then flush would succeed and change nothing, so a hot path may skip it.
    bool has_nothing_to_flush() const { return is_flushed() && flushed_at_ == sent_ && failure_ == WEFT_OK; }

    bool has_queue() const { return !queue_.empty(); }
    bool is_awaited() const { return has_queue() || !expected_.empty() || !flushes_.empty(); }

    // Works off the queue. Returns 0 if nothing moved.
    unsigned advance();

    void cancel(Request& request);
    void cancel_unbegun(const Endpoint& endpoint, Status status, Cause cause);
    void take_queue_of(Origin& stand_in);

    // After the peer's end.
    void end();

    // results.cpp
    void on_ack(std::uint64_t token);
    void on_result(const std::byte* bytes, std::size_t size);
    std::byte* place_result(std::size_t size);
    void on_failed();
    void on_refused(transport::Header access);

    // Whether a result may run a datatype's callback, or a GPU's copy.
    bool unpacks() const { return opaque_gets_ != 0; }

private:
    friend class Origins;

    enum class Step { blocked, advanced, finished };

    // A message that fetches.
    struct Expected {
        Request* request;
        std::uint64_t sequence;
        std::size_t end;  // of its result, in the request's payload
    };

    // origin.cpp
    bool is_clear() const;
    template <class Send>
    bool try_send(bool deferrable, Send send);
    void list();
    void unlist();
    void enqueue(Request& request, bool is_fence);
    void pass_on(Request& request);
    void pass_on_markers();
    void drop(Request& request, Status status, Cause cause);

    // steps.cpp
    Step step(Request& request);
    Step await_barrier();
    Step send_signal(Request& request);
    Step access_mapped(Request& request);
    Step put(Request& request);
    std::size_t put_piece(Request& request);
    Step get(Request& request);
    Step update(Request& request);
    bool may_expect() const { return expected_.size() < wire::most_results; }
    void expect(Request& request, std::size_t end);

    // A program that flushes after each access would otherwise send two messages for one.
    bool should_ask() const { return flushes_singly_ && flushed_at_ == sent_ && confirmed_ == sent_; }
    void note_sent(bool asking) {
        sent_++;
        if (asking) asked_ = asked_by_access_ = sent_;
        if (!is_listed_) [[unlikely]]
            list();
    }

    // rdma.cpp
    std::optional<transport::Remote> remote_of(Place place) const;
    bool try_put_by_adapter(transport::Remote to, transport::Bytes bytes);
    std::optional<Step> access_by_adapter(Request& request);
    Step transfer_by_adapter(Request& request, transport::Remote start);
    std::optional<memory::WordUpdate> word_update_for(Place place, const weft_atomic_t& atomic) const;
    bool update_by_adapter(memory::WordUpdate update, void* result, Place place);
    void note_by_adapter();
    bool settle_adapter() { return by_adapter_ == 0 || await_adapter(); }
    bool await_adapter();

    // flushing.cpp
    void raise_barrier();
    // By a message, which follows all other accesses through the lane.
    bool may_be_overtaken() const { return !queue_.empty() || gets_ != 0; }
    bool ask();
    void add_flush(Request& request);
    void note_flush();
    void begin_flush(Request& request);
    void confirm(std::uint64_t sequence);
    void finish_flush(Request& request);
    void note_failure(Status status, Cause cause);
    Status take_failure(Cause& cause);

    // results.cpp
    void settle_result();

    Peer& peer_;
    List<Request> queue_;
    std::uint64_t sent_ = 0;
    std::uint64_t asked_ = 0;  // a reply will confirm this far
    std::uint64_t confirmed_ = 0;
    std::uint64_t asked_by_access_ = 0;
    std::uint64_t flushed_at_ = 0;
    std::uint64_t barrier_ = 0;  // at the latest fence
    // A get before it may have yet to read. Otherwise only mapped accesses and those by RDMA wait.
    bool barrier_holds_all_ = false;
    bool queue_is_fenced_ = false;
    bool has_new_fence_ = false;
    std::uint64_t queued_fence_ = 0;  // the latest of each
    std::uint64_t passed_fence_ = 0;
    bool flushes_singly_ = true;
    bool is_listed_ = false;
    Status failure_ = WEFT_OK;  // for the next flush
    Cause failure_cause_ = unknown_cause;
    transport::Ticket lent_ = 0;        // of the latest put that was lent
    transport::Ticket by_adapter_ = 0;  // of the latest access by RDMA, until it has taken effect
    std::uint32_t gets_ = 0;            // that await their results
    std::uint32_t opaque_gets_ = 0;
    Fifo<Expected> expected_;
    List<Request> flushes_;
};

// The origins of a worker that may have something to flush.
class Origins {
public:
    explicit Origins(Worker& worker) : worker_(worker) {}

    bool empty() const { return listed_.empty(); }
    void fence();

    // Of one peer, or of all for nullptr.
    Status flush(const Peer* only, const weft_op_params_t& params, Request** request);

private:
    friend class Origin;

    Status take_failures(const Peer* only, Cause& cause);

    Worker& worker_;
    List<Origin> listed_;
    std::uint64_t fences_ = 0;
};

// For a marker that has no endpoint. The last part of a flush completes that.
void finish_part(Request& part, Status result);

// What a fence and a flush mean for mapped accesses.
inline void fence_mapped() { std::atomic_thread_fence(std::memory_order_acq_rel); }
inline void flush_mapped() { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace weft::protocol::rma
