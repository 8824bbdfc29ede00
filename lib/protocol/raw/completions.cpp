// A link's operations in progress: lent payloads that have yet to leave, and flushes.
#include "protocol/raw/interface.h"

namespace weft::protocol::raw {

void Link::await_loan(transport::Ticket ticket, Completion completion) {
    loans_.push({ticket, completion});
    interface.links.watch(*this);
}

void Link::await_put(transport::Ticket ticket, Completion completion) {
    if (completion.callback != nullptr) await_loan(ticket, completion);
    for (std::size_t at = flushes_.size(); at-- > 0 && flushes_[at].sequence == origin.latest();)
        flushes_[at].ticket = ticket;
}

bool Link::has_delivered(transport::Ticket ticket) const {
    return wire != nullptr ? wire->has_delivered(ticket) : ticket <= finally_delivered_;
}

// A flush leaves out replies: they may never stop, and the peer's host is slow to acknowledge the last.
transport::Ticket Link::own_ticket() const {
    const transport::Ticket latest = wire->latest_ticket();
    return latest == after_replies_ ? before_replies_ : latest;
}

bool Link::is_flushed() {
    if (has_failed()) return loans_.empty() && !origin.has_fetches();
    origin.ask();
    if (is_open) written_ = std::max(written_, wire->flush());
    return loans_.empty() && flushes_.empty() && !origin.has_fetches() &&
           origin.has_confirmed(origin.latest()) && (!is_open || wire->has_delivered(own_ticket()));
}

void Link::await_flush(const std::shared_ptr<Flush>& flush) {
    flushes_.push({wire != nullptr ? own_ticket() : UINT64_MAX, origin.latest(), flush});
    flush->links_left++;
    interface.links.attend_to(*this);
}

bool Link::is_due() {
    if (!is_open || has_lanes_to_end_ || origin.has_answered() || send_rest() != 0) return true;
    return (!loans_.empty() && loans_.front().ticket <= wire->flush()) ||
           (!flushes_.empty() && origin.has_confirmed(flushes_.front().sequence) &&
            has_delivered(flushes_.front().ticket));
}

unsigned Link::complete_loans() {
    if (loans_.empty()) return 0;
    if (wire != nullptr) written_ = std::max(written_, wire->flush());
    unsigned count = 0;
    for (; !loans_.empty() && (loans_.front().ticket <= written_ || has_failed()); count++) {
        const auto [ticket, completion] = loans_.pop();
        completion.callback(completion.user_data, ticket <= written_ ? WEFT_OK : report_end());
    }
    return count;
}

// Only those that were there at the start: a callback may flush again.
unsigned Link::complete_flushes() {
    unsigned count = 0;
    for (const std::size_t most = flushes_.size(); count < most; count++) {
        const transport::Ticket ticket = flushes_.front().ticket;
        if (!loans_.empty() && loans_.front().ticket <= ticket) break;
        const std::uint64_t sequence = flushes_.front().sequence;
        const bool delivered = origin.has_confirmed(sequence) && has_delivered(ticket);
        if (!delivered && !has_failed()) break;
        const std::shared_ptr<Flush> flush = flushes_.pop().flush;
        transport::Ending& failure = flush->failure;
        if (!delivered) {
            const Status status = report_end();
            failure.note(status, last_error());
        }
        origin.tell_failure(sequence, failure);
        if (--flush->links_left != 0) continue;
        flush->completion.callback(flush->completion.user_data,
                                   failure ? report(failure.status(), failure.reason()) : WEFT_OK);
    }
    return count;
}

}  // namespace weft::protocol::raw
