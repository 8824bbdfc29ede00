// Emulated accesses, at both levels. The target carries them out in the order sent, and replies in that
// order, so a reply needs no id and confirms all that came before its access.
//
//   rma_put ----------------->     rma_get ----------------->     rma_ask ----------------->
//   rma_put_piece, ... ------>     rma_update, fetching ---->     rma_put_asking ---------->
//   rma_update -------------->     <-------- rma_result, ...      rma_update, asking ------>
//                                  <------------- rma_failed      <---------------- rma_ack
//
//   <------------ rma_refused      among the replies, for a failed access that fetches nothing
//
// An access has its address in header.word, and its region's number in header.extra. wire.h lists the ids.
#pragma once

#include "memory/atomics.h"
#include "memory/region.h"
#include "protocol/wire.h"

namespace weft::protocol::wire {

// That an origin may be waiting for, which bounds what a target has to queue.
constexpr std::size_t most_results = 256;

// In an rma_ack that answers an access, and not an rma_ask.
constexpr std::uint64_t no_token = 0;

struct Get {
    std::uint64_t length;
};
static_assert(sizeof(Get) == 8);

// Its operands follow.
struct Update {
    enum class Reply : std::uint8_t { none, ack, result };

    memory::Update update;
    Reply reply;
    std::uint8_t is_signal;
    std::uint32_t count;
    memory::RegionNumber guard;  // of a signal's put, which may have been refused if that region is gone
};
static_assert(sizeof(Update) == 12);

// Of one message's elements, in bytes.
constexpr std::size_t longest_update = 16 * KiB - 64;

// Sends an update. Returns how many of its elements the lane has taken.
[[gnu::always_inline]] inline std::size_t send_update(transport::Lane& lane, transport::Header where,
                                                      Update body, const std::byte* operands) {
    const std::span<std::byte> room = lane.reserve(sizeof body + body.update.operand_size(body.count));
    if (room.empty()) return 0;
    if (room.size() < sizeof body + body.update.operand_size(body.count)) [[unlikely]]
        body.count = (room.size() - sizeof body) / body.update.width();
    const std::size_t size = body.update.operand_size(body.count);
    std::memcpy(room.data(), &body, sizeof body);
    copy_bytes(room.data() + sizeof body, operands, size);
    lane.commit(rma_update, where, sizeof body + size);
    return body.count;
}

}  // namespace weft::protocol::wire
