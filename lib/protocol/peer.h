// All that a worker has under way with one other worker. Endpoints to the same worker share it, and a peer
// that sends first gets one without any endpoint.
#pragma once

#include "protocol/am/parcel.h"
#include "protocol/batching.h"
#include "protocol/counters.h"
#include "protocol/gpu/transfers.h"
#include "protocol/rendezvous/mapped_blocks.h"
#include "protocol/rendezvous/method_choice.h"
#include "protocol/rendezvous/rdma.h"
#include "protocol/rendezvous/stripes.h"
#include "protocol/rma/origin.h"
#include "protocol/rma/target.h"
#include "protocol/trace.h"

namespace weft::protocol {

struct Unexpected;

// An eager message whose fragments are arriving, into one of the two.
struct Assembly {
    Request* receive = nullptr;
    Unexpected* unexpected = nullptr;
    std::size_t offset = 0;
    std::size_t length = 0;
    Clock::time_point start{};  // 0 unless it is timed

    bool is_open() const { return offset < length; }
};

// What a receiver wants of a sender's messages from now on.
struct Advice {
    bool throttle = false;        // announce all
    SizeClasses eager_sizes = 0;  // otherwise send these eagerly, although they are above the threshold

    bool operator==(const Advice&) const = default;
};

// Its list node stands in the worker's busy peers while it connects, or one of its queues has work.
class Peer : public ListNode {
public:
    Peer(Worker& owner, std::uint64_t worker_id, std::uint64_t number);

    // Eager messages of fewer bytes may take the hot path. Both are 0 while anything forbids that.
    std::size_t short_limit = 0;
    std::size_t buffered_limit = 0;

    std::ptrdiff_t allowance = 0;  // see FlowControl
    transport::Lane* lane;         // for this side's messages; it refuses all unless the peer is connected
    Worker& worker;
    Counters counters;
    bool lends = false;                           // the lane has can::lend
    bool batches = false;                         // that, and each of its sends is a system call
    bool has_rdma = false;                        // this lane or one beside it may do RDMA
    const transport::Profile* profile = nullptr;  // the lane's, once there has been one
    wireup::SizeLimits limits;
    const std::uint64_t id;
    const std::uint64_t serial;  // higher for a later connection to the same worker

    List<Request> envelopes;  // in the order that the receiver must see
    List<Request> lent;       // sends that the lane has taken, but may still need
    List<Request> closers;
    List<Request> staged;
    List<Request> pushes;
    List<Request> pulls;
    Assembly assembly;
    std::size_t bytes_awaited = 0;      // by staged receives
    std::size_t large_sends = 0;        // announced, and not yet complete
    bool sent_while_receiving = false;  // a large message, since the last one came
    unsigned timely_receives = 0;       // large messages in a row that found theirs posted
    std::unique_ptr<MethodChoice> method_choice;
    rendezvous::MappedBlocks blocks;  // the peer's
    std::uint64_t named_block = 0;    // the serial of this side's that the peer heard of last

    am::Inbox inbox;
    Channel incoming_stream = 0;
    Channel outgoing_stream = 0;

    rma::Origin origin{*this};
    rma::Target target;
    std::size_t set_aside = 0;  // of its messages; its end waits for them

    Advice advice_taken;  // from the peer
    Advice advice_wanted;
    Advice advice_sent;

    Burst burst;
    rendezvous::Stripes stripes;             // of the first staged send
    std::unique_ptr<rendezvous::Rdma> rdma;  // from its first use
    std::unique_ptr<gpu::Transfers> gpu;     // likewise
    wireup::Wiring wiring;
    std::vector<Endpoint*> endpoints;
    std::string name;

    // These two go ahead of the queued messages, and return false if the lane is full.
    bool send(wire::Id message, transport::Header header) {
        return lane->send_short(message, header, nullptr, 0);
    }
    template <class Body>
    bool send(wire::Id message, transport::Header header, const Body& body) {
        return lane->send_short(message, header, &body, sizeof body);
    }

    void enqueue(List<Request>& queue, Request& request, Stage stage);
    void update_limits();
    bool is_busy() const { return busy_; }
    Hold hold() const { return Hold(batches ? lane : nullptr); }
    Gathering gather() const { return Gathering(lends ? lane : nullptr); }
    void extend_burst() {
        burst.note_sent();
        wake();  // the next progress ends the burst
    }

    // Sends a notice behind the queued messages. The request is used up, and saves asking for memory now.
    void tell(Request& spare, wire::Id message, transport::Header header);

    // Whether an eager message may skip the queue.
    bool is_clear() const {
        return is_connected() && !advice_taken.throttle && envelopes.empty() && !origin.has_new_fence();
    }

    bool has_unsent_messages() const { return !envelopes.empty() || !lent.empty(); }

    // Whether large messages should move one fragment at a time: a direct copy between two processes is
    // fastest in chunks that take several network round trips.
    bool needs_short_steps() const;

    void advise_throttle(bool on) { advise({on, advice_wanted.eager_sizes}); }
    void advise_eager(SizeClasses sizes) { advise({advice_wanted.throttle, sizes}); }
    static transport::Then on_advice(Peer& peer, transport::Header header, const std::byte* payload,
                                     std::size_t size);

    // Has the worker call advance until nothing is left.
    void wake();

    // Gives each queue a turn. Returns 0 if all were blocked.
    unsigned advance();

    // Goes on connecting, or ending. Returns whether the peer is connected.
    bool connect();
    bool is_connected() const { return lane != &no_lane_; }
    bool is_stand_in() const { return id == 0; }
    void lose_lane(transport::Lane& lost, const transport::Ending& ending) noexcept;

    // Whether all that was sent is at the peer's host.
    bool has_delivered_all();

    // Finishes the request's endpoint once that holds for what has been sent so far.
    void await_delivery(Request& closing);

    bool has_ended() const { return end_status_ != WEFT_OK; }
    Status end_status() const { return end_status_; }
    Cause end_cause() const { return end_cause_; }

    // Drops the lanes, and completes everything under way with the status.
    void end(Status status, const char* reason) noexcept;
    Status report_end() const;

    // The same with WEFT_ERR_CANCELED, for a call of the program's. In a handler it takes until that returns.
    void break_off(const char* reason);

    // The first has all of the peer's messages.
    std::vector<weft_counters_t> counters_by_lane() const;

private:
    struct NoLane final : transport::Lane {
        bool send_short(transport::MessageId /*id*/, transport::Header /*header*/, const void* /*payload*/,
                        std::size_t /*size*/) override {
            return false;
        }
        std::span<std::byte> reserve(std::size_t /*size*/) override { return {}; }
        void commit(transport::MessageId /*id*/, transport::Header /*header*/,
                    std::size_t /*size*/) override {}
    };

    void advise(Advice advice);
    unsigned send_advice();
    unsigned finish_closers();
    void stop_sending();
    void print_counters() const;

    bool busy_ = false;
    bool is_described_ = false;
    Status end_status_ = WEFT_OK;
    Cause end_cause_ = unknown_cause;
    std::string end_sentence_;
    NoLane no_lane_;
    std::optional<TracedLane> traced_lane_;
};

}  // namespace weft::protocol
