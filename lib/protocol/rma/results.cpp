// A target's replies, as they reach the origin.
#include <cinttypes>

#include "base/text.h"
#include "protocol/rma/origin.h"
#include "protocol/worker.h"

namespace weft::protocol::rma {

void Origin::on_ack(std::uint64_t token) {
    const std::uint64_t sequence = token != wire::no_token ? token : asked_by_access_;
    wire::require(sequence > confirmed_ && sequence <= asked_ &&
                  (expected_.empty() || sequence < expected_.front().sequence));
    confirm(sequence);
}

std::byte* Origin::place_result(std::size_t size) {
    if (expected_.empty()) return nullptr;
    const Request& request = *expected_.front().request;
    return size <= expected_.front().end - request.access.received
               ? request.payload.place_for(request.access.received, size)
               : nullptr;
}

void Origin::on_result(const std::byte* bytes, std::size_t size) {
    wire::require(!expected_.empty());
    const Expected expected = expected_.front();
    Request& request = *expected.request;
    std::size_t& received = request.access.received;
    wire::require(size <= expected.end - received);
    if (request.payload.place_for(received, size) != bytes) request.unpack(received, bytes, size);
    received += size;
    if (received != expected.end) return;
    settle_result();
    confirm(expected.sequence);
}

void Origin::on_failed() {
    wire::require(!expected_.empty());
    const Expected expected = expected_.front();
    expected.request->result = WEFT_ERR_ACCESS;
    expected.request->cause = unknown_cause;
    expected.request->access.received = expected.end;
    settle_result();
    confirm(expected.sequence);
}

void Origin::on_refused(transport::Header access) {
    const std::string sentence = format(
        "%s refused an access at 0x%" PRIx64
        ", since it has no such region; keep a region until its peers have flushed, and use a key only "
        "with endpoints to the context that packed it",
        peer_.name.c_str(), access.word);
    note_failure(WEFT_ERR_ACCESS, peer_.worker.causes.add(sentence));
}

void Origin::settle_result() {
    Request& request = *expected_.pop().request;
    if (request.access.kind == Access::Kind::get) {
        gets_--;
        if (request.payload.is_opaque()) opaque_gets_--;
    }
    if (--request.access.unanswered == 0 && request.stage == Stage::fetching) pass_on(request);
}

}  // namespace weft::protocol::rma
