// Active messages as they arrive.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol::am {

transport::Then on_whole(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_start(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_more(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
std::byte* place_more(Peer& peer, transport::Header header, std::size_t size);
transport::Then on_announce(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);

}  // namespace weft::protocol::am
