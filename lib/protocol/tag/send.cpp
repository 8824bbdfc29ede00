// Chooses a tagged message's protocol, and keeps messages in order while the lane is full.
#include "protocol/tag/send.h"

#include "protocol/fragments.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::tag {
namespace {

enum class Whole { sent, blocked, too_long, pack_failed };

// Tries to send the payload as one eager message.
Whole send_whole(Peer& peer, Payload& payload, transport::Header envelope) {
    const std::size_t length = payload.length();
    if (length >= peer.limits.buffered_eager) return Whole::too_long;
    if (length == 0 || (length < peer.limits.short_eager && payload.is_contiguous())) {
        return peer.lane->send_short(wire::eager, envelope, payload.bytes(), length) ? Whole::sent
                                                                                     : Whole::blocked;
    }
    const std::span<std::byte> room = peer.lane->reserve(length);
    if (room.size() < length) return room.empty() ? Whole::blocked : Whole::too_long;
    if (payload.is_contiguous())
        peer.lane->fill(room, payload.bytes());
    else if (!payload.pack_whole(room))
        return Whole::pack_failed;
    peer.lane->commit(wire::eager, envelope, length);
    return Whole::sent;
}

bool may_go_eagerly(const Peer& peer, std::size_t length) {
    if (peer.advice_taken.throttle) return false;
    if (length < peer.limits.fragmented_eager) return true;
    const bool advised = (peer.advice_taken.eager_sizes >> MethodChoice::class_of(length) & 1) != 0;
    return advised && !peer.worker.context.settings.rendezvous_threshold && !peer.wiring.has_several_rails();
}

enum class Step { blocked, advanced, announced, finished };

// The protocol is chosen only now, since a throttle may have come while the send was queued.
Step begin(Peer& peer, Request& send) {
    const std::size_t length = send.payload.length();
    if (send.synchronous || !may_go_eagerly(peer, length)) {
        if (rendezvous::announce(peer, send)) return Step::announced;
        return send.result == WEFT_OK ? Step::blocked : Step::finished;
    }
    if (peer.lends && send.payload.is_contiguous() && length >= peer.limits.short_eager &&
        length < peer.limits.buffered_eager) {
        return peer.lane->lend(wire::eager, send.envelope(), {}, {send.payload.bytes(), length})
                   ? Step::finished
                   : Step::blocked;
    }
    switch (send_whole(peer, send.payload, send.envelope())) {
    case Whole::sent: return Step::finished;
    case Whole::blocked: return Step::blocked;
    case Whole::pack_failed: send.result = WEFT_ERR_DATATYPE; return Step::finished;
    case Whole::too_long: break;
    }
    if (!peer.send(wire::eager_start, send.envelope(), wire::EagerStart{length})) return Step::blocked;
    send.stage = Stage::fragmenting;
    send.transfer.offset = 0;
    send.transfer.end = length;
    return Step::advanced;
}

Step step(Peer& peer, Request& send) {
    switch (send.stage) {
    case Stage::revoking: return rendezvous::revoke(peer, send) ? Step::announced : Step::blocked;
    case Stage::confirming:
        return peer.lane->send_short(wire::revoked, {send.transfer.remote_id, 0}, nullptr, 0) ? Step::finished
                                                                                              : Step::blocked;
    case Stage::parting: return send_parting(peer, send) ? Step::finished : Step::blocked;
    case Stage::queued:
        if (const Step result = begin(peer, send); result != Step::advanced) return result;
        [[fallthrough]];
    default:
        const unsigned fragments = send_fragments(peer, send, wire::eager_more, 0);
        if (has_sent_all(send)) return Step::finished;
        return fragments != 0 ? Step::advanced : Step::blocked;
    }
}

void finish(Peer& peer, Request& send, Status result) {
    if (send.stage == Stage::parting && send.endpoint != nullptr) return peer.await_delivery(send);
    if (send.stage == Stage::confirming || send.stage == Stage::parting)
        return peer.worker.requests.complete(send);
    send.endpoint->complete_send(send, result);
}

// Whether the lane has taken all of a send, but the kernel perhaps has not.
bool is_lent(const Peer& peer, const Request& send) {
    return peer.lends && send.stage < Stage::posted && send.result == WEFT_OK;
}

void park(Peer& peer, Request& send) {
    send.ticket = peer.lane->latest_ticket();
    peer.enqueue(peer.lent, send, Stage::lent);
}

Step first_step(Peer& peer, Request& send) {
    if (!peer.is_connected() || !peer.envelopes.empty()) return Step::blocked;
    const Hold hold(peer.lends ? peer.lane : nullptr);
    return step(peer, send);
}

Status send_with_request(Endpoint& endpoint, const Payload& payload, transport::Header envelope,
                         const weft_op_params_t& params, bool defer, Request** request) {
    Peer& peer = *endpoint.working_peer();
    Requests& requests = endpoint.worker.requests;
    requests.reserve_id();
    Request& send = requests.start(params, Stage::queued, request == nullptr);
    send.payload = payload;
    send.filter.tag = envelope.word;
    send.filter.source = envelope.extra;
    send.synchronous = (params.flags & WEFT_OP_SYNC) != 0;
    send.peer = &peer;
    send.endpoint = &endpoint;
    const Step first = first_step(peer, send);
    const bool has_left = !peer.lends || (!defer && peer.lane->flush() == peer.lane->latest_ticket());
    if (first == Step::finished && (has_left || !is_lent(peer, send))) {
        const Status result = send.result;
        requests.release(send);
        return result == WEFT_OK ? result : report(result);
    }
    if (first == Step::finished)
        park(peer, send);
    else if (first != Step::announced)
        peer.enqueue(peer.envelopes, send, send.stage);
    endpoint.send_started();
    if (request != nullptr) *request = &send;
    return WEFT_IN_PROGRESS;
}

Status start(Endpoint& endpoint, Payload& payload, transport::Header envelope, const weft_op_params_t& params,
             bool defer, Request** request) {
    Peer& peer = *endpoint.working_peer();
    if ((params.flags & WEFT_OP_SYNC) == 0 && !defer && peer.is_clear()) {
        const Whole whole = send_whole(peer, payload, envelope);
        if (whole == Whole::sent) return WEFT_OK;
        if (whole == Whole::pack_failed) return report(WEFT_ERR_DATATYPE);
    }
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
    return send_with_request(endpoint, payload, envelope, params, defer, request);
}

}  // namespace

[[gnu::noinline, gnu::flatten]] bool try_send_buffered(Peer& peer, const void* bytes, std::size_t length,
                                                       transport::Header envelope) {
    if (length >= peer.buffered_limit) return false;
    FlowControl::spend(peer, length);
    Payload payload(bytes, length);
    return send_whole(peer, payload, envelope) == Whole::sent;
}

Status send(Endpoint& endpoint, Payload payload, transport::Header envelope, const weft_op_params_t& params,
            Request** request) {
    Peer& peer = endpoint.connect();
    // Before the poll, which may take in the very message that crosses this one.
    if (payload.length() >= peer.limits.fragmented_eager) {
        peer.sent_while_receiving =
            !endpoint.worker.posted.empty() || !peer.pulls.empty() || peer.assembly.is_open();
    }
    if (!FlowControl::has_allowance(peer)) {
        FlowControl::renew_allowance(peer);
        endpoint.worker.poll();
    }
    if (endpoint.has_failed()) return endpoint.status();
    // The poll may have moved a client's endpoint on.
    if (endpoint.working_peer() != &peer) return send(endpoint, payload, envelope, params, request);
    if (peer.lends && payload.length() >= peer.limits.fragmented_eager) peer.wiring.open_rails();
    const bool deferrable = peer.lends && (params.flags & WEFT_OP_DEFER) != 0;
    const bool defer = deferrable && (!peer.lent.empty() || peer.burst.has_begun());
    const Status status = start(endpoint, payload, envelope, params, defer, request);
    if (status < 0) return status;
    if (may_go_eagerly(peer, payload.length())) FlowControl::spend(peer, payload.length());
    if (deferrable && !defer) {
        peer.burst.note_sent();
        peer.wake();  // the next progress ends the burst
    }
    return status;
}

bool send_parting(Peer& peer, const Request& parting) {
    return peer.lane->send_short(wire::disconnect, {parting.transfer.remote_id, 0}, nullptr, 0);
}

unsigned send_envelopes(Peer& peer) {
    // A long queue must not keep the worker from hearing a throttle.
    constexpr unsigned most_per_turn = 64;
    unsigned count = 0;
    for (; !peer.envelopes.empty() && count < most_per_turn; count++) {
        Request& send = peer.envelopes.front();
        peer.worker.requests.reserve_id();
        const Step result = step(peer, send);
        if (result == Step::blocked) break;
        if (result == Step::advanced) return count + 1;
        send.unlink();
        if (result == Step::finished)
            is_lent(peer, send) ? park(peer, send) : finish(peer, send, send.result);
    }
    return count;
}

unsigned complete_lent(Peer& peer) {
    unsigned count = 0;
    for (const transport::Ticket left = peer.lane->flush();
         !peer.lent.empty() && peer.lent.front().ticket <= left; count++)
        finish(peer, peer.lent.pop_front(), WEFT_OK);
    return count;
}

void end_sends(Peer& peer) {
    for (List<Request>* queue : {&peer.lent, &peer.envelopes}) {
        while (!queue->empty()) {
            queue->front().cause = peer.end_cause();
            finish(peer, queue->pop_front(), peer.end_status());
        }
    }
}

}  // namespace weft::protocol::tag
