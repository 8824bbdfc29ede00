// The visits to costly interfaces.
#include "protocol/poller.h"

#include <algorithm>

namespace weft::protocol {
namespace {

using transport::Interface;
using transport::Polling;

// The gap between visits doubles after so many, so a message waits for a small part of the time that it took.
constexpr unsigned visits_per_doubling = 16;

// In polls. At the longest gap, some tens of microseconds, the visits cost under a hundredth of the time.
constexpr unsigned longest_gap = 8192;
constexpr unsigned most_visits_in_vain = 13 * visits_per_doubling;
static_assert(longest_gap == 1U << most_visits_in_vain / visits_per_doubling);

// A system call takes as long.
constexpr unsigned polls_per_visit = 24;

// Polls may be far apart in time, so from here on their number alone will not do.
constexpr unsigned gap_for_resting = 16;

}  // namespace

Poller::Poller(wireup::Station& station) : backstop_(station.surroundings.backstop) {
    for (const auto& interface : station.interfaces) {
        if (interface) all_.push_back(interface.get());
    }
    for (auto* list : {&cheap_, &costly_}) list->reserve(all_.size());
    sort();
}

void Poller::sort() {
    cheap_.clear();
    costly_.clear();
    for (Interface* interface : all_) {
        if (interface->polling() == Polling::cheap) cheap_.push_back(interface);
        if (interface->polling() == Polling::costly) costly_.push_back(interface);
    }
    resting_ = false;
    countdown_ = 0;
}

void Poller::note_found() {
    visits_in_vain_ = 0;
    resting_ = false;
    has_heard_ = true;
}

void Poller::note_sent() {
    visits_in_vain_ = 0;
    countdown_ = 1;
    if (!std::exchange(has_heard_, false)) return;
    const Clock::time_point now = Clock::now();
    turns_ = now - std::exchange(latest_turn_, now) < longest_turn ? std::min(turns_ + 1, enough_turns) : 0;
}

unsigned Poller::poll_all() {
    unsigned count = 0;
    for (Interface* interface : all_) {
        const unsigned found = interface->progress();
        if (found != 0 && interface->polling() == Polling::costly) note_found();
        count += found;
    }
    sort();
    return count;
}

[[gnu::noinline]] unsigned Poller::poll_costly() {
    backstop_.withdraw();
    unsigned count = 0;
    for (Interface* interface : costly_) count += interface->progress();
    if (count != 0) {
        note_found();
    } else if (cheap_work_ != 0) {
        visits_in_vain_ = std::min(visits_in_vain_ + 1, most_visits_in_vain);
    }
    const unsigned gap = 1U << visits_in_vain_ / visits_per_doubling;
    idle_polls_ = std::exchange(cheap_work_, 0) != 0 ? 0 : std::min(idle_polls_ + gap, longest_gap);
    // The others have gone quiet too, so there is nothing to spare any more.
    if (idle_polls_ == longest_gap) visits_in_vain_ = 0;
    if (gap >= gap_for_resting && !resting_) resting_ = std::ranges::all_of(costly_, &Interface::arm);
    countdown_ = costly_.empty() ? INT32_MAX : static_cast<int>(gap < gap_for_resting || resting_ ? gap : 1);
    weight_ = 1 + polls_per_visit * static_cast<unsigned>(costly_.size()) / countdown_;
    return count;
}

bool Poller::arm() { return std::ranges::all_of(all_, &Interface::arm); }

Assisted Poller::assist() noexcept {
    Assisted result = Assisted::finished;
    for (Interface* interface : all_) result = std::max(result, interface->assist());
    return result;
}

}  // namespace weft::protocol
