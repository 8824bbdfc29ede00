// Sending a payload piece by piece in buffered messages, for long eager messages and staged rendezvous.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol {

// Sends from the transfer's offset until its end, until the lane is full, or for one turn. Returns the number
// of fragments. A pack callback that fails ends the transfer on both sides.
unsigned send_fragments(Peer& peer, Request& send, wire::Id message, RequestId receive);

inline bool has_sent_all(const Request& send) { return send.transfer.offset >= send.transfer.end; }

}  // namespace weft::protocol
