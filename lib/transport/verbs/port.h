// One port of an adapter: the GID and partition that weft uses on it, and the way from it to a peer.
#pragma once

#include "transport/verbs/adapter.h"
#include "transport/verbs/location.h"

namespace weft::transport::verbs {

struct Port {
    // Throws with the reason why it cannot be used.
    static Port examine(Adapter& adapter, unsigned number);
    static std::string name_of(const Adapter& adapter, unsigned number);

    // That of a device which this transport has found.
    static const Port& of(const Device& device);

    ibv_ah_attr way_to(const Location& peer) const;

    Adapter* adapter;
    std::string name;
    Location location;  // without a queue pair
    std::uint8_t gid_index;
    std::uint16_t partition_index;
    std::size_t longest_message;
    double bandwidth;  // bytes per second
};

// The link's payload rate in bytes per second, from the codes in ibv_port_attr.
double link_bandwidth(unsigned speed, unsigned width);

// Which of a RoCE port's GIDs weft takes by itself: the one with the least of these.
unsigned gid_rank(const Location& location);

}  // namespace weft::transport::verbs
