// All that a worker has under way with one other worker. Endpoints to the same worker share it, and a peer
// that sends first gets one without any endpoint.
#pragma once

#include "protocol/rendezvous/method_choice.h"
#include "protocol/request.h"
#include "wireup/selection.h"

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

// Its list node stands in the worker's busy peers while one of its queues has work.
class Peer : public ListNode {
public:
    Peer(Worker& owner, transport::Lane& to, const transport::Device& through, std::uint64_t worker_id);

    // Eager messages of fewer bytes may skip the queue. Both are 0 while anything forbids that.
    std::size_t short_limit = 0;
    std::size_t buffered_limit = 0;

    std::ptrdiff_t allowance = 0;  // see FlowControl
    transport::Lane* lane;         // nullptr after the end
    Worker& worker;
    const transport::Device& device;
    const wireup::SizeLimits limits;
    const std::uint64_t id;
    std::string name;

    List<Request> envelopes;  // in the order that the receiver must see
    List<Request> staged;
    List<Request> pushes;
    List<Request> pulls;
    Assembly assembly;
    std::size_t bytes_awaited = 0;      // by staged receives
    std::size_t large_sends = 0;        // announced, and not yet complete
    bool sent_while_receiving = false;  // a large message, since the last one came
    std::unique_ptr<MethodChoice> method_choice;

    Advice advice_taken;  // from the peer
    Advice advice_wanted;
    Advice advice_sent;

    template <class Body>
    bool send(wire::Id message, transport::Header header, const Body& body) {
        return lane->send_short(message, header, &body, sizeof body);
    }

    void enqueue(List<Request>& queue, Request& request, Stage stage);
    void update_limits();

    void advise(Advice advice);
    static transport::Then on_advice(Peer& peer, transport::Header header, const std::byte* payload,
                                     std::size_t size);

    // Has the worker call advance until nothing is left.
    void wake();

    // Gives each queue a turn. Returns 0 if all were blocked.
    unsigned advance();

    bool has_ended() const { return lane == nullptr; }
    Status end_status() const { return end_status_; }

    // Completes everything under way with the status.
    void end(Status status, const char* reason) noexcept;
    Status report_end() const;

private:
    unsigned send_advice();

    bool busy_ = false;
    Status end_status_ = WEFT_OK;
    std::string end_sentence_;
};

}  // namespace weft::protocol
