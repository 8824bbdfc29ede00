// Sending a payload piece by piece: long eager messages, streams and staged rendezvous.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol {

inline bool fits_one_message(const Peer& peer, const Envelope& envelope, std::size_t length) {
    return length < peer.limits.buffered_eager &&
           wire::padded(envelope.prefix.size()) + length <= peer.profile->max_buffered;
}

// Otherwise it is copied.
inline bool is_worth_lending(const Peer& peer, const Payload& payload) {
    return peer.lends && payload.is_contiguous() && payload.length() > peer.profile->max_short;
}

// For an eager send, all of which is to follow in fragments.
void begin_fragments(Peer& peer, Request& send);

// Sends from the transfer's offset until its end, until the lane is full, or for one turn. Returns the number
// of fragments. A pack callback that fails ends the transfer on both sides.
unsigned send_fragments(Peer& peer, Request& send, wire::Id message, RequestId receive);

inline bool has_sent_all(const Request& send) { return send.transfer.offset >= send.transfer.end; }

}  // namespace weft::protocol
