// The start of a send, for tagged messages, active messages and streams alike.
#pragma once

#include "protocol/endpoint.h"
#include "protocol/envelopes.h"
#include "protocol/flow_control.h"

namespace weft::protocol {

bool try_send_buffered(Peer& peer, Service service, transport::Header header, const void* bytes,
                       std::size_t length);

// The hot path, for contiguous bytes with no prefix. If it returns false, nothing has been sent.
[[gnu::always_inline]] inline bool try_send_whole(Endpoint& endpoint, Service service,
                                                  transport::Header header, const void* bytes,
                                                  std::size_t length) {
    Peer* peer = endpoint.working_peer();
    if (peer == nullptr || !FlowControl::has_allowance(*peer)) return false;
    if (length >= peer->short_limit) [[unlikely]]
        return try_send_buffered(*peer, service, header, bytes, length);
    FlowControl::spend(*peer, length);
    if (!peer->lane->send_short(wire::ids_of(service).whole, header, bytes, length)) return false;
    peer->counters.sent_short.count(length);
    return true;
}

Status send(Endpoint& endpoint, Payload& payload, const Envelope& envelope, const weft_op_params_t& params,
            Request** request);

}  // namespace weft::protocol
