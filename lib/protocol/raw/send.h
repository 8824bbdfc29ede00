// The ways to send a packet. All run inside the gate, on checked arguments.
#pragma once

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {

struct Envelope {
    std::uint64_t header;
    std::uint32_t id;
    bool may_wait;  // WEFT_SEND_MORE
};

inline bool takes_sends(const Lane& lane) {
    return !lane.is_barred && lane.link->is_open && !lane.link->origin.holds_all();
}

// The lane's error, or else WEFT_ERR_NO_RESOURCE.
Status turn_away(Lane& lane);

// Says why the lane takes nothing, or sets the link's mode.
Status prepare_slowly(Lane& lane, bool may_wait);

[[gnu::cold]] void trace_sent(Lane& lane, Envelope envelope, const void* data, std::size_t length);

inline bool is_prepared(const Lane& lane, Envelope envelope) {
    return !lane.is_barred && lane.link->mode == Link::mode_for(envelope.may_wait);
}

[[gnu::always_inline]] inline Status prepare(Lane& lane, Envelope envelope) {
    if (is_prepared(lane, envelope)) [[likely]]
        return WEFT_OK;
    return prepare_slowly(lane, envelope.may_wait);
}

inline transport::Header header_of(const Link& link, Envelope envelope) {
    return {envelope.header, link.epoch | envelope.id};
}

inline Status refuse(Lane& lane) {
    lane.link->was_refused = true;
    lane.sent.retries++;
    return WEFT_ERR_NO_RESOURCE;
}

// On a lane that is prepared. Traces nothing.
[[gnu::always_inline]] inline Status put_short(Lane& lane, Envelope envelope, const void* payload,
                                               std::size_t length, Tally& tally) {
    if (!lane.link->wire->send_short(packet_message, header_of(*lane.link, envelope), payload, length))
        [[unlikely]]
        return refuse(lane);
    tally.count(length);
    return WEFT_OK;
}

[[gnu::always_inline]] inline Status send_short(Lane& lane, Envelope envelope, const void* payload,
                                                std::size_t length, Tally& tally) {
    Status status = prepare(lane, envelope);
    if (status == WEFT_OK) status = put_short(lane, envelope, payload, length, tally);
    if (status == WEFT_OK && lane.interface.tracer.is_on()) [[unlikely]]
        trace_sent(lane, envelope, payload, length);
    return status;
}

// Shortens the room to what was packed.
inline Status pack_once(Lane& lane, weft_pack_t pack, void* state, std::span<std::byte>& room) {
    const Access::Calling calling(lane.interface.access, Access::Calling::sealed);
    std::size_t packed = room.size();
    if (pack(state, 0, room.data(), &packed) != WEFT_OK || packed > room.size()) {
        return report(WEFT_ERR_DATATYPE,
                      "the pack callback failed, so nothing was sent; it must return WEFT_OK, and pack no "
                      "more than *length bytes");
    }
    room = room.first(packed);
    return WEFT_OK;
}

Status send_vector(Lane& lane, Envelope envelope, std::span<const weft_iov_t> vector, std::size_t length);
Status send_copied(Lane& lane, Envelope envelope, const void* payload, std::size_t length);
Status send_packed(Lane& lane, Envelope envelope, weft_pack_t pack, void* state, std::size_t length);
Status send_lent(Lane& lane, Envelope envelope, transport::Bytes prefix, transport::Bytes payload,
                 Completion completion);

}  // namespace weft::protocol::raw
