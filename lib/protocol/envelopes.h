// A message's protocol, and the queue that keeps a peer's messages in order while its lane is full.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol {

// From this size on, an eager active message is worth a round trip if that spreads it over several rails.
constexpr std::size_t least_striped_eager = 256 * KiB;

inline std::size_t eager_limit(const Peer& peer, const Payload& payload) {
    return payload.is_on_gpu() ? peer.limits.gpu_eager : peer.limits.fragmented_eager;
}

// Otherwise it is announced.
bool goes_eagerly(const Peer& peer, const Envelope& envelope, const Payload& payload);

enum class Whole { sent, blocked, too_long, pack_failed };

// Tries to send the payload as one eager message.
Whole send_whole(Peer& peer, Payload& payload, const Envelope& envelope);

// After the last three, the send has no more need of Peer::envelopes.
enum class Step { blocked, advanced, announced, suspended, finished };

// For the send at the front of the queue. Needs a reserved id.
Step step(Peer& peer, Request& send);

// Takes a send that is in no queue to where its last step leads.
void pass_on(Peer& peer, Request& send, Step last);

// Whether the lane has taken all of a finished send, but the kernel perhaps has not.
bool is_lent(const Peer& peer, const Request& send);

// Works off Peer::envelopes. Returns 0 if the lane took nothing.
unsigned send_envelopes(Peer& peer);

// Completes the lent sends up to the ticket. Returns their number.
unsigned complete_lent(Peer& peer, transport::Ticket written);

// The same for those that the lane needs no more after a flush.
inline unsigned complete_lent(Peer& peer) { return complete_lent(peer, peer.lane->flush()); }

// After the peer's end.
void end_sends(Peer& peer);

}  // namespace weft::protocol
