// What two RDMA addresses say about the way between them.
#include "transport/verbs/location.h"

#include <infiniband/verbs.h>

#include <algorithm>
#include <cstring>

#include "transport/ip.h"

namespace weft::transport::verbs {

std::optional<Location> Location::read(Bytes bytes) {
    Location location{};
    if (bytes.size() == sizeof location) std::memcpy(&location, bytes.data(), sizeof location);
    return location.is_valid() ? std::optional(location) : std::nullopt;
}

bool Location::is_valid() const {
    return version == this_version && fabric <= Fabric::roce_2 && prefix <= 128 && mtu >= IBV_MTU_256 &&
           mtu <= IBV_MTU_4096;
}

bool Location::is_version_4() const {
    constexpr std::array<std::uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    return std::ranges::equal(std::span(gid).first(mapped.size()), mapped);
}

Reach reach(Bytes local_bytes, Bytes peer_bytes, bool /*same_host*/) {
    const std::optional<Location> local = Location::read(local_bytes);
    const std::optional<Location> peer = Location::read(peer_bytes);
    if (!local || !peer) return {"the peer's address is damaged, or comes from another release of weft"};
    if ((local->fabric == Fabric::infiniband) != (peer->fabric == Fabric::infiniband))
        return {"one side is on InfiniBand, and the other on RoCE"};
    if (local->fabric != peer->fabric || local->is_version_4() != peer->is_version_4() ||
        (local->fabric == Fabric::roce_2 && local->is_link_local() != peer->is_link_local()))
        return {"the two sides' GIDs are of different kinds; choose alike with WEFT_IB_GID_INDEX"};
    if (((local->partition ^ peer->partition) & ~full_member) != 0 ||
        ((local->partition | peer->partition) & full_member) == 0)
        return {"the peer is in another partition, or both are limited members; set WEFT_IB_PKEY"};
    if (share_prefix(local->gid, peer->gid, std::max(local->prefix, peer->prefix))) return {};
    if (local->fabric == Fabric::roce_2) return {nullptr, true};
    return {"the peer is in another subnet, and only RoCE version 2 is routed"};
}

}  // namespace weft::transport::verbs
