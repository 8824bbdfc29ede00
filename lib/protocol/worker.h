// A worker: one matching space with its own interfaces, and the loop that moves it on. Everything in it is
// used inside its gate.
#pragma once

#include <unordered_map>

#include "base/backoff.h"
#include "base/gate.h"
#include "protocol/context.h"
#include "protocol/endpoint.h"
#include "protocol/flow_control.h"
#include "protocol/requests.h"
#include "protocol/tag/posted.h"
#include "protocol/tag/unexpected.h"

namespace weft::protocol {

class alignas(false_sharing_distance) Worker final : private transport::Sink {
public:
    Worker(Context& owner, weft_thread_mode_t mode);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    // These two are called outside the gate, since they run callbacks.
    unsigned progress();
    unsigned progress_or_yield();

    // Takes in what has arrived, and runs no callback.
    void poll();

    void cancel(Request& request);

    Peer& connect(std::size_t device, const wireup::Address& peer);

    Gate gate;
    Requests requests{*this};
    PostedReceives posted;
    UnexpectedMessages unexpected;
    List<Peer> busy_peers;
    Context& context;
    FlowControl flow_control{*this};
    const transport::Identity identity;
    wireup::Address address;
    List<Endpoint> endpoints;
    std::unordered_map<std::uint64_t, Peer*> peers;  // those that have not ended, by worker

private:
    template <bool may_yield>
    unsigned step();
    unsigned poll_interfaces();
    unsigned advance_peers();
    unsigned run_callbacks();

    void* lane_opened(transport::Lane& lane, const transport::Device& device, std::uint64_t worker) override;
    void lane_ended(void* owner, Status status, const char* reason) noexcept override;

    Backoff backoff_;
    Events events_;
    std::vector<transport::Interface*> polled_;
    std::deque<Peer> all_peers_;  // requests, messages and endpoints point at a peer after its end too
    std::vector<std::unique_ptr<transport::Interface>> interfaces_;  // one for each of the context's devices
};

}  // namespace weft::protocol
