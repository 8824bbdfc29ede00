// A worker's beginning, progress and end.
#include "protocol/worker.h"

#include <cinttypes>

#include "protocol/handlers.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/stream/receive.h"

namespace weft::protocol {

Worker::Worker(Context& owner, weft_thread_mode_t mode, bool may_sleep, std::size_t am_alignment)
    : gate(mode == WEFT_THREAD_MULTI),
      detects_gpu_memory(owner.gpus.detects()),
      context(owner),
      identity(wireup::new_identity(owner.host)),
      events(owner.helper),
      wakeup(
          gate, [this] { return prepare_to_sleep(); }, events, may_sleep, mode == WEFT_THREAD_MULTI),
      backstop(owner.helper, gate, [this] { return poller_.assist(); }),
      deputy(owner.helper, gate, events, [this] { return deputize(); }),
      station(owner.inventory,
              {owner.settings, owner.log, owner.topology, events, backstop, identity, *this, may_sleep},
              owner.expected_endpoints),
      am(*this, am_alignment, mode == WEFT_THREAD_MULTI) {
    install_handlers(*this, owner.settings.log_level == LogLevel::trace);
    backstop.start();
    regions.start();
}

// The interfaces go first: a buffer is the caller's again only once no peer can touch it.
Worker::~Worker() {
    deputy.stop();
    regions.stop();
    backstop.stop();
    connections.close_sockets();
    for (Peer& peer : peers.all) peer.wiring.forget_all();
    for (std::size_t index = 0; index < station.interfaces.size(); index++) {
        const transport::Device& device = context.inventory.devices[index];
        const auto [sent, received] = traffic(index);
        context.log.write(LogLevel::info, "%s/%s sent %" PRIu64 " bytes and received %" PRIu64,
                          device.transport->name, device.name.c_str(), sent, received);
    }
    if (context.settings.print_counters) print(counters(), "the worker", context.log);
    station.interfaces.clear();
    for (Endpoint* endpoint = endpoints.all.first(); endpoint != nullptr;
         endpoint = endpoints.all.after(*endpoint))
        endpoint->silence();
    while (Request* receive = posted.take_any()) {
        receive->cause = unknown_cause;
        requests.complete(*receive, WEFT_ERR_CANCELED);
    }
    for (Peer& peer : peers.all) peer.end(WEFT_ERR_CANCELED, nullptr);
    while (requests.has_callbacks()) run_callbacks();
    for (Endpoint* endpoint = endpoints.all.first(); endpoint != nullptr;) {
        delete std::exchange(endpoint, endpoints.all.after(*endpoint));
    }
}

[[gnu::always_inline]] inline unsigned Worker::poll_interfaces() {
    if (events.pending()) [[unlikely]]
        return attend();
    return poller_.poll();
}

[[gnu::noinline]] unsigned Worker::attend() {
    try {
        unsigned news = set_aside.handle_all();
        if (events.dispatch()) news++;
        if (sweeper.take_turn()) sweep();
        stall_watch_.attend();
        return news + connections.attend() + poller_.poll_all();
    } catch (...) {
        events.set_pending();
        throw;
    }
}

void Worker::sweep() {
    if (context.gpus.pins.sweep()) sweeper.note_mapping();
    for (Peer& peer : peers.all) {
        if (peer.blocks.sweep()) sweeper.note_mapping();
        if (peer.gpu && peer.gpu->exports.sweep()) sweeper.note_mapping();
    }
}

bool Worker::awaits_copy() const {
    for (const Peer* peer = busy_peers.first(); peer != nullptr; peer = busy_peers.after(*peer)) {
        if (peer->gpu && peer->gpu->awaits_copy()) return true;
    }
    return false;
}

void Worker::poll() {
    if (am.is_running()) return;
    const am::Dispatcher::Hush hush(am);
    // It may disarm what the helper has armed, but sends no queued reply, and so does not count as a poll.
    deputy.note_work();
    if (poll_interfaces() != 0) wakeup.note_work();
}

// A poll looks for the end of one shared-memory lane, and only every few polls look at all sockets.
void Worker::catch_up() {
    constexpr std::size_t most_busy_polls = 256;
    if (am.is_running()) return;
    const am::Dispatcher::Hush hush(am);
    deputy.note_work();
    const std::size_t enough = peers.all.size() + 8;
    attend();
    for (std::size_t idle = 0, busy = 0; idle < enough && busy < most_busy_polls;)
        (poller_.poll_all() == 0 ? idle : busy)++;
    wakeup.note_work();
}

// Room that comes free between a refusal and the arming wakes nobody, hence the second turn for the peers.
bool Worker::prepare_to_sleep() {
    if (am.is_running()) return false;
    const am::Dispatcher::Hush hush(am);
    deputy.note_poll();
    bool idle = false;
    try {
        idle = attend() + advance_peers() == 0 && poller_.arm() && advance_peers() == 0 &&
               !requests.has_callbacks() && !am.has_parcels_ready() && !awaits_copy();
    } catch (...) {
        context.log.warn_of_current_exception();
    }
    // The helper may be slower to notice the next event than the sleeper is.
    events.set_pending();
    return idle;
}

template <bool may_yield>
[[gnu::always_inline]] inline unsigned Worker::step() {
    unsigned count = 0;
    unsigned weight = 1;
    bool has_callbacks = false;
    // Otherwise a handler is calling, or another thread beside one.
    if (const Gate::Pass pass(gate); !am.is_running()) [[likely]] {
        deputy.note_poll();
        try {
            count = poll_interfaces();
            if (am.has_parcels()) [[unlikely]]
                count += am.run_parcels();
            if (!busy_peers.empty()) [[unlikely]]
                count += advance_peers();
        } catch (...) {
            context.log.warn_of_current_exception();
        }
        if (count != 0) wakeup.note_progress();
        has_callbacks = requests.has_callbacks();
        weight = poller_.weight();
    }
    if (has_callbacks) count += run_callbacks();
    if (may_yield) count != 0 ? backoff_.note_work() : backoff_.note_idle(weight);
    return count;
}

unsigned Worker::progress() { return step<false>(); }
unsigned Worker::progress_or_yield() { return step<true>(); }

// Waking takes tens of microseconds, which is little after a wait this long.
bool Worker::wait_for(const Request& request) {
    constexpr Clock::duration patience = std::chrono::milliseconds(1);
    constexpr unsigned polls_per_look = 64;
    if (const Gate::Pass pass(gate); am.is_running_in_this_thread()) return false;
    Clock::time_point idle_since;
    for (unsigned idle_polls = 0; request.outcome.load(std::memory_order_relaxed) == WEFT_IN_PROGRESS;) {
        idle_polls = progress_or_yield() != 0 ? 0 : idle_polls + 1;
        if (idle_polls == 0 || idle_polls % polls_per_look != 0 || !wakeup.is_enabled()) continue;
        if (idle_polls == polls_per_look) idle_since = Clock::now();
        if (Clock::now() - idle_since >= patience) wakeup.wait_for(request.outcome);
    }
    return true;
}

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
    wakeup.note_work();
    // A request that has failed already keeps its cause.
    if (request.result == WEFT_OK) request.cause = unknown_cause;
    switch (request.stage) {
    case Stage::posted:
    case Stage::posted_from:
        posted.remove(request);
        requests.complete(request, WEFT_ERR_CANCELED);
        break;
    case Stage::queued:
        request.unlink();
        request.endpoint->complete_send(request, WEFT_ERR_CANCELED);
        break;
    case Stage::accessing: request.peer->origin.cancel(request); break;
    case Stage::reading: stream::finish(request, WEFT_ERR_CANCELED); break;
    case Stage::announced: rendezvous::ask_to_revoke(request); break;
    default: break;  // too late, and it completes as usual
    }
}

transport::Traffic Worker::traffic(std::size_t device) const {
    transport::Traffic total = station.past_traffic[device];
    for (const Peer& peer : peers.all) {
        for (const wireup::Link& link : peer.wiring.links()) {
            if (station.index_of(*link.device) == device) total += link.lane->traffic();
        }
    }
    return total;
}

weft_counters_t Worker::counters() const {
    transport::Traffic total;
    for (std::size_t device = 0; device < station.past_traffic.size(); device++) total += traffic(device);
    return publish(peers.counters(), nullptr, total);
}

void* Worker::lane_opened(transport::Lane& lane, const transport::Device& device, std::uint64_t worker) {
    Peer& peer = peers.of_worker(worker);
    peer.wiring.opened(lane, device);
    deputy.note_work();
    context.log.write(LogLevel::info, "%s: lane opened on %s/%s", peer.name.c_str(), device.transport->name,
                      device.name.c_str());
    return &peer;
}

void Worker::lane_ready(void* owner, transport::Lane& lane) noexcept {
    static_cast<Peer*>(owner)->wiring.ready(lane);
}

void Worker::lane_ended(void* owner, transport::Lane& lane, const transport::Ending& ending) noexcept {
    auto& peer = *static_cast<Peer*>(owner);
    context.log.write(LogLevel::info, "%s: lane ended: %s", peer.name.c_str(), ending.reason());
    peer.lose_lane(lane, ending);
    // Its interface may need no polling any more.
    events.set_pending();
}

void Worker::expect_work() noexcept {
    poller_.note_sent();
    deputy.note_work();
    wakeup.note_work();
}

}  // namespace weft::protocol
