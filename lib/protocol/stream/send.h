// The sending side of a stream. Its sends share the peer's queue, and step out of it while they lack credit.
#pragma once

#include "protocol/envelopes.h"
#include "protocol/stream/streams.h"

namespace weft::protocol::stream {

// The hot path, for contiguous bytes. If it returns false, none have been sent.
bool try_send_whole(Endpoint& endpoint, const void* bytes, std::size_t length);

Status send(Endpoint& endpoint, Payload& payload, const weft_op_params_t& params, Request** request);

// As their namesakes in envelopes.h.
Whole send_whole(Peer& peer, Stream& stream, Payload& payload);
Step step(Peer& peer, Request& send);

void suspend(Request& send);

// Puts the suspended sends back, ahead of the stream's later ones.
void resume(Stream& stream);

transport::Then on_grant(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);

}  // namespace weft::protocol::stream
