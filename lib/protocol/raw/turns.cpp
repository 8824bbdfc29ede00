// Running pending entries, in order within a lane and round robin among lanes.
#include "protocol/raw/turns.h"

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {
namespace {

// Entries that keep asking for more must not keep the caller here.
constexpr unsigned most_turns = 256;

Status report_closed() {
    return report(WEFT_ERR_CANCELED, "the lane has been closed; let its pending queue run empty before that");
}

}  // namespace

Status Turns::enqueue(Lane& lane, PendingEntry entry) {
    if (lane.is_closed) return report_closed();
    if (lane.link->has_failed()) return lane.link->report_end();
    lane.queue.make_room();
    if (entry.is_async) {
        interface_.deputy.add_duty();
        interface_.deputy.note_work();
    }
    if (lane.queue.empty()) {
        waiting_.push_back(lane);
        lane.is_barred = true;
        interface_.note_work();
    }
    lane.queue.push(entry);
    return WEFT_OK;
}

PendingEntry Turns::pop(Lane& lane) {
    const PendingEntry entry = lane.queue.pop();
    if (entry.is_async) interface_.deputy.remove_duty();
    if (lane.queue.empty()) {
        lane.unlink();
        lane.is_barred = lane.is_closed;
    }
    return entry;
}

// Room that comes free on a link belongs to the lane that was refused first, in the next run.
bool Turns::may_run(Lane& lane, Runner runner) const {
    return !lane.is_closed && lane.link->is_open && lane.link->full_in_run != runs_ &&
           (runner == Runner::progress || lane.queue.front().is_async);
}

// Returns whether the lane has used it, as it has if the entry sent something before it was refused.
bool Turns::give_turn(Lane& lane) {
    const PendingEntry entry = lane.queue.front();
    const std::uint64_t sent_before = lane.messages_sent() + lane.accesses;
    lane.is_barred = lane.link->was_refused = false;
    const Status status = entry.callback(entry.user_data, lane.handle(), WEFT_OK);
    lane.is_barred = true;
    if (status == WEFT_ERR_NO_RESOURCE) {
        if (lane.link->was_refused) lane.link->full_in_run = runs_;
        return lane.messages_sent() + lane.accesses != sent_before;
    }
    if (status != WEFT_IN_PROGRESS) pop(lane);
    return true;
}

unsigned Turns::run(Runner runner) {
    runs_++;
    List<Lane> passed_over;
    unsigned count = 0;
    while (!waiting_.empty() && count < most_turns) {
        Lane& lane = waiting_.front();
        if (!may_run(lane, runner) || !give_turn(lane)) {
            passed_over.move_to_back(lane);
            continue;
        }
        count++;
        if (!lane.queue.empty()) waiting_.push_back(waiting_.pop_front());
    }
    if (!waiting_.empty()) interface_.note_work();
    if (passed_over.empty()) return count;
    while (!waiting_.empty()) passed_over.move_to_back(waiting_.front());
    while (!passed_over.empty()) waiting_.move_to_back(passed_over.front());
    return count;
}

unsigned Turns::end_entries(Lane& lane, Runner runner) {
    unsigned count = 0;
    for (; !lane.queue.empty() && (runner == Runner::progress || lane.queue.front().is_async); count++) {
        const PendingEntry entry = pop(lane);
        entry.callback(entry.user_data, lane.handle(),
                       lane.is_closed ? report_closed() : lane.link->report_end());
    }
    return count;
}

}  // namespace weft::protocol::raw
