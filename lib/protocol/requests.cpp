// Request ids, and the causes of failed requests.
#include "protocol/requests.h"

#include "protocol/worker.h"

namespace weft::protocol {
namespace {

std::uint32_t generation_of(RequestId id) { return id >> 32; }

}  // namespace

void Requests::reserve(std::size_t count) {
    for (const Request* spare = spare_.first(); spare != nullptr && count != 0; spare = spare_.after(*spare))
        count--;
    for (; count != 0; count--) spare_.push_back(pool_.emplace_back());
}

void Requests::add_id() {
    slots_.push_back({.request = nullptr, .generation = 1, .next_free = no_slot});
    free_id_ = slots_.size() - 1;
}

void Requests::assign_id(Request& request) {
    Slot& slot = slots_[free_id_];
    slot.request = &request;
    request.transfer.id = RequestId{slot.generation} << 32 | free_id_;
    free_id_ = slot.next_free;
}

void Requests::release_id(const Request& request) {
    Slot& slot = slots_[index_of(request.transfer.id)];
    slot = {.request = nullptr, .generation = std::max(slot.generation + 1, 1U), .next_free = free_id_};
    free_id_ = index_of(request.transfer.id);
}

Request* Requests::find(RequestId id, const Peer& peer) const {
    wire::require(index_of(id) < slots_.size());
    const Slot& slot = slots_[index_of(id)];
    if (slot.generation != generation_of(id)) return nullptr;
    wire::require(slot.request != nullptr && slot.request->peer == &peer);
    return slot.request;
}

Request& Requests::at_index(std::uint32_t index, const Peer& peer) const {
    wire::require(index < slots_.size() && slots_[index].request != nullptr &&
                  slots_[index].request->peer == &peer);
    return *slots_[index].request;
}

Status report_failure(Worker& worker, Status result, Cause cause) {
    switch (result) {
    case WEFT_ERR_TRUNCATED:
    case WEFT_ERR_DATATYPE:
    case WEFT_ERR_NO_HANDLER: return report(result);
    default: return worker.causes.report(result, cause);
    }
}

}  // namespace weft::protocol
