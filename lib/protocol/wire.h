// The protocols' messages. Each is a transport header, whose meaning is given below, and a payload.
//
//   Eager                          Rendezvous
//
//                                  block ------------------->   the allocated memory that the message lies in
//                                  gpu_handle -------------->   the same for GPU memory
//                                  offer ------------------->   the keys with which RDMA can read the message
//   eager ------------------->     announce ---------------->   a receive matches it, sooner or later
//                                  <------------------- share   both: each side copies the chunks it claims
//   eager_start ------------->     pushed ------------------>
//   eager_more, ... --------->     <------------------ answer   the receiver is done with the sender's buffer
//                                  written ----------------->   sender: it has put what it could
//                                  data, ... --------------->   staged: whatever the answer asked for
//                                  stripe, ... ------------->   the same without a copy, on any of the lanes
//
//   <----------------- advice      revoke ------------------>   weft_request_cancel
//   disconnect -------------->     <----------------- dropped   in place of an answer
//
//   Streams                        Active messages open with am_whole, am_start or am_announce, and go on as
//                                  tagged ones do.
//   stream_select ----------->
//   stream_bytes, ... ------->
//   stream_ask -------------->
//   <----------- stream_grant
#pragma once

#include <cstring>

#include "transport/interface.h"

namespace weft::protocol {

// An index and a generation, so that a late message for a finished request finds nothing.
using RequestId = std::uint64_t;
inline std::uint32_t index_of(RequestId id) { return static_cast<std::uint32_t>(id); }

// Which of a worker's endpoints a message is meant for: a wireup::ConnectionId, or the program's own number.
using Channel = std::uint64_t;

enum class Service : std::uint8_t { tag, am, stream };

namespace wire {

enum Id : transport::MessageId {
    eager,        // header: tag and source; payload: the message
    eager_start,  // header: tag and source; payload: EagerStart
    eager_more,   // header.extra: Fragment; payload: the next bytes. No other envelope comes in between.
    announce,     // header: tag and source; payload: Announce, then the message itself if it is short
    block,        // payload: a memory::PlacedBlock, ahead of announcements of addresses in it
    share,        // header.word: the send; payload: Share
    pushed,       // header.word: the receive; payload: Pushed
    answer,       // header.word: the send; header.extra: 1 if stripes may come in any order; payload: Answer
                  // and perhaps a Destination, and the memory::AdapterKeys for that
    written,      // header.word: the receive; payload: Written
    data,         // header.word: the receive; header.extra: Fragment; payload: the next bytes
    revoke,       // header: tag and source; payload: Revoke
    dropped,      // header.word: the send; header.extra: its status, negated
    advice,       // header.word: Advice::throttle; header.extra: Advice::eager_sizes
    stripe,       // header.word: the offset; header.extra: the receive's index; payload: the bytes there
    disconnect,   // header.word: the receiver's end of the connection that its sender has closed

    am_whole,     // header: Channel and Label; payload: the user's header, padded, and the message
    am_start,     // header: Channel and Label; payload: EagerStart and the user's header
    am_more,      // as eager_more
    am_announce,  // header: Channel and Label; payload: Announce and the user's header

    stream_select,  // header.word: the Channel that the next two are about, which is 0 at first
    stream_bytes,   // header.extra: Fragment; payload: the next bytes
    stream_ask,
    stream_grant,  // header.word: the Channel; header.extra: how many more bytes it may send

    rma_put,         // payload: the bytes. rma/wire.h draws these.
    rma_put_piece,   // the same, but divisible
    rma_put_asking,  // the same as rma_put, and an rma_ask with no token
    rma_get,         // payload: Get
    rma_update,      // payload: Update and its operands
    rma_ask,         // header.word: a token
    rma_ack,         // header.word: that token
    rma_result,      // payload: the next bytes for the oldest access that awaits some
    rma_failed,      // in place of the rest of those
    rma_refused,     // header: that of the access

    offer,       // header.word: the send that is announced next; payload: memory::AdapterKeys
    gpu_handle,  // header.word: a slot; payload: GpuHandle
};

// A service's messages, as far as it has them.
struct Ids {
    Id whole;
    Id start = whole;
    Id more = whole;
    Id announce = whole;
};

constexpr Ids ids_of(Service service) {
    switch (service) {
    case Service::tag: return {eager, eager_start, eager_more, announce};
    case Service::am: return {am_whole, am_start, am_more, am_announce};
    default: return {stream_bytes};
    }
}

// An active message's id and the length of the user's header.
struct Label {
    // On an announcement: it stands in for an eager message, so the handler gets it with its data.
    static constexpr std::uint32_t whole_bit = 1U << 31;

    std::uint32_t bits;

    static constexpr Label of(std::uint16_t id, std::size_t header_length) {
        return {id | static_cast<std::uint32_t>(header_length) << 16};
    }
    std::uint16_t id() const { return static_cast<std::uint16_t>(bits); }
    std::size_t header_length() const { return (bits & ~whole_bit) >> 16; }
    bool is_whole() const { return (bits & whole_bit) != 0; }
};

// Of a user's header. With an Announce it fits the least room that any lane gives.
constexpr std::size_t most_prefix = 1 * KiB;

// What a receiver allocates for an eager message on its sender's word alone. A longer tagged one gets more as
// it arrives.
constexpr std::size_t most_on_trust = 16 * MiB;

// A longer eager active message is announced, so that a receiver without the memory can tell its sender.
constexpr std::size_t longest_am_start = most_on_trust;

constexpr std::size_t padded(std::size_t prefix_size) { return round_up(prefix_size, sizeof(std::uint64_t)); }

inline void write_prefix(std::byte* to, transport::Bytes prefix) {
    if (prefix.empty()) return;
    std::memset(to + padded(prefix.size()) - sizeof(std::uint64_t), 0, sizeof(std::uint64_t));
    copy_bytes(to, prefix.data(), prefix.size());
}

enum Fragment : std::uint32_t { good, pack_failed };

struct EagerStart {
    std::uint64_t length;
};
static_assert(sizeof(EagerStart) == 8);

struct Announce {
    // As the address: there is none to read from, but the sender can write the message.
    static constexpr std::uint64_t scattered = 1;

    // A bit of the address: the CPU cannot read the message, and the rest is 0 unless a GPU or an adapter
    // may.
    static constexpr std::uint64_t on_gpu = std::uint64_t{1} << 63;

    RequestId send;
    std::uint64_t length;
    std::uint64_t address;  // 0 unless the message may be copied directly
};
static_assert(sizeof(Announce) == 24);

// An allocation of the sender's. With a size of 0, it clears its slot.
struct GpuHandle {
    static constexpr std::size_t slots = 256;

    std::uint64_t address;
    std::uint64_t size;
    std::uint64_t context;  // memory::Gpus::token
    std::array<std::byte, 64> bytes;
};
static_assert(sizeof(GpuHandle) == 88);

struct Share {
    RequestId receive;
    std::uint64_t address;
    std::uint64_t length;
    std::uint64_t round;  // of the receiver's shared word
};
static_assert(sizeof(Share) == 32);

struct Pushed {
    std::uint64_t length;
};
static_assert(sizeof(Pushed) == 8);

// The sender stages the bytes of this range that it has not pushed.
struct Answer {
    RequestId receive;
    std::uint64_t begin;
    std::uint64_t end;
};
static_assert(sizeof(Answer) == 24);

// The receive's buffer. With an address, the sender first writes as much of the answer's range as it can.
struct Destination {
    std::uint64_t address;  // of the bytes, or of a vector's entries
    std::uint64_t entries;  // 0 unless it is a vector
    std::uint64_t start;    // the first entry's offset in the message
    std::uint64_t pitch;    // 0, or no stripe should cross a multiple of it

    std::size_t longest_stripe_at(std::size_t offset) const {
        return pitch != 0 ? pitch - offset % pitch : SIZE_MAX;
    }
};
static_assert(sizeof(Destination) == 32);

// The sender stages the rest.
struct Written {
    std::uint64_t end;
};
static_assert(sizeof(Written) == 8);

struct Revoke {
    RequestId send;
};
static_assert(sizeof(Revoke) == 8);

[[noreturn, gnu::cold]] inline void reject() {
    throw Error(WEFT_ERR_PROTOCOL, "it sent a message that breaks the protocol");
}

inline void require(bool holds) {
    if (!holds) [[unlikely]]
        reject();
}

// A copy, since the peer could change shared memory between a check and a use.
template <class Body>
Body read(const std::byte* payload, std::size_t size) {
    require(size >= sizeof(Body));
    Body body{};
    std::memcpy(&body, payload, sizeof body);
    return body;
}

}  // namespace wire
}  // namespace weft::protocol
