// Sending a stream's bytes as far as its credit goes.
#include "protocol/stream/send.h"

#include "protocol/fragments.h"
#include "protocol/sending.h"
#include "protocol/worker.h"

namespace weft::protocol::stream {
namespace {

// Says whose bytes follow, and asks for credit in time. Returns false if the lane is full.
bool prepare(Peer& peer, Stream& stream) {
    const Channel channel = stream.endpoint->remote_channel();
    if (peer.outgoing_stream != channel) {
        if (!peer.send(wire::stream_select, {channel, 0})) return false;
        peer.outgoing_stream = channel;
    }
    if (stream.has_asked || stream.credit > stream.low_credit) return true;
    stream.has_asked = peer.send(wire::stream_ask, {});
    return stream.has_asked;
}

void spend(Stream& stream, std::size_t size) {
    stream.credit -= static_cast<std::ptrdiff_t>(size);
    stream.low_credit = std::min(stream.low_credit + static_cast<std::ptrdiff_t>(size), window);
}

Step give_up(Request& send, Status result, Cause cause) {
    send.result = result;
    send.cause = cause;
    return Step::finished;
}

}  // namespace

[[gnu::flatten]] bool try_send_whole(Endpoint& endpoint, const void* bytes, std::size_t length) {
    Stream* stream = endpoint.stream;
    Peer* peer = endpoint.working_peer();
    if (stream == nullptr || peer == nullptr || length == 0 || length >= peer->buffered_limit ||
        !stream->is_used || stream->is_cut_off || stream->is_broken)
        return false;
    Payload payload(bytes, length);
    return send_whole(*peer, *stream, payload) == Whole::sent;
}

Status send(Endpoint& endpoint, Payload& payload, const weft_op_params_t& params, Request** request) {
    const Stream* stream = endpoint.worker.streams.of(endpoint);
    if (endpoint.has_failed()) return endpoint.status();
    // It was cut off before its endpoint was made, and the next connection's credit would not find it.
    if (stream->is_cut_off) return endpoint.worker.causes.report(stream->end_status, stream->end_cause);
    if (stream->is_broken) {
        return report(WEFT_ERR_DATATYPE,
                      "an earlier send's pack callback failed, which ended this stream; close its endpoint");
    }
    if (payload.length() == 0) return WEFT_OK;
    return protocol::send(endpoint, payload, {.service = Service::stream}, params, request);
}

// A payload whose packing may fail takes the long way, where its failure reaches the receiver too.
Whole send_whole(Peer& peer, Stream& stream, Payload& payload) {
    if (!stream.suspended.empty() || payload.is_opaque() || stream.credit <= 0 ||
        payload.length() > static_cast<std::size_t>(stream.credit))
        return Whole::too_long;
    if (!prepare(peer, stream)) return Whole::blocked;
    const Whole whole = protocol::send_whole(peer, payload, {.service = Service::stream});
    if (whole == Whole::sent) spend(stream, payload.length());
    return whole;
}

Step step(Peer& peer, Request& send) {
    Stream& stream = *send.endpoint->stream;
    if (stream.is_cut_off) return give_up(send, stream.end_status, stream.end_cause);
    if (stream.is_broken) return give_up(send, WEFT_ERR_DATATYPE, unknown_cause);
    if (!stream.suspended.empty()) return Step::suspended;
    if (!prepare(peer, stream)) return Step::blocked;
    if (stream.credit <= 0) return Step::suspended;
    if (send.stage == Stage::queued) begin_fragments(peer, send);
    Transfer& transfer = send.transfer;
    const std::size_t before = transfer.offset;
    transfer.end = before + std::min<std::size_t>(send.payload.length() - before, stream.credit);
    const unsigned fragments = send_fragments(peer, send, wire::stream_bytes, 0);
    spend(stream, transfer.offset - before);
    stream.is_broken = send.result != WEFT_OK && has_sent_all(send);
    if (stream.is_broken || transfer.offset == send.payload.length()) return Step::finished;
    return fragments != 0 ? Step::advanced : Step::blocked;
}

void suspend(Request& send) { send.endpoint->stream->suspended.push_back(send); }

void resume(Stream& stream) {
    if (stream.suspended.empty()) return;
    Peer& peer = *stream.suspended.front().peer;
    while (!stream.suspended.empty()) peer.envelopes.push_front(stream.suspended.pop_back());
    peer.update_limits();
    if (!peer.has_ended()) peer.wake();
}

transport::Then on_grant(Peer& peer, transport::Header header, const std::byte* /*payload*/,
                         std::size_t /*size*/) {
    wire::require(header.extra <= window);
    Stream* stream = peer.worker.streams.find(peer, header.word);
    if (stream == nullptr || !std::exchange(stream->has_asked, false)) return transport::Then::go_on;
    stream->credit += header.extra;
    resume(*stream);
    return transport::Then::go_on;
}

}  // namespace weft::protocol::stream
