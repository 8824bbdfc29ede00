// The program's handle for sending to one peer, with a pending queue and counters of its own.
#pragma once

#include <weft/transport.h>

#include <list>

#include "base/fifo.h"
#include "base/list.h"
#include "protocol/counters.h"

namespace weft::protocol::raw {

class Interface;
class Link;

struct Completion {
    weft_callback_t callback;
    void* user_data;
};

struct PendingEntry {
    weft_pending_t callback;
    void* user_data;
    bool is_async;
};

// It stands in the list of Turns while its queue has entries.
struct Lane : ListNode {
    Lane(Interface& owner, Link& over, const weft_lane_params_t& params)
        : ListNode(), interface(owner), link(&over), on_error(params.on_error), user_data(params.user_data) {}
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    static Lane& of(weft_lane_t* handle) { return *reinterpret_cast<Lane*>(handle); }
    weft_lane_t* handle() { return reinterpret_cast<weft_lane_t*>(this); }

    std::uint64_t messages_sent() const {
        return sent.sent_short.messages + sent.sent_buffered.messages + sent.sent_zero_copy.messages;
    }

    Interface& interface;
    Link* link;
    bool is_barred = false;  // it is closed, or has entries and it is not their turn
    bool is_closed = false;
    Counters sent;
    std::uint64_t accesses = 0;
    Fifo<PendingEntry> queue;
    weft_callback_t on_error;  // nullptr once it has run
    void* user_data;
    std::list<Lane>::iterator place;  // among its link's lanes
};

}  // namespace weft::protocol::raw
