// A worker's beginning, progress and end.
#include "protocol/worker.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/tag/receive.h"
#include "protocol/tag/send.h"

namespace weft::protocol {
namespace {

using transport::Header;
using transport::Then;

template <Then (*handle)(Peer&, Header, const std::byte*, std::size_t)>
Then for_peer(void* owner, Header header, const std::byte* payload, std::size_t size) {
    return handle(*static_cast<Peer*>(owner), header, payload, size);
}

Then on_unknown(void* /*owner*/, Header /*header*/, const std::byte* /*payload*/, std::size_t /*size*/) {
    wire::reject();
}

}  // namespace

Worker::Worker(Context& owner, weft_thread_mode_t mode)
    : gate(mode == WEFT_THREAD_MULTI),
      context(owner),
      identity(wireup::new_identity(owner.host)),
      address(identity),
      events_(owner.helper) {
    handlers.fill(on_unknown);
    handlers[wire::eager] = for_peer<tag::on_eager>;
    handlers[wire::eager_start] = for_peer<tag::on_eager_start>;
    handlers[wire::eager_more] = for_peer<tag::on_eager_more>;
    handlers[wire::announce] = for_peer<tag::on_announce>;
    handlers[wire::revoke] = for_peer<tag::on_revoke>;
    handlers[wire::share] = for_peer<rendezvous::on_share>;
    handlers[wire::pushed] = for_peer<rendezvous::on_pushed>;
    handlers[wire::answer] = for_peer<rendezvous::on_answer>;
    handlers[wire::data] = for_peer<rendezvous::on_data>;
    handlers[wire::revoked] = for_peer<rendezvous::on_revoked>;
    handlers[wire::advice] = for_peer<Peer::on_advice>;

    const transport::Surroundings surroundings{owner.settings, owner.log, owner.topology,
                                               events_,        identity,  *this};
    for (const transport::Device& device : owner.devices) {
        interfaces_.push_back(device.transport->open(device, surroundings));
        address.add(*device.transport, interfaces_.back()->address());
        if (interfaces_.back()->takes_callers()) polled_.push_back(interfaces_.back().get());
    }
}

// The interfaces go first: a buffer is the caller's again only once no peer can touch it.
Worker::~Worker() {
    polled_.clear();
    interfaces_.clear();
    for (const auto& [id, peer] : peers) peer->end(WEFT_ERR_CANCELED, "this worker was destroyed");
    while (Request* receive = posted.take_any()) requests.complete(*receive, WEFT_ERR_CANCELED);
    while (requests.has_callbacks()) run_callbacks();
    for (Endpoint* endpoint = endpoints.first(); endpoint != nullptr;) {
        delete std::exchange(endpoint, endpoints.after(*endpoint));
    }
}

[[gnu::always_inline]] inline unsigned Worker::poll_interfaces() {
    if (events_.pending()) [[unlikely]]
        events_.dispatch();
    unsigned count = 0;
    for (transport::Interface* interface : polled_) count += interface->progress();
    return count;
}

void Worker::poll() { poll_interfaces(); }

template <bool may_yield>
[[gnu::always_inline]] inline unsigned Worker::step() {
    unsigned count = 0;
    bool has_callbacks = false;
    {
        const Gate::Pass pass(gate);
        try {
            count = poll_interfaces();
            if (!busy_peers.empty()) [[unlikely]]
                count += advance_peers();
        } catch (...) {
            // No step changes anything before it has its memory, so the next call repeats it.
            report_current_exception();
            context.log.warn_once(last_error());
        }
        has_callbacks = requests.has_callbacks();
    }
    if (has_callbacks) count += run_callbacks();
    if (may_yield) count != 0 ? backoff_.note_work() : backoff_.note_idle();
    return count;
}

unsigned Worker::progress() { return step<false>(); }
unsigned Worker::progress_or_yield() { return step<true>(); }

[[gnu::noinline]] unsigned Worker::advance_peers() {
    unsigned count = 0;
    for (Peer* peer = busy_peers.first(); peer != nullptr;) {
        count += std::exchange(peer, busy_peers.after(*peer))->advance();
    }
    return count;
}

// Each runs outside the gate, so it may call anything, and may take locks that weft's callers hold.
[[gnu::noinline]] unsigned Worker::run_callbacks() {
    // Callbacks that keep starting operations must not keep the caller here.
    constexpr unsigned most_per_call = 256;
    unsigned count = 0;
    for (; count < most_per_call; count++) {
        weft_callback_t callback = nullptr;
        void* user_data = nullptr;
        Status result = WEFT_OK;
        {
            const Gate::Pass pass(gate);
            Request* request = requests.next_callback();
            if (request == nullptr) break;
            callback = request->callback;
            user_data = request->user_data;
            result = request->result;
            if (result != WEFT_OK) [[unlikely]]
                report_failure(*request, result);
            requests.publish(*request);
        }
        callback(user_data, result);
    }
    return count;
}

void Worker::cancel(Request& request) {
    switch (request.stage) {
    case Stage::posted:
        posted.remove(request);
        requests.complete(request, WEFT_ERR_CANCELED);
        break;
    case Stage::queued:
        request.unlink();
        request.endpoint->complete_send(request, WEFT_ERR_CANCELED);
        break;
    case Stage::announced: rendezvous::ask_to_revoke(request); break;
    default: break;  // too late, and it completes as usual
    }
}

Peer& Worker::connect(std::size_t device, const wireup::Address& peer) {
    const transport::Identity whom = peer.identity();
    if (!peers.contains(whom.worker)) {
        transport::Interface* interface = interfaces_[device].get();
        if (std::ranges::find(polled_, interface) == polled_.end())
            polled_.insert(polled_.begin(), interface);
        interface->connect(whom, *peer.entry_of(*context.devices[device].transport));
    }
    return *peers.at(whom.worker);
}

void* Worker::lane_opened(transport::Lane& lane, const transport::Device& device, std::uint64_t worker) {
    Peer& peer = all_peers_.emplace_back(*this, lane, device, worker);
    peers[worker] = &peer;
    context.log.write(LogLevel::info, "%s: lane opened on %s/%s", peer.name.c_str(), device.transport->name,
                      device.name.c_str());
    return &peer;
}

void Worker::lane_ended(void* owner, Status status, const char* reason) noexcept {
    auto& peer = *static_cast<Peer*>(owner);
    peers.erase(peer.id);
    peer.end(status, reason);
}

}  // namespace weft::protocol
