// Polling a worker's shared-memory lanes.
#include "transport/shm/interface.h"

namespace weft::transport::shm {

// The hot lanes come last, so that nothing stands between a message and the caller.
unsigned Interface::progress() {
    unsigned count = 0;
    if (segment_.header().doorbell.has_rung()) [[unlikely]]
        answer_doorbell();
    sweep();
    if (++polls_ % polls_per_retry == 0) [[unlikely]]
        do_periodic_work();
    if (alert_) [[unlikely]]
        count += attend();
    for (Lane* lane : hot_) {
        if (lane->is_resting()) continue;
        lane->expect_more();
        if (lane->has_message() || lane->use_idle_poll(hot_.size() == 1)) count += deliver(*lane);
    }
    return count;
}

unsigned Interface::deliver(Lane& lane) {
    try {
        return lane.deliver(surroundings_.sink);
    } catch (const Error& error) {
        lane.ending = {};
        lane.ending.note(WEFT_ERR_PROTOCOL, error.what());
        alert_ = true;
    } catch (const std::bad_alloc&) {
        surroundings_.log.warn_of_current_exception();
    }
    return 0;
}

// Looks at one lane, for a goodbye or for a message that raced with going cold.
[[gnu::always_inline]] inline void Interface::sweep() {
    if (attached_.empty()) return;
    if (++swept_ >= attached_.size()) swept_ = 0;
    Lane& lane = *attached_[swept_];
    if (lane.peer_has_closed()) [[unlikely]]
        alert_ = true;
    if (lane.is_cold() && lane.has_message()) [[unlikely]]
        heat(lane);
}

[[gnu::noinline]] void Interface::heat(Lane& lane) {
    lane.set_cold(false);
    hot_.push_back(&lane);
}

[[gnu::noinline]] void Interface::answer_doorbell() {
    const std::uint64_t bits = segment_.header().doorbell.answer();
    if ((bits & Doorbell::mailbox_bit) != 0) alert_ = true;
    for (Lane* lane : attached_) {
        if ((bits & Doorbell::bit_of_lane(lane->number())) != 0 && lane->is_cold() && lane->has_message())
            heat(*lane);
    }
}

[[gnu::noinline]] void Interface::do_periodic_work() {
    if (handshakes_.retry_is_due() || has_stalled_end_) alert_ = true;
    // The first lane's message may fill the only receive, which ends its turn while the others get a whole
    // one.
    if (hot_.size() > 1) std::rotate(hot_.begin(), hot_.begin() + 1, hot_.end());
    if (polls_ % polls_per_review != 0) return;
    std::erase_if(hot_, [](Lane* lane) {
        if (lane->was_idle() && !lane->is_stalled()) lane->set_cold(true);
        return lane->is_cold();
    });
}

// A writer does not fence between its record and its look at `cold`, so both sides may miss the other's
// store. But the record is there a moment later, and a sleep is cut short once to look for it.
bool Interface::arm() {
    constexpr Clock::duration moment = std::chrono::milliseconds(1);
    bell_->silence();
    bool may_have_raced = !std::ranges::all_of(hot_, &Lane::is_stalled);
    for (Lane* lane : hot_) lane->set_cold(true);
    hot_.clear();
    bool quiet = segment_.header().doorbell.fall_asleep();
    const Clock::time_point now = Clock::now();
    const bool lacks_blocks = pool_.take_shortage();
    for (auto& [worker, lane] : lanes_) {
        if (lane.ask_for_room(lacks_blocks)) may_have_raced = true;
        if ((lane.peer_has_closed() || lane.ending) && !lane.is_stalled()) alert_ = true;
        if (!lane.is_attached() || !lane.has_message()) continue;
        heat(lane);
        quiet = quiet && lane.is_stalled();
    }
    if (may_have_raced) second_look_ = now + moment;
    if (now < second_look_) alarm_.set(second_look_);
    if (handshakes_.is_blocked()) alarm_.set(now + 4 * moment);
    return quiet && !alert_;
}

}  // namespace weft::transport::shm
