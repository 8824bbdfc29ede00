// Starting a link's accesses, with loads and stores or with messages, and holding them back behind a fence.
#include "protocol/pieces.h"
#include "protocol/raw/send.h"

namespace weft::protocol::raw {

using transport::Header;

void Origin::fence() {
    owes_fence_ = std::exchange(has_packets_, false) || owes_fence_;
    barrier_ = sent_;
    get_barrier_ = latest_get_;
}

// A lack of room is the only refusal that keeps the link's other lanes from their turns.
Status Origin::admit(Lane& lane, bool is_mapped, bool fetches) {
    if (!takes_sends(lane)) [[unlikely]]
        return turn_away(lane);
    if (owes_fence_) [[unlikely]] {
        link_.hold(true);
        if (!link_.wire->send_short(fence_message, {0, link_.epoch}, nullptr, 0)) return refuse(lane);
        owes_fence_ = false;
        barrier_ = ++sent_;
    }
    if (is_mapped ? confirmed_ >= barrier_ : !fetches || fetches_.size() - answered_ < wire::most_results)
        [[likely]]
        return WEFT_OK;
    if (is_mapped && asked_ < barrier_) ask();
    return turn_away(lane);
}

template <class Mapped, class Emulated>
[[gnu::always_inline]] inline Status Origin::start(Lane& lane, const Order& order, std::size_t length,
                                                   bool fetches, Mapped mapped, Emulated emulated) {
    const memory::Key& key = *order.place.key;
    Status status = admit(lane, key.is_mapped(), fetches);
    if (status != WEFT_OK || length == 0) return status;
    if (key.is_mapped()) {
        status = mapped(key.pointer_to(order.place.address));
    } else {
        if (fetches) fetches_.make_room();
        link_.hold(order.may_wait);
        status = emulated(*link_.wire, Header{order.place.address, key.extent.number});
        if (status == WEFT_ERR_NO_RESOURCE) return refuse(lane);
        if (status == WEFT_OK || status == WEFT_IN_PROGRESS) sent_++;
    }
    lane.accesses++;
    return status;
}

Status Origin::put(Lane& lane, const Order& order, weft_pack_t pack, const void* state, std::size_t length) {
    if (order.place.key->is_pinned() && pack == nullptr) [[unlikely]] {
        if (const auto status = transfer_by_adapter(lane, order, {state, length}, false)) return *status;
    }
    const auto mapped = [&](std::byte* bytes) {
        std::span room(bytes, length);
        if (pack != nullptr) return pack_once(lane, pack, const_cast<void*>(state), room);
        memory::transfer_mapped(bytes, state, length);
        return WEFT_OK;
    };
    return start(lane, order, length, false, mapped, [&](transport::Lane& out, Header header) {
        if (pack == nullptr && length <= lane.interface.limits.most_short)
            return out.send_short(wire::rma_put, header, state, length) ? WEFT_OK : WEFT_ERR_NO_RESOURCE;
        std::span<std::byte> room = out.reserve(length);
        Status status = room.size() < length ? WEFT_ERR_NO_RESOURCE : WEFT_OK;
        if (room.empty()) return status;
        if (status == WEFT_OK && pack == nullptr) out.fill(room, static_cast<const std::byte*>(state));
        if (status == WEFT_OK && pack != nullptr)
            status = pack_once(lane, pack, const_cast<void*>(state), room);
        status == WEFT_OK ? out.commit(wire::rma_put, header, room.size()) : out.unreserve();
        return status;
    });
}

Status Origin::put_lent(Lane& lane, const Order& order, Payload payload) {
    const std::size_t length = payload.length();
    if (payload.is_contiguous() &&
        (length <= lane.interface.limits.most_short || order.place.key->is_mapped()))
        return put(lane, order, nullptr, payload.bytes(), length);
    const auto mapped = [&](std::byte* bytes) {
        payload.pack(0, {bytes, length});
        return WEFT_OK;
    };
    if (const auto status = transfer_by_adapter(lane, order, payload, false)) return *status;
    return start(lane, order, length, false, mapped, [&](transport::Lane& /*out*/, Header header) {
        return start_pieces(order, {payload, header, order.completion});
    });
}

Status Origin::start_pieces(const Order& order, Rest rest) {
    transport::Lane& out = *link_.wire;
    link_.make_room_for_loan();
    if (!send_pieces(rest)) return WEFT_ERR_NO_RESOURCE;
    const transport::Ticket written = order.may_wait ? 0 : out.flush();
    if (rest.offset < rest.payload.length()) {
        rest_ = rest;
        link_.mode = Link::Mode::unprepared;
        link_.interface.links.attend_to(link_);
    } else if (!rest.has_lent || written >= out.latest_ticket()) {
        return WEFT_OK;
    } else if (order.completion.callback != nullptr) {
        link_.await_loan(out.latest_ticket(), order.completion);
    }
    return WEFT_IN_PROGRESS;
}

// For one turn, and they wait for a flush. Returns whether the lane took any.
bool Origin::send_pieces(Rest& rest) {
    link_.hold(true);
    const std::size_t first = rest.offset;
    for (std::size_t taken = 1;
         taken != 0 && rest.offset < std::min(rest.payload.length(), first + bytes_per_turn);
         rest.offset += taken)
        taken = send_piece(rest);
    return rest.offset != first;
}

std::size_t Origin::send_piece(Rest& rest) {
    transport::Lane& out = *link_.wire;
    const transport::Profile& profile = link_.interface.device.profile;
    const Header header{rest.start.word + rest.offset, rest.start.extra};
    const std::size_t left = rest.payload.length() - rest.offset;
    const std::span<std::byte> run = rest.payload.run_at(rest.offset, std::min(left, profile.max_bulk));
    if (rest.adapter_key) {
        const transport::Remote remote{header.word, *rest.adapter_key};
        rest.has_lent = true;
        return rest.is_get ? out.get(run, remote) : out.put(run, remote);
    }
    if (link_.lends && run.size() > profile.max_short) {
        if (!out.lend(wire::rma_put_piece, header, {}, run)) return 0;
        rest.has_lent = true;
        return run.size();
    }
    const std::span<std::byte> room = out.reserve(std::min(piece_size(profile, rest.payload.length()), left));
    if (room.empty()) return 0;
    if (run.size() >= room.size())
        out.fill(room, run.data());
    else
        rest.payload.pack(rest.offset, room);
    out.commit(wire::rma_put, header, room.size());
    return room.size();
}

Status Origin::expect(const Order& order, const Payload& payload) {
    asked_ = sent_ + 1;
    fetches_.push({payload, order.completion, asked_, {WEFT_OK, order.place.address}});
    return WEFT_IN_PROGRESS;
}

Status Origin::get(Lane& lane, const Order& order, Payload payload) {
    if (order.place.key->is_pinned()) [[unlikely]] {
        if (const auto status = transfer_by_adapter(lane, order, payload, true)) return *status;
    }
    const wire::Get body{payload.length()};
    const auto mapped = [&](const std::byte* bytes) {
        if (payload.is_contiguous())
            memory::transfer_mapped(payload.bytes(), bytes, body.length);
        else if (!unpack(payload, 0, {bytes, body.length}))
            return report_failure({WEFT_ERR_DATATYPE, order.place.address});
        return WEFT_OK;
    };
    return start(lane, order, body.length, true, mapped, [&](transport::Lane& out, Header header) {
        if (!out.send_short(wire::rma_get, header, &body, sizeof body)) return WEFT_ERR_NO_RESOURCE;
        latest_get_ = sent_ + 1;
        return expect(order, payload);
    });
}

Status Origin::update(Lane& lane, const Order& order, const weft_atomic_t& atomic, void* result) {
    using Reply = wire::Update::Reply;
    if (order.place.key->is_pinned()) [[unlikely]] {
        if (const auto status = update_by_adapter(lane, order, atomic, result)) return *status;
    }
    const memory::Update operation = memory::Update::of(atomic.op, atomic.element);
    const bool fetches = result != nullptr;
    const auto mapped = [&](std::byte* element) {
        operation.apply(order.place.key->guard(), element, memory::operands_of(atomic), result, 1);
        return WEFT_OK;
    };
    return start(lane, order, operation.width(), fetches, mapped, [&](transport::Lane& out, Header header) {
        const wire::Update body{operation, fetches ? Reply::result : Reply::none, 0, 1, 0};
        if (wire::send_update(out, header, body, memory::operands_of(atomic)) == 0)
            return WEFT_ERR_NO_RESOURCE;
        return fetches ? expect(order, {result, operation.width()}) : WEFT_OK;
    });
}

void Origin::ask() {
    if (asked_ == sent_ || !link_.is_open) return;
    wanted_ = sent_;
    if (!rest_) advance();
    if (has_output()) link_.interface.links.watch(link_);
}

unsigned Origin::advance() {
    unsigned count = 0;
    if (rest_) {
        count += send_pieces(*rest_) ? 1 : 0;
        link_.wire->flush();
        if (rest_->offset < rest_->payload.length()) return count;
        // The program's fence may have come between the pieces.
        if (rest_->is_get) link_.wire->fence();
        link_.await_put(link_.wire->latest_ticket(), std::exchange(rest_, {})->completion);
    }
    if (asked_ >= wanted_) return count;
    link_.hold(false);
    if (!link_.wire->send_short(wire::rma_ask, {sent_, 0}, nullptr, 0)) return count;
    asked_ = sent_;
    return count + 1;
}

void Origin::end() noexcept {
    wanted_ = 0;
    if (rest_) link_.await_put(UINT64_MAX, std::exchange(rest_, {})->completion);
}

}  // namespace weft::protocol::raw
