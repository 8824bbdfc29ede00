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

    // The quick case of take. The caller removes the receive by unlinking it.
    Request* oldest_if_matching(Key key) const {
        return indexed_ == 0 && !recent_.empty() && matches(recent_.front().filter, key) ? &recent_.front()
                                                                                         : nullptr;
    }

    bool has_only(const Request& oldest) const { return recent_.after(oldest) == nullptr; }

    // Removes and returns the oldest receive that matches.
    Request* take(Key key);

    void remove(Request& receive);
    Request* take_any();

    // Removes the receives that name the endpoint. They are chained by next_taken.
    Request* take_all_from(const Endpoint& endpoint);

    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto& table : tables_) table.for_each(visit);
        for (const List<Request>* list : {&other_masks_, &recent_}) {
            for (Request* receive = list->first(); receive != nullptr; receive = list->after(*receive))
                visit(receive);
        }
    }

private:
    struct Items {
        using Handle = Request*;
        static constexpr std::size_t slots_per_queue = 4;
        static Key key(Handle item) { return key_of(item->filter); }
        static Handle next(Handle item) { return static_cast<Request*>(item->next); }
        static Handle previous(Handle item) { return static_cast<Request*>(item->previous); }
        static void link(Handle first, Handle second) {
            first->next = second;
            second->previous = first;
        }
    };

    Request* take_indexed(Key key);
    void index_oldest_recent();

    List<Request> recent_;  // all younger than the indexed ones
    std::size_t indexed_ = 0;
    std::uint64_t sequence_ = 0;  // orders the indexed ones across masks
    std::array<KeyedQueues<Items>, hashed_masks> tables_;
    List<Request> other_masks_;
};

}  // namespace weft::protocol
