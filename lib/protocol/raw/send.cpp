// Sending packets through reserved room, and from the caller's memory.
#include "protocol/raw/send.h"

namespace weft::protocol::raw {
namespace {

using Room = std::span<std::byte>;
using transport::Bytes;

// `write` fills the room, and may shorten it. A packet is never split, so less room is as good as none.
template <class Write>
[[gnu::always_inline]] inline Status send_in_room(Lane& lane, Envelope envelope, std::size_t length,
                                                  Tally& tally, Write write) {
    if (const Status status = prepare(lane, envelope); status != WEFT_OK) return status;
    transport::Lane& wire = *lane.link->wire;
    const std::size_t wanted = std::max<std::size_t>(length, 1);
    Room room = wire.reserve(wanted);
    if (room.size() < wanted) [[unlikely]] {
        if (!room.empty()) wire.unreserve();
        return refuse(lane);
    }
    room = room.first(length);
    if (const Status status = write(wire, room); status != WEFT_OK) [[unlikely]] {
        wire.unreserve();
        return status;
    }
    if (lane.interface.tracer.is_on()) [[unlikely]]
        trace_sent(lane, envelope, room.data(), room.size());
    wire.commit(packet_message, header_of(*lane.link, envelope), room.size());
    tally.count(room.size());
    return WEFT_OK;
}

Status send_joined(Lane& lane, Envelope envelope, Bytes prefix, Bytes payload, Tally& tally) {
    return send_in_room(lane, envelope, prefix.size() + payload.size(), tally,
                        [&](transport::Lane& wire, Room room) {
                            copy_bytes(room.data(), prefix.data(), prefix.size());
                            if (!payload.empty()) wire.fill(room.subspan(prefix.size()), payload.data());
                            return WEFT_OK;
                        });
}

}  // namespace

Status turn_away(Lane& lane) {
    if (lane.is_closed) return report(WEFT_ERR_CANCELED, "the lane has been closed; send on another");
    if (lane.link->has_failed()) return lane.link->report_end();
    lane.sent.retries++;
    return WEFT_ERR_NO_RESOURCE;
}

[[gnu::noinline]] Status prepare_slowly(Lane& lane, bool may_wait) {
    if (!takes_sends(lane)) return turn_away(lane);
    Link& link = *lane.link;
    link.origin.note_packet();
    link.mode = Link::mode_for(may_wait);
    link.wire->hold(may_wait);
    return WEFT_OK;
}

void trace_sent(Lane& lane, Envelope envelope, const void* data, std::size_t length) {
    lane.interface.tracer.show(WEFT_SENT, {sizeof(weft_packet_t), envelope.id, 0, envelope.header,
                                           const_cast<void*>(data), length, lane.handle()});
}

Status send_vector(Lane& lane, Envelope envelope, std::span<const weft_iov_t> vector, std::size_t length) {
    return send_in_room(lane, envelope, length, lane.sent.sent_short,
                        [&](transport::Lane& /*wire*/, Room room) {
                            std::byte* to = room.data();
                            for (const weft_iov_t& entry : vector) {
                                copy_bytes(to, entry.base, entry.length);
                                to += entry.length;
                            }
                            return WEFT_OK;
                        });
}

Status send_copied(Lane& lane, Envelope envelope, const void* payload, std::size_t length) {
    Tally& tally = lane.sent.sent_buffered;
    if (length <= lane.interface.limits.most_short) return send_short(lane, envelope, payload, length, tally);
    return send_in_room(lane, envelope, length, tally, [&](transport::Lane& wire, Room room) {
        wire.fill(room, static_cast<const std::byte*>(payload));
        return WEFT_OK;
    });
}

Status send_packed(Lane& lane, Envelope envelope, weft_pack_t pack, void* state, std::size_t length) {
    return send_in_room(
        lane, envelope, length, lane.sent.sent_buffered,
        [&](transport::Lane& /*wire*/, Room& room) { return pack_once(lane, pack, state, room); });
}

Status send_lent(Lane& lane, Envelope envelope, Bytes prefix, Bytes payload, Completion completion) {
    Tally& tally = lane.sent.sent_zero_copy;
    if (!lane.link->lends) return send_joined(lane, envelope, prefix, payload, tally);
    if (const Status status = prepare(lane, envelope); status != WEFT_OK) return status;
    Link& link = *lane.link;
    link.make_room_for_loan();
    // A tracer sees a packet in one piece, as its handler will.
    std::vector<std::byte> joined;
    if (lane.interface.tracer.is_on()) [[unlikely]] {
        joined.assign(prefix.begin(), prefix.end());
        joined.insert(joined.end(), payload.begin(), payload.end());
    }
    if (!link.wire->lend(packet_message, header_of(link, envelope), prefix, payload)) return refuse(lane);
    tally.count(prefix.size() + payload.size());
    if (lane.interface.tracer.is_on()) [[unlikely]]
        trace_sent(lane, envelope, joined.data(), joined.size());
    const transport::Ticket ticket = link.wire->latest_ticket();
    if (!envelope.may_wait && link.wire->flush() >= ticket) return WEFT_OK;
    if (completion.callback != nullptr) link.await_loan(ticket, completion);
    return WEFT_IN_PROGRESS;
}

}  // namespace weft::protocol::raw
