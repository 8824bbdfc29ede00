// The protocols' messages. Each is a transport header, whose meaning is given below, and a payload.
//
//   Eager                          Rendezvous
//
//   eager ------------------->     announce ---------------->   a receive matches it, sooner or later
//                                  <------------------- share   both: each side copies the chunks it claims
//   eager_start ------------->     pushed ------------------>
//   eager_more, ... --------->     <------------------ answer   the receiver is done with the sender's buffer
//                                  data, ... --------------->   staged: whatever the answer asked for
//                                  stripe, ... ------------->   the same without a copy, on any of the lanes
//
//   <----------------- advice      revoke ------------------>   weft_request_cancel
//   disconnect -------------->     <----------------- revoked   only if no receive had matched
#pragma once

#include <cstring>

#include "transport/interface.h"

namespace weft::protocol {

// An index and a generation, so that a late message for a finished request finds nothing.
using RequestId = std::uint64_t;
inline std::uint32_t index_of(RequestId id) { return static_cast<std::uint32_t>(id); }

namespace wire {

enum Id : transport::MessageId {
    eager,        // header: tag and source; payload: the message
    eager_start,  // header: tag and source; payload: EagerStart
    eager_more,   // header.extra: Fragment; payload: the next bytes. No other envelope comes in between.
    announce,     // header: tag and source; payload: Announce, then the message itself if it is short
    share,        // header.word: the send; payload: Share
    pushed,       // header.word: the receive; payload: Pushed
    answer,       // header.word: the send; header.extra: 1 if stripes may come in any order; payload: Answer
    data,         // header.word: the receive; header.extra: Fragment; payload: the next bytes
    revoke,       // header: tag and source; payload: Revoke
    revoked,      // header.word: the send
    advice,       // header.word: Advice::throttle; header.extra: Advice::eager_sizes
    stripe,       // header.word: the offset; header.extra: the receive's index; payload: the bytes there
    disconnect,   // header.word: the receiver's end of the connection that its sender has closed
};

enum Fragment : std::uint32_t { good, pack_failed };

struct EagerStart {
    std::uint64_t length;
};
static_assert(sizeof(EagerStart) == 8);

struct Announce {
    RequestId send;
    std::uint64_t length;
    std::uint64_t address;  // 0 unless the receiver may copy from it
};
static_assert(sizeof(Announce) == 24);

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
