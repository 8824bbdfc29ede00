// All links of an interface, whichever side opened them.
#pragma once

#include <map>

#include "protocol/raw/link.h"

namespace weft::protocol::raw {

class Links {
public:
    explicit Links(Interface& interface) : interface_(interface) {}

    Lane& connect(Address peer, const weft_lane_params_t& params);

    // From the transport.
    Link& opened(transport::Lane& wire, std::uint64_t peer);
    void ended(Link& link, const transport::Ending& ending) noexcept;

    // Both have each progress settle the link. The second also wakes whoever sleeps.
    void watch(Link& link) {
        if (!std::exchange(link.is_busy, true)) busy_.push_back(link);
    }
    void attend_to(Link& link);

    std::size_t size() const { return all_.size(); }
    bool are_busy() const { return !busy_.empty(); }
    unsigned settle(Runner runner);

    // Returns false if settle has work now. Sets the alarm for work of which no event will tell.
    bool arm(Alarm& alarm);

    // `only` is nullptr for all.
    Status flush(Link* only, Completion completion);
    void fence();

    // The two steps of closing. The transport goes between them.
    void cancel_all() noexcept;
    void free_all() noexcept;

    weft_counters_t counters() const;

    Counters past;  // of the lanes and links that have been freed

private:
    Link& add(std::uint64_t peer);
    Link& dial(const Address& peer);
    void dial_postponed(Link& stand_in) noexcept;
    void remove(Link& link) noexcept;

    List<Link> busy_;
    Interface& interface_;
    std::list<Link> all_;
    std::map<const transport::Lane*, Link*> by_wire_;
    transport::Traffic past_traffic_;
    bool is_closing_ = false;
};

}  // namespace weft::protocol::raw
