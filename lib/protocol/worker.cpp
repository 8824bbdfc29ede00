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
    handlers[wire::throttle] = for_peer<FlowControl::on_throttle>;

    const transport::Surroundings surroundings{owner.settings, owner.log, owner.topology, events_, identity, *this};
    for (const transport::Device& device : owner.devices) {
        interfaces_.push_back(device.transport->open(device, surroundings));
        address.add(*device.transport, interfaces_.back()->address());
    }
}

// The interfaces go first: a buffer is the caller's again only once no peer can touch it.
Worker::~Worker() {
    interfaces_.clear();
    for (const auto& [id, peer] : peers) peer->end(WEFT_ERR_CANCELED, "this worker was destroyed");
    while (Request* receive = posted.take_any()) requests.complete(*receive, WEFT_ERR_CANCELED);
    if (requests.has_callbacks()) run_callbacks(take_callback());
    while (!endpoints.empty()) delete &endpoints.front();
}

unsigned Worker::poll() {
    if (events_.pending()) [[unlikely]] events_.dispatch();
    unsigned count = 0;
    for (const auto& interface : interfaces_) count += interface->progress();
    return count;
}

unsigned Worker::progress() {
    unsigned count = 0;
    Callback callback;
    {
        const Gate::Pass pass(gate);
        try {
            count = poll();
            if (!busy_peers.empty()) count += advance_peers();
        } catch (...) {
            // No step changes anything before it has its memory, so the next call repeats it.
            report_current_exception();
            context.log.warn_once(last_error());
        }
        if (!requests.has_callbacks()) return count;
        callback = take_callback();
    }
    return count + run_callbacks(callback);
}

unsigned Worker::progress_or_yield() {
    const unsigned count = progress();
    count != 0 ? backoff_.note_work() : backoff_.note_idle();
    return count;
}

[[gnu::noinline]] unsigned Worker::advance_peers() {
    unsigned count = 0;
    for (Peer* peer = busy_peers.first(); peer != nullptr;) {
        count += std::exchange(peer, busy_peers.after(*peer))->advance();
    }
    return count;
}

Worker::Callback Worker::take_callback() {
    Request* request = requests.next_callback();
    if (request == nullptr) return {};
    const Callback callback{request->callback, request->user_data, request->result, !requests.has_callbacks()};
    if (callback.result != WEFT_OK) [[unlikely]] report_failure(*request, callback.result);
    requests.publish(*request);
    return callback;
}

// Outside the gate, so a callback may call anything, and may take locks that weft's callers hold.
unsigned Worker::run_callbacks(Callback first) {
    unsigned count = 0;
    for (Callback callback = first; callback.function != nullptr;) {
        callback.function(callback.user_data, callback.result);
        count++;
        if (callback.is_last) break;
        const Gate::Pass pass(gate);
        callback = take_callback();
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
        interfaces_[device]->connect(whom, *peer.entry_of(*context.devices[device].transport));
    }
    return *peers.at(whom.worker);
}

void* Worker::lane_opened(transport::Lane& lane, const transport::Device& device, std::uint64_t worker) {
    Peer& peer = all_peers_.emplace_back(*this, lane, device, worker);
    peers[worker] = &peer;
    context.log.write(LogLevel::info, "%s: messages over %s/%s", peer.name.c_str(), device.transport->name,
                      device.name.c_str());
    return &peer;
}

void Worker::lane_ended(void* owner, Status status, const char* reason) noexcept {
    auto& peer = *static_cast<Peer*>(owner);
    peers.erase(peer.id);
    peer.end(status, reason);
}

}  // namespace weft::protocol
