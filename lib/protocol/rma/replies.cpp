// Working off a target's replies.
#include "protocol/pieces.h"
#include "protocol/rma/target.h"

namespace weft::protocol::rma {
namespace {

using transport::Lane;
using transport::Profile;

// If the socket is full, this much is copied at most.
constexpr std::size_t longest_loan = 512 * KiB;

}  // namespace

unsigned Target::reply(Lane& lane, const Profile& profile) {
    unsigned count = 0;
    for (std::size_t bytes = 0; !replies_.empty() && bytes < bytes_per_turn; count++) {
        Reply& front = replies_.front();
        const std::size_t before = front.sent;
        if (!send(lane, profile, front)) break;
        bytes += front.sent - before;
        if (front.sent >= front.length) replies_.pop();
    }
    if (spare_ && replies_.empty() && lane.flush() >= spare_ticket_) spare_.reset();
    return count;
}

bool Target::send(Lane& lane, const Profile& profile, Reply& reply) {
    std::size_t taken = 0;
    switch (reply.kind) {
    case Reply::Kind::ack: return lane.send_short(wire::rma_ack, {reply.word, 0}, nullptr, 0);
    case Reply::Kind::refusal:
        return lane.send_short(wire::rma_refused, {reply.word, reply.region}, nullptr, 0);
    case Reply::Kind::failure: return lane.send_short(wire::rma_failed, {}, nullptr, 0);
    case Reply::Kind::value:
        taken = lane.send_short(wire::rma_result, {}, &reply.word, reply.length) ? reply.length : 0;
        break;
    case Reply::Kind::values: taken = copy_piece(lane, profile, reply, reply.values.get(), nullptr); break;
    case Reply::Kind::memory: {
        const std::size_t left = reply.length - reply.sent;
        const bool lends =
            profile.has(transport::can::lend) && !profile.does_rdma() && left > profile.max_buffered;
        if (lends && !spare_) spare_.reset(new (std::nothrow) std::byte[longest_loan]);
        const std::byte* bytes = regions_.pin(reply.region, memory::may_get, reply.word, reply.length);
        if (bytes == nullptr) {
            reply = {Reply::Kind::failure};
            return send(lane, profile, reply);
        }
        memory::Gpu* gpu = regions_.gpu_at(bytes);
        taken = lends && spare_ && gpu == nullptr
                    ? lend_piece(lane, {bytes + reply.sent, std::min(left, longest_loan)})
                    : copy_piece(lane, profile, reply, bytes, gpu);
        regions_.unpin();
        if (reply.kind == Reply::Kind::failure) return send(lane, profile, reply);
    }
    }
    reply.sent += taken;
    return taken != 0;
}

// A GPU's copy that fails turns the reply into a failure.
std::size_t Target::copy_piece(Lane& lane, const Profile& profile, Reply& reply, const std::byte* bytes,
                               memory::Gpu* gpu) {
    const std::span<std::byte> room =
        lane.reserve(std::min(piece_size(profile, reply.length), reply.length - reply.sent));
    if (room.empty()) return 0;
    if (gpu == nullptr) {
        lane.fill(room, bytes + reply.sent);
    } else if (!gpu->copy(room.data(), bytes + reply.sent, room.size())) {
        lane.unreserve();
        reply = {Reply::Kind::failure};
        return 0;
    }
    lane.commit(wire::rma_result, {}, room.size());
    return room.size();
}

// The region may be destroyed as soon as this returns, so the loan cannot stay.
std::size_t Target::lend_piece(Lane& lane, transport::Bytes bytes) {
    if (lane.flush() < spare_ticket_ || !lane.lend(wire::rma_result, {}, {}, bytes)) return 0;
    if (lane.flush() < lane.latest_ticket()) {
        lane.move_loan(spare_.get());
        spare_ticket_ = lane.latest_ticket();
    }
    return bytes.size();
}

}  // namespace weft::protocol::rma
