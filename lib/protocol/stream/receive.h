// The receiving side of a stream.
#pragma once

#include "protocol/peer.h"
#include "protocol/stream/streams.h"

namespace weft::protocol::stream {

Status receive(Endpoint& endpoint, Payload& payload, std::size_t* length, const weft_op_params_t& params,
               Request** request);
Status receive_in_place(Endpoint& endpoint, transport::Bytes& bytes, weft_handle_t& handle);
void release(Worker& worker, weft_handle_t handle);

// Takes a receive out of its stream, with the bytes that it has got.
void finish(Request& receive, Status result);
void end_receives(Stream& stream, Status status, Cause cause);

// Nothing will follow the backlog.
void end(Stream& stream, Status status, Cause cause);

void grant_if_due(Worker& worker, Stream& stream);

transport::Then on_select(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_bytes(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
std::byte* place_bytes(Peer& peer, transport::Header header, std::size_t size);
transport::Then on_ask(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);

}  // namespace weft::protocol::stream
