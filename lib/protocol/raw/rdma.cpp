// A link's accesses that the adapter carries out. Behind a fence they wait as mapped ones do.
#include "protocol/raw/send.h"

namespace weft::protocol::raw {

std::optional<std::uint32_t> Origin::adapter_key(const Order& order) const {
    return link_.is_open ? order.place.key->key_for(link_.wire->peer_adapter()) : std::nullopt;
}

std::optional<Status> Origin::transfer_by_adapter(Lane& lane, const Order& order, const Payload& payload,
                                                  bool is_get) {
    const std::optional<std::uint32_t> key = adapter_key(order);
    if (!key || !payload.has_long_runs() || payload.length() == 0) return std::nullopt;
    Status status = admit(lane, true, false);
    if (status != WEFT_OK) return status;
    if (!is_get && payload.is_contiguous() && payload.length() <= lane.interface.limits.most_buffered) {
        link_.hold(order.may_wait);
        if (link_.wire->put({payload.bytes(), payload.length()}, {order.place.address, *key}) == 0)
            return refuse(lane);
    } else {
        status =
            start_pieces(order, {payload, {order.place.address, 0}, order.completion, 0, false, key, is_get});
        if (status == WEFT_ERR_NO_RESOURCE) return refuse(lane);
        // A flush has to wait for the pieces that the lane has yet to take, and so asks behind them.
        if (rest_) sent_++;
    }
    lane.accesses++;
    return status;
}

// Updates keep their order, so while one that was emulated is unconfirmed, the next is emulated too.
std::optional<Status> Origin::update_by_adapter(Lane& lane, const Order& order, const weft_atomic_t& atomic,
                                                void* result) {
    const std::optional<std::uint32_t> key = adapter_key(order);
    const auto direct =
        memory::as_word_update(memory::Update::of(atomic.op, atomic.element), memory::operands_of(atomic));
    if (!key || !direct || confirmed_ != sent_ ||
        !order.place.key->has_atomics_on(link_.wire->peer_adapter()))
        return std::nullopt;
    if (const Status status = admit(lane, true, false); status != WEFT_OK) return status;
    link_.make_room_for_loan();
    link_.hold(order.may_wait);
    if (!link_.wire->update(*direct, result, {order.place.address, *key})) return refuse(lane);
    lane.accesses++;
    if (result == nullptr) return WEFT_OK;
    if (order.completion.callback != nullptr) link_.await_loan(link_.wire->latest_ticket(), order.completion);
    return WEFT_IN_PROGRESS;
}

}  // namespace weft::protocol::raw
