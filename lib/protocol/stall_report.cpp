// Listing a worker's operations, messages and credits, and noticing when that is wanted.
#include "protocol/stall_report.h"

#include <cinttypes>
#include <map>

#include "base/text.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

// A flood must not become a flood of lines.
class Lines {
public:
    template <class Make>
    void add(Make make) {
        if (++count_ <= most) text_ += "    " + make() + "\n";
    }

    bool empty() const { return count_ == 0; }

    std::string text() const {
        return count_ > most ? text_ + format("    and %zu more\n", count_ - most) : text_;
    }
    std::string under(const char* title) const { return empty() ? "" : format("  %s\n", title) + text(); }

private:
    static constexpr std::size_t most = 10;

    std::size_t count_ = 0;
    std::string text_;
};

std::string name_of(const Request& request) {
    const std::size_t length = request.payload.length();
    if (request.stage >= Stage::posted) return format("a receive of %zu bytes", length);
    if (request.service == Service::stream) return format("a stream send of %zu bytes", length);
    if (request.service == Service::am) {
        return format("an active message of %zu bytes with id %u", length,
                      wire::Label{request.header().extra}.id());
    }
    return format("a send of %zu bytes with tag %#" PRIx64 " and source %u", length, request.filter.tag,
                  request.filter.source);
}

std::string describe(const Request& request) {
    switch (request.stage) {
    case Stage::telling: return "a notice of weft's own waits for room in the lane";
    case Stage::marking: return "a fence or a flush waits for the operations ahead of it";
    case Stage::lent: return "a send or a put waits for the lane to write it";
    case Stage::flushing: return "a close waits for the peer's host to acknowledge";
    case Stage::queued: return name_of(request) + " waits for room in the lane";
    case Stage::announced: return name_of(request) + " waits for the peer to receive it";
    case Stage::revoking: return name_of(request) + " is being canceled";
    default: return name_of(request) + " is under way";
    }
}

void list_streams(const Worker& worker, std::map<const Peer*, Lines>& by_peer) {
    worker.streams.for_each([&](const stream::Stream& stream) {
        if (stream.suspended.empty() && stream.receives.empty() && stream.backlog.empty()) return;
        const Peer* peer = stream.endpoint != nullptr ? stream.endpoint->peer() : nullptr;
        by_peer[peer != nullptr ? peer : worker.peers.find(stream.key.first)].add([&] {
            return format("a stream has %zu unread bytes and credit for %td%s%s", stream.backlog.size(),
                          stream.credit, stream.receives.empty() ? "" : "; a receive waits for bytes",
                          stream.suspended.empty() ? "" : "; a send waits for the peer to read");
        });
    });
}

void list_queues(const Peer& peer, Lines& lines) {
    for (const List<Request>* queue :
         {&peer.envelopes, &peer.lent, &peer.staged, &peer.pushes, &peer.pulls, &peer.closers}) {
        for (const Request* each = queue->first(); each != nullptr; each = queue->after(*each))
            lines.add([&] { return describe(*each); });
    }
    for (const Endpoint* endpoint : peer.endpoints) {
        if (endpoint->is_closing()) lines.add([] { return std::string("an endpoint is closing"); });
    }
    if (peer.assembly.is_open()) {
        lines.add([&] {
            return format("%zu of a message's %zu bytes have arrived", peer.assembly.offset,
                          peer.assembly.length);
        });
    }
    if (peer.origin.is_awaited())
        lines.add([] { return std::string("accesses or a flush wait for the peer to answer"); });
    for (const List<am::Parcel>* list : {&peer.inbox.waiting, &peer.inbox.kept}) {
        for (const am::Parcel* each = list->first(); each != nullptr; each = list->after(*each)) {
            if (list == &peer.inbox.kept && each->state == am::Parcel::State::whole) continue;
            lines.add([&] {
                return format("an active message of %zu bytes with id %u waits for %s", each->length,
                              each->label.id(), list == &peer.inbox.kept ? "weft_am_recv" : "its handler");
            });
        }
    }
}

std::string describe_credit(const Peer& peer) {
    std::string text = format("    eager messages to it are %s, and from it %s\n",
                              peer.advice_taken.throttle ? "throttled" : "allowed",
                              peer.advice_wanted.throttle ? "throttled" : "allowed");
    for (const wireup::Link& link : peer.wiring.links()) {
        const std::optional<unsigned> credit = link.lane->credit();
        text += format("    %s/%s is %s%s\n", link.device->transport->name, link.device->name.c_str(),
                       link.is_ready ? "connected" : "connecting",
                       credit ? format(", with credit for %u messages", *credit).c_str() : "");
    }
    return text;
}

std::string describe_peers(Worker& worker) {
    std::map<const Peer*, Lines> by_peer;
    worker.requests.for_each_with_id([&](const Request& request) {
        if (!request.is_queued()) by_peer[request.peer].add([&] { return describe(request); });
    });
    list_streams(worker, by_peer);
    std::string text = by_peer[nullptr].under("streams without a connection");
    for (const Peer& peer : worker.peers.all) {
        Lines& lines = by_peer[&peer];
        list_queues(peer, lines);
        if (!lines.empty() || peer.advice_wanted.throttle)
            text += "  " + peer.name + "\n" + lines.text() + describe_credit(peer);
    }
    return text;
}

}  // namespace

std::string describe_pending(Worker& worker) {
    Lines posted;
    worker.posted.for_each([&](const Request* receive) {
        posted.add([&] {
            const weft_tag_filter_t& filter = receive->filter;
            return format("%zu bytes, tag %#" PRIx64 " under mask %#" PRIx64 ", source %u under mask %#x",
                          receive->payload.length(), filter.tag, filter.tag_mask, filter.source,
                          filter.source_mask);
        });
    });
    Lines unexpected;
    worker.unexpected.for_each([&](const Unexpected& message) {
        unexpected.add([&] {
            return format("%zu bytes, tag %#" PRIx64 ", source %u, from %s", message.length, message.tag,
                          message.source, message.peer->name.c_str());
        });
    });
    const std::string title =
        format("unexpected messages, which take %zu of a budget of %zu bytes",
               worker.flow_control.bytes_held(), worker.context.settings.unexpected_budget);
    return posted.under("posted receives") + unexpected.under(title.c_str()) + describe_peers(worker);
}

StallWatch::StallWatch(Worker& worker) : worker_(worker), alarm_(worker.events, is_due_) {
    if (worker.context.settings.stall_time.count() != 0) alarm_.set(Clock::now());
}

void StallWatch::look() {
    constexpr int looks_per_stall = 4;
    const Clock::duration patience = worker_.context.settings.stall_time;
    const Clock::time_point now = Clock::now();
    is_due_ = false;
    alarm_.set(now + patience / looks_per_stall);
    const weft_counters_t counters = worker_.counters();
    const std::uint64_t bytes = counters.bytes_sent + counters.bytes_received;
    if (std::exchange(bytes_moved_, bytes) != bytes) {
        quiet_since_ = never;
        has_reported_ = false;
        return;
    }
    if (has_reported_) return;
    const std::string pending = describe_pending(worker_);
    quiet_since_ = pending.empty() ? never : std::min(quiet_since_, now);
    if (pending.empty() || now - quiet_since_ < patience) return;
    has_reported_ = true;
    worker_.context.log.report(
        format("%s has moved nothing for %.3g s", wireup::name_of_worker(worker_.identity.worker).c_str(),
               Seconds(now - quiet_since_).count()),
        pending);
}

}  // namespace weft::protocol
