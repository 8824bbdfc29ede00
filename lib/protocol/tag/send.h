// Sending tagged messages.
#pragma once

#include "protocol/endpoint.h"
#include "protocol/flow_control.h"

namespace weft::protocol::tag {

// The hot path. If it returns false, nothing has happened.
[[gnu::always_inline]] inline bool try_send_short(Endpoint& endpoint, const void* bytes, std::size_t length,
                                                  transport::Header envelope) {
    Peer* peer = endpoint.peer();
    if (peer == nullptr || length >= peer->short_limit || !FlowControl::has_allowance(*peer)) return false;
    FlowControl::spend(*peer, length);
    return peer->lane->send_short(wire::eager, envelope, bytes, length);
}

Status send(Endpoint& endpoint, Payload payload, transport::Header envelope, const weft_op_params_t& params,
            Request** request);

// Works off Peer::envelopes. Returns 0 if the lane took nothing.
unsigned send_envelopes(Peer& peer);

// After the peer's end.
void end_sends(Peer& peer);

}  // namespace weft::protocol::tag
