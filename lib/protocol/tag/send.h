// Sending tagged messages.
#pragma once

#include "protocol/endpoint.h"
#include "protocol/flow_control.h"

namespace weft::protocol::tag {

bool try_send_buffered(Peer& peer, const void* bytes, std::size_t length, transport::Header envelope);

// The hot path, for contiguous bytes. If it returns false, nothing has been sent.
[[gnu::always_inline]] inline bool try_send_whole(Endpoint& endpoint, const void* bytes, std::size_t length,
                                                  transport::Header envelope) {
    Peer* peer = endpoint.working_peer();
    if (peer == nullptr || !FlowControl::has_allowance(*peer)) return false;
    if (length >= peer->short_limit) [[unlikely]]
        return try_send_buffered(*peer, bytes, length, envelope);
    FlowControl::spend(*peer, length);
    return peer->lane->send_short(wire::eager, envelope, bytes, length);
}

Status send(Endpoint& endpoint, Payload payload, transport::Header envelope, const weft_op_params_t& params,
            Request** request);

// Works off Peer::envelopes. Returns 0 if the lane took nothing.
unsigned send_envelopes(Peer& peer);

bool send_parting(Peer& peer, const Request& parting);

// Flushes the lane, and completes the sends that it needs no more. Returns their number.
unsigned complete_lent(Peer& peer);

// After the peer's end.
void end_sends(Peer& peer);

}  // namespace weft::protocol::tag
