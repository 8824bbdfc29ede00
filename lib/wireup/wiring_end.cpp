// What the end of one lane means for the peer, and the end of the others.
#include <algorithm>

#include "wireup/wiring.h"

namespace weft::wireup {
namespace {

// After one lane has failed, the others stay until nothing has arrived for this long. Only so many looks
// count, since the peer may live and go on sending.
constexpr Clock::duration quiet_time = std::chrono::milliseconds(100);
constexpr unsigned most_looks = 6;

// Another route would not help.
bool is_final(Status status) {
    return is_exhaustion(status) || status == WEFT_ERR_PEER_CLOSED || status == WEFT_ERR_PEER_FAILED;
}

}  // namespace

void Wiring::ended(transport::Lane& lane, const transport::Ending& why) noexcept {
    const Link link = *link_of(lane);
    links_.erase(link_of(lane));
    count_traffic(link);
    const bool others_work = best_link(true) != nullptr;
    // If the peer has sent on it and nothing came, the peer's side fails, and drops the other lanes.
    const bool has_carried = link.is_used || lane.traffic().received != 0;
    const bool is_alone =
        !others_work && (link.is_ready || is_final(why.status()) || (!is_aimed() && links_.empty()));
    if (has_carried || is_alone || (link.is_ready && why.status() != WEFT_ERR_PEER_FAILED)) {
        if (!ending_) deadline_ = {};
        ending_.note(why.status(), why.reason());
        messages_ = nullptr;
        return;
    }
    rails_are_open_ = false;
    next_attempt_ = {};
    try {
        if (link.route) setbacks_.push_back({*link.route, why.reason()});
    } catch (const std::bad_alloc&) {
        rails_are_open_ = true;  // the route is tried again only if messages need it
    }
}

bool Wiring::is_over() {
    if (!ending_) return false;
    if (best_link(true) == nullptr || is_given_up_ || ending_.status() == WEFT_ERR_PROTOCOL) return true;
    // Each lane brings a goodbye of its own.
    if (ending_.status() == WEFT_ERR_PEER_CLOSED) return false;
    // The program takes as long as it likes over what has arrived.
    if (std::ranges::any_of(links_,
                            [](const Link& link) { return link.lane->traffic().received < link.arrived; }))
        return false;
    if (const Clock::time_point now = Clock::now(); now >= deadline_) {
        bool has_news = looks_ == 0;
        for (Link& link : links_) {
            const std::uint64_t arrived = link.lane->traffic().received + link.lane->unread();
            if (std::exchange(link.arrived, arrived) != arrived) has_news = true;
        }
        if (!has_news || ++looks_ > most_looks) return true;
        deadline_ = now + quiet_time;
    }
    station_.wake_at(deadline_);
    return false;
}

std::string Wiring::explain_ending() const {
    return found_no_route_ ? explain_unreachable(station_.machine, address_, needs(), setbacks_) : "";
}

void Wiring::give_up(const char* reason) {
    ending_.note(WEFT_ERR_CANCELED, reason);
    is_given_up_ = true;
    messages_ = nullptr;
}

void Wiring::drop_all() noexcept {
    for (const Link& link : links_) {
        count_traffic(link);
        station_.interfaces[station_.index_of(*link.device)]->drop(*link.lane);
        station_.surroundings.events.set_pending();
    }
    links_.clear();
    messages_ = nullptr;
}

void Wiring::forget_all() noexcept {
    for (const Link& link : links_) count_traffic(link);
    links_.clear();
    messages_ = nullptr;
}

void Wiring::count_traffic(const Link& link) {
    const transport::Traffic traffic = link.lane->traffic();
    station_.past_traffic[station_.index_of(*link.device)] += traffic;
    if (traffic.sent + traffic.received != 0) past_.push_back({link.device, traffic, link.is_for_messages});
}

}  // namespace weft::wireup
