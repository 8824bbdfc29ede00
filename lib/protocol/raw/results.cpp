// A target's replies, and the completions that follow from them.
#include <cinttypes>
#include <cstdio>

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {

void Origin::on_ack(std::uint64_t token) {
    wire::require(token > confirmed_ && token <= asked_ &&
                  (answered_ == fetches_.size() || token < awaited().sequence));
    confirm(token);
}

void Origin::confirm(std::uint64_t sequence) {
    confirmed_ = sequence;
    failure_.latest = std::min(failure_.latest, sequence);
}

Origin::Fetch& Origin::awaited() {
    wire::require(answered_ < fetches_.size());
    return fetches_[answered_];
}

std::byte* Origin::place_result(std::size_t size) {
    return answered_ < fetches_.size() ? awaited().payload.place_for(awaited().received, size) : nullptr;
}

void Origin::on_result(const std::byte* bytes, std::size_t size) {
    Fetch& fetch = awaited();
    Payload& payload = fetch.payload;
    wire::require(size <= payload.length() - fetch.received);
    if (fetch.outcome.status == WEFT_OK && payload.place_for(fetch.received, size) != bytes) {
        // Left in the lane, they would hold up the peer's own accesses.
        if (payload.is_generic() &&
            (link_.interface.receiver.runner != Runner::progress || !fetch.aside.empty()))
            fetch.aside.insert(fetch.aside.end(), bytes, bytes + size);
        else if (!unpack(payload, fetch.received, {bytes, size}))
            fetch.outcome.status = WEFT_ERR_DATATYPE;
    }
    fetch.received += size;
    if (fetch.received == payload.length()) note_answered();
}

void Origin::on_failed() {
    awaited().outcome.status = WEFT_ERR_ACCESS;
    note_answered();
}

void Origin::note_answered() {
    confirm(fetches_[answered_++].sequence);
    link_.interface.links.watch(link_);
}

bool Origin::unpack(Payload& payload, std::size_t offset, transport::Bytes bytes) const {
    const Access::Calling calling(link_.interface.access, Access::Calling::sealed);
    return payload.unpack(offset, bytes.data(), bytes.size());
}

unsigned Origin::complete_fetches(Runner runner) {
    unsigned count = 0;
    for (; has_answered() || (has_fetches() && link_.has_failed()); count++) {
        const Fetch& first = fetches_.front();
        if (runner != Runner::progress && (first.completion.callback != nullptr || !first.aside.empty()))
            break;
        Fetch fetch = fetches_.pop();
        const Completion completion = fetch.completion;
        if (!has_answered()) {
            if (completion.callback != nullptr) completion.callback(completion.user_data, link_.report_end());
            continue;
        }
        answered_--;
        if (fetch.outcome.status == WEFT_OK && !fetch.aside.empty() &&
            !unpack(fetch.payload, fetch.received - fetch.aside.size(), fetch.aside))
            fetch.outcome.status = WEFT_ERR_DATATYPE;
        if (completion.callback != nullptr)
            completion.callback(completion.user_data, report_failure(fetch.outcome));
        else
            note_failure(fetch.outcome);
    }
    return count;
}

void Origin::tell_failure(std::uint64_t sequence, transport::Ending& flush) {
    told_ = std::max(told_, sequence);
    const Failure failure = sequence >= failure_.earliest ? failure_ : Failure{};
    if (sequence >= failure_.latest) failure_ = {};
    const Status status = has_confirmed(sequence) ? report_failure(failure) : link_.report_end();
    if (status != WEFT_OK) flush.note(status, last_error());
}

Status Origin::report_failure(Failure failure) const {
    if (failure.status == WEFT_OK) return WEFT_OK;
    if (failure.status == WEFT_ERR_DATATYPE)
        return report(failure.status, "the unpack callback of a get failed; it must return WEFT_OK");
    std::array<char, 256> sentence{};
    std::snprintf(
        sentence.data(), sentence.size(),
        "interface %016" PRIx64 " refused an access at 0x%" PRIx64
        ", since it has no such region; keep a region until its peers have flushed, and use a key only "
        "with lanes to the context that packed it",
        link_.peer, failure.address);
    return report(failure.status, sentence.data());
}

}  // namespace weft::protocol::raw
