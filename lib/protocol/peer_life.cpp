// How a peer gets its lane, and how it ends.
#include "base/text.h"
#include "protocol/envelopes.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/tag/receive.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

const char* remedy_for(Status status) {
    switch (status) {
    case WEFT_ERR_PEER_CLOSED: return "; a worker must last until its peers have finished with it";
    case WEFT_ERR_PEER_FAILED: return "; that process's own output or exit status may tell why";
    case WEFT_ERR_PROTOCOL:
        return "; check both programs for stray writes, and that they use one release of weft";
    default: return "";  // the reason holds it
    }
}

}  // namespace

bool Peer::connect() {
    if (has_ended()) return false;
    if (!is_connected() && !busy_) wake();
    if (worker.am.is_running()) return is_connected();
    const wireup::Link* link = wiring.connect();
    if (wiring.ending()) stop_sending();
    if (set_aside == 0 && wiring.is_over()) end(wiring.ending().status(), wiring.ending().reason());
    if (link == nullptr) return false;
    Context& context = worker.context;
    if (!is_connected()) {
        lane = link->lane;
        if (context.settings.log_level == LogLevel::trace) lane = &traced_lane_.emplace(*lane, *this);
        profile = &link->device->profile;
        lends = profile->has(transport::can::lend);
        batches = lends && !profile->does_rdma();
        limits = wireup::size_limits(*profile, context.settings);
        if (const transport::Profile* beside = wiring.rdma_profile()) {
            has_rdma = true;
            if (!lends) limits = wireup::size_limits(*profile, *beside, context.settings);
        }
        update_limits();
    }
    if (wiring.is_aimed() && !std::exchange(is_described_, true)) {
        context.log.write(LogLevel::info, "%s: messages over %s/%s", name.c_str(),
                          link->device->transport->name, link->device->name.c_str());
        if (context.settings.print_protocols)
            context.log.report_once("lanes and protocols to " + name,
                                    wiring.describe(context.gpus.detects()));
    }
    return true;
}

// Other lanes cannot be dropped from inside an interface's progress, so then the end waits for advance.
void Peer::lose_lane(transport::Lane& lost, const transport::Ending& ending) noexcept {
    wiring.ended(lost, ending);
    if (!wiring.ending()) return;
    // What the kernel has taken since the last advance is sent, and the peer may have left because it has it.
    if (is_connected() && lends) {
        complete_lent(*this);
        if (stripes.is_under_way() || (gpu && gpu->outflow.is_under_way())) rendezvous::stage(*this);
    }
    stop_sending();
    wiring.has_links() || set_aside != 0 ? wake() : end(wiring.ending().status(), wiring.ending().reason());
}

void Peer::stop_sending() {
    worker.peers.retire(*this);
    lane = &no_lane_;
    update_limits();
}

void Peer::end(Status status, const char* reason) noexcept {
    if (has_ended()) return;
    end_status_ = status;
    stop_sending();
    wiring.drop_all();
    try {
        if (worker.context.settings.print_counters) print_counters();
        if (reason != nullptr) {
            const std::string routes = wiring.explain_ending();
            end_sentence_ =
                routes.empty() ? format("no connection to %s: %s%s", name.c_str(), reason, remedy_for(status))
                               : "cannot reach " + name + routes;
            if (status != WEFT_ERR_PEER_CLOSED)
                worker.context.log.write(LogLevel::info, "%s", end_sentence_.c_str());
            end_cause_ = worker.causes.add(end_sentence_);
        }
    } catch (const std::bad_alloc&) {
        end_sentence_.clear();
    }
    if (std::exchange(busy_, false)) unlink();
    rendezvous::end_transfers(*this);
    worker.streams.end_peer(*this);
    end_sends(*this);
    origin.end();
    target.end();
    tag::end_assembly(*this, status);
    for (Endpoint* endpoint : endpoints) endpoint->fail(status, end_cause_);
    finish_closers();
    worker.wakeup.note_work();
}

void Peer::break_off(const char* reason) {
    if (!worker.am.is_running() || !wiring.has_links()) return end(WEFT_ERR_CANCELED, reason);
    wiring.give_up(reason);
    stop_sending();
    wake();
}

std::vector<weft_counters_t> Peer::counters_by_lane() const {
    std::vector<weft_counters_t> lanes;
    for (const wireup::LaneRecord& record : wiring.records())
        lanes.push_back(publish(lanes.empty() ? counters : Counters(), record.device, record.traffic));
    return lanes;
}

void Peer::print_counters() const {
    for (const weft_counters_t& each : counters_by_lane())
        print(each, "the lane to " + name, worker.context.log);
}

Status Peer::report_end() const {
    return end_sentence_.empty() ? report(end_status_) : report(end_status_, end_sentence_);
}

}  // namespace weft::protocol
