// Active messages that weft has stored: until they are complete, until their handler may run, or for a
// handler that keeps them.
#pragma once

#include "protocol/request.h"

namespace weft::protocol::am {

// Its header follows it in memory.
struct Parcel : ListNode {
    enum class State : std::uint8_t {
        filling,    // fragments are arriving
        announced,  // the data is at the sender
        fetching,   // and on its way to `data`
        whole,
        parting,  // no message, but the close of a connection, which must not overtake any
    };

    Peer* peer;
    Channel channel;
    wire::Label label;
    State state;
    bool is_dropped = false;
    bool is_in_handler = false;
    std::size_t length;
    std::size_t filled = 0;
    std::size_t charged = 0;  // to the budget for unexpected messages
    std::byte* memory = nullptr;
    std::byte* data = nullptr;  // in `memory`, and aligned
    weft_handle_t handle = 0;   // 0 once it is used up
    wire::Announce announce{};
    Request* request = nullptr;  // made at the announcement, so that fetching and refusing need no memory

    std::byte* header() { return reinterpret_cast<std::byte*>(this + 1); }
};

// A peer's parcels. Its list node stands in Parcels::inboxes while some are waiting.
struct Inbox : ListNode {
    List<Parcel> waiting;  // for their handlers, in the order sent
    List<Parcel> kept;
    Parcel* filling = nullptr;

    bool empty() const { return waiting.empty() && kept.empty(); }
};

}  // namespace weft::protocol::am
