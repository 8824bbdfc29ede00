// A send leaves at once if it can, and otherwise gets a request and a place in its peer's queues.
#include "protocol/sending.h"

#include "protocol/stream/send.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

Step first_step(Peer& peer, Request& send) {
    if (!peer.is_connected() || !peer.envelopes.empty()) return Step::blocked;
    const Hold hold = peer.hold();
    return step(peer, send);
}

// The caller may reuse its header as soon as the call returns.
void copy_prefix(Worker& worker, Request& send) {
    try {
        send.own_prefix = worker.buffers.take(send.prefix.size());
    } catch (...) {
        worker.requests.release(send);
        throw;
    }
    copy_bytes(send.own_prefix, send.prefix.data(), send.prefix.size());
    send.prefix = {send.own_prefix, send.prefix.size()};
}

Status send_with_request(Endpoint& endpoint, const Payload& payload, const Envelope& envelope,
                         const weft_op_params_t& params, bool defer, Request** request) {
    Peer& peer = *endpoint.working_peer();
    Requests& requests = endpoint.worker.requests;
    requests.reserve_id();
    Request& send = requests.start(params, Stage::queued, request == nullptr);
    send.payload = payload;
    send.set_envelope(envelope);
    send.peer = &peer;
    send.endpoint = &endpoint;
    const Step first = first_step(peer, send);
    const bool has_left = !peer.lends || (!defer && peer.lane->flush() == peer.lane->latest_ticket());
    if (first == Step::finished && (has_left || !is_lent(peer, send))) {
        const Status result = send.result;
        requests.release(send);
        return result == WEFT_OK ? result : report(result);
    }
    if (first == Step::blocked && send.stage == Stage::queued && !send.prefix.empty())
        copy_prefix(endpoint.worker, send);
    if (first == Step::blocked || first == Step::advanced)
        peer.enqueue(peer.envelopes, send, send.stage);
    else
        pass_on(peer, send, first);
    endpoint.send_started();
    if (request != nullptr) *request = &send;
    return WEFT_IN_PROGRESS;
}

Status start(Endpoint& endpoint, Payload& payload, const Envelope& envelope, const weft_op_params_t& params,
             bool defer, Request** request) {
    Peer& peer = *endpoint.working_peer();
    const bool is_stream = envelope.service == Service::stream;
    // A stream is often written in small pieces, each after the last is done. So one that is deferred is done
    // as soon as the lane has a copy.
    if ((!defer || is_stream) && peer.is_clear() && goes_eagerly(peer, envelope, payload)) {
        const Hold hold(defer ? peer.lane : nullptr);
        const Whole whole = is_stream ? stream::send_whole(peer, *endpoint.stream, payload)
                                      : send_whole(peer, payload, envelope);
        if (whole == Whole::sent) return WEFT_OK;
        if (whole == Whole::pack_failed) return report(WEFT_ERR_DATATYPE);
    }
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
    return send_with_request(endpoint, payload, envelope, params, defer, request);
}

bool wants_rails(const Peer& peer, Service service, const Payload& payload) {
    if (!(peer.lends || peer.has_rdma) || service == Service::stream) return false;
    return payload.length() >= eager_limit(peer, payload) ||
           (service == Service::am && payload.length() >= least_striped_eager);
}

}  // namespace

[[gnu::noinline, gnu::flatten]] bool try_send_buffered(Peer& peer, Service service, transport::Header header,
                                                       const void* bytes, std::size_t length) {
    if (length >= peer.buffered_limit) return false;
    FlowControl::spend(peer, length);
    Payload payload(bytes, length);
    return send_whole(peer, payload, {.service = service, .header = header}) == Whole::sent;
}

Status send(Endpoint& endpoint, Payload& payload, const Envelope& envelope, const weft_op_params_t& params,
            Request** request) {
    Worker& worker = endpoint.worker;
    Peer& peer = endpoint.connect();
    const std::size_t length = payload.length();
    // Before the poll, which may take in the very message that crosses this one.
    if (length >= peer.limits.fragmented_eager)
        peer.sent_while_receiving = !worker.posted.empty() || !peer.pulls.empty() || peer.assembly.is_open();
    if (!FlowControl::has_allowance(peer)) {
        FlowControl::renew_allowance(peer);
        worker.poll();
    }
    if (endpoint.has_failed()) return endpoint.status();
    // The poll may have moved a client's endpoint on.
    if (endpoint.working_peer() != &peer) return send(endpoint, payload, envelope, params, request);
    if (peer.origin.has_new_fence()) peer.origin.fence_messages();
    if (wants_rails(peer, envelope.service, payload) && !worker.am.is_running()) peer.wiring.open_rails();
    const bool deferrable = peer.batches && (params.flags & WEFT_OP_DEFER) != 0;
    const bool defer = deferrable && (!peer.lent.empty() || peer.burst.has_begun());
    const Status status = start(endpoint, payload, envelope, params, defer, request);
    if (status < 0) return status;
    // A stream has its credit instead.
    if (envelope.service != Service::stream && goes_eagerly(peer, envelope, payload))
        FlowControl::spend(peer, length + envelope.prefix.size());
    if (deferrable && (!defer || status == WEFT_OK)) peer.extend_burst();
    return status;
}

}  // namespace weft::protocol
