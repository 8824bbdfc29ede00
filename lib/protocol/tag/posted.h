// The receives that wait for a message. Most messages match the oldest, so receives start in a plain list and
// are hashed only when a message passes them by. Each is hashed once at most, so the cost of a match does not
// grow with their number.
#pragma once

#include <array>

#include "protocol/request.h"
#include "protocol/tag/keyed_queues.h"

namespace weft::protocol {

class PostedReceives {
public:
    bool empty() const { return recent_.empty() && indexed_ == 0; }

    void add(Request& receive) { recent_.push_back(receive); }

    // Removes and returns the oldest receive that matches.
    [[gnu::always_inline]] Request* take(Key key) {
        if (indexed_ == 0) [[likely]] {
            if (recent_.empty()) return nullptr;
            if (matches(recent_.front().filter, key)) [[likely]] return &recent_.pop_front();
        }
        return search(key);
    }

    void remove(Request& receive);
    Request* take_any();

private:
    struct Items {
        using Handle = Request*;
        static Key key(Handle item) { return key_of(item->filter); }
        static Handle next(Handle item) { return static_cast<Request*>(item->next); }
        static Handle previous(Handle item) { return static_cast<Request*>(item->previous); }
        static void link(Handle first, Handle second) {
            first->next = second;
            second->previous = first;
        }
    };

    Request* search(Key key);
    Request* oldest_indexed(Key key) const;
    void index_oldest_recent();

    List<Request> recent_;  // all younger than the indexed ones
    std::size_t indexed_ = 0;
    std::uint64_t sequence_ = 0;  // orders the indexed ones across masks
    std::array<KeyedQueues<Items>, hashed_masks> tables_;
    List<Request> other_masks_;
};

}  // namespace weft::protocol
