// One step of the access at the front of an origin's queue: loads and stores, or messages.
#include "protocol/pieces.h"
#include "protocol/rma/origin.h"
#include "protocol/worker.h"

namespace weft::protocol::rma {
namespace {

using Kind = Access::Kind;

transport::Header next_header(const Access& access) {
    return {access.place.address + access.offset, access.place.key->extent.number};
}

// Returns false if the put has no signal, or has failed.
bool turn_to_signal(Request& request) {
    Access& access = request.access;
    if (access.signal.key == nullptr || request.result != WEFT_OK) return false;
    std::swap(access.place, access.signal);
    access.kind = Kind::update;
    access.is_signal = access.has_begun = true;
    access.offset = 0;
    access.length = access.update().width();
    return true;
}

}  // namespace

Origin::Step Origin::step(Request& request) {
    const Access& access = request.access;
    if (access.kind == Kind::flush) return ask() && settle_adapter() ? Step::finished : Step::blocked;
    if (access.kind == Kind::fence) {
        fence_mapped();
        raise_barrier();
        return Step::finished;
    }
    if (confirmed_ < barrier_ && (barrier_holds_all_ || access.is_mapped())) return await_barrier();
    if (access.is_mapped() && access_mapped(request) == Step::finished) return Step::finished;
    if (!peer_.is_connected()) return Step::blocked;
    if (access.place.key->is_pinned()) {
        if (const std::optional<Step> outcome = access_by_adapter(request))
            return *outcome == Step::finished ? send_signal(request) : *outcome;
    }
    if (access.kind == Kind::put) return put(request);
    return access.kind == Kind::get ? get(request) : update(request);
}

Origin::Step Origin::await_barrier() {
    if (asked_ < barrier_) ask();
    return Step::blocked;
}

// Once the lane has taken all of an access. One without a signal has then finished.
Origin::Step Origin::send_signal(Request& request) {
    return !turn_to_signal(request) || update(request) == Step::finished ? Step::finished : Step::advanced;
}

// It has finished unless an emulated signal is left.
Origin::Step Origin::access_mapped(Request& request) {
    Access& access = request.access;
    if (access.place.key->is_stale()) {
        request.result = WEFT_ERR_ACCESS;
        request.cause = unknown_cause;
        return Step::finished;
    }
    Payload& payload = request.payload;
    std::byte* bytes = access.place.key->pointer_to(access.place.address);
    if (access.kind == Kind::update) {
        access.update().apply(
            access.place.key->guard(), bytes,
            access.operands != nullptr ? access.operands : memory::operands_of(access.atomic),
            access.fetches ? payload.bytes() : nullptr, access.length / access.update().width());
        return Step::finished;
    }
    const bool puts = access.kind == Kind::put;
    if (payload.is_contiguous())
        memory::transfer_mapped(puts ? bytes : payload.bytes(), puts ? payload.bytes() : bytes,
                                access.length);
    else if (puts ? !payload.pack_whole({bytes, access.length}) : !payload.unpack(0, bytes, access.length))
        request.result = WEFT_ERR_DATATYPE;
    if (!turn_to_signal(request)) return Step::finished;
    return access.is_mapped() ? access_mapped(request) : Step::advanced;
}

Origin::Step Origin::put(Request& request) {
    Access& access = request.access;
    const std::size_t start = access.offset;
    while (access.offset < access.length && request.result == WEFT_OK &&
           access.offset - start < bytes_per_turn) {
        const std::size_t taken = put_piece(request);
        if (taken == 0) break;
        access.offset += taken;
        access.has_begun = true;
    }
    if (access.offset < access.length && request.result == WEFT_OK)
        return access.offset != start ? Step::advanced : Step::blocked;
    return send_signal(request);
}

// Returns how many bytes the lane has taken.
std::size_t Origin::put_piece(Request& request) {
    Access& access = request.access;
    Payload& payload = request.payload;
    transport::Lane& lane = *peer_.lane;
    const transport::Profile& profile = *peer_.profile;
    const std::size_t left = access.length - access.offset;
    if (peer_.lends && access.length > profile.max_buffered && !payload.is_opaque()) {
        const transport::Bytes run = payload.run_at(access.offset, std::min(left, profile.max_bulk));
        if (run.size() > profile.max_short) {
            if (!lane.lend(wire::rma_put_piece, next_header(access), {}, run)) return 0;
            note_sent(false);
            access.has_lent = true;
            return run.size();
        }
    }
    const std::span<std::byte> room = lane.reserve(std::min(piece_size(profile, access.length), left));
    if (room.empty()) return 0;
    const std::size_t packed = pack_piece(lane, payload, access.offset, room);
    if (packed == 0) {
        lane.unreserve();
        request.result = WEFT_ERR_DATATYPE;
        return 0;
    }
    const bool asking = packed == access.length && access.signal.key == nullptr && should_ask();
    lane.commit(asking ? wire::rma_put_asking : wire::rma_put, next_header(access), packed);
    note_sent(asking);
    return packed;
}

void Origin::expect(Request& request, std::size_t end) {
    note_sent(false);
    asked_ = sent_;
    expected_.push({&request, sent_, end});
    request.access.unanswered++;
}

Origin::Step Origin::get(Request& request) {
    Access& access = request.access;
    if (!may_expect() || !peer_.send(wire::rma_get, next_header(access), wire::Get{access.length}))
        return Step::blocked;
    expect(request, access.length);
    access.has_begun = true;
    gets_++;
    if (request.payload.is_opaque()) opaque_gets_++;
    return Step::finished;
}

// A step sends one message if it fetches, since each needs room among the expected ones.
Origin::Step Origin::update(Request& request) {
    using Reply = wire::Update::Reply;
    Access& access = request.access;
    const memory::Update operation = access.update();
    const std::size_t width = operation.width();
    const std::size_t longest =
        std::min(wire::longest_update, peer_.profile->max_buffered - sizeof(wire::Update));
    const std::size_t start = access.offset;
    do {
        const std::size_t size = std::min(access.length - access.offset, longest);
        const bool asking = !access.fetches && size == access.length && !access.is_signal && should_ask();
        const wire::Update body{operation,
                                access.fetches ? Reply::result : (asking ? Reply::ack : Reply::none),
                                static_cast<std::uint8_t>(access.is_signal),
                                static_cast<std::uint32_t>(size >> std::countr_zero(width)),
                                access.is_signal ? access.signal.key->extent.number : 0};
        const std::byte* operands =
            access.operands != nullptr ? access.operands + access.offset : memory::operands_of(access.atomic);
        const std::size_t count = !access.fetches || may_expect()
                                      ? wire::send_update(*peer_.lane, next_header(access), body, operands)
                                      : 0;
        if (count == 0) break;
        access.offset += count * width;
        access.has_begun = true;
        access.fetches ? expect(request, access.offset) : note_sent(asking);
    } while (access.offset < access.length && !access.fetches && access.offset - start < bytes_per_turn);
    if (access.offset == access.length) return Step::finished;
    return access.offset != start ? Step::advanced : Step::blocked;
}

}  // namespace weft::protocol::rma
