// Messages that stay at their sender until they are wanted. The receiver picks how the payload moves; see
// the diagram in wire.h. The engine knows nothing of matching.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol::rendezvous {

// The sender. The first two return false if the lane is full, and the first also if packing has failed.
bool announce(Peer& peer, Request& send, const Envelope& envelope);  // needs a reserved id
bool revoke(Peer& peer, Request& send);
void ask_to_revoke(Request& send);
void finish_send(Request& send, Status result);

// The receiver, once a receive has matched. Needs a reserved id. `attached` is the message, if it came along.
void accept(Peer& peer, Request& receive, const wire::Announce& announce, const std::byte* attached);

// So many more of its bytes are in its buffer, or never will be. The last finish it, once it has answered.
transport::Then settle(Peer& peer, Request& receive, std::size_t bytes);

// Sets the receive's method. Where that fails, one that asks less of the two sides takes over.
void choose_method(Peer& peer, Request& receive);
void log_method(const Peer& peer, const Transfer& transfer);
void fall_back(Peer& peer, Transfer& transfer, CopyMethod method);

// MethodChoice::begin, and the advice to the sender that follows from it.
CopyMethod begin_timing(Peer& peer, std::size_t length, std::optional<CopyMethod> given,
                        Clock::time_point now);

// One turn of Peer::pushes, Peer::staged and Peer::pulls. They return 0 if nothing moved.
unsigned push(Peer& peer);
unsigned stage(Peer& peer);
unsigned pull(Peer& peer);

// After the peer's end.
void end_transfers(Peer& peer);

transport::Then on_block(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_offer(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_share(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_answer(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_dropped(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_pushed(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_written(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_data(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_stripe(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
std::byte* place_stripe(Peer& peer, transport::Header header, std::size_t size);

}  // namespace weft::protocol::rendezvous
