// What RDMA lanes send. Both kinds begin, are watched and end by datagrams.
//
//   hello, with the token ------------------------>    repeated until it is answered
//   <---------------------------------------- busy    from the helper thread, or while an earlier lane ends
//   <------------- hello, with the caller's session    the callee has joined the caller's queue pair
//   hello, with the callee's session ------------->    each side is ready once it has seen its own session
//
//   hello, asking -------------------------------->    keepalive on ud; rc writes no bytes instead
//   goodbye or reset ----------------------------->    a reset also answers a session that is unknown
//
// A hello says all that its sender knows, so it may be lost, repeated, or cross the other side's.
#pragma once

#include "transport/interface.h"
#include "transport/verbs/queue_pair.h"

namespace weft::transport::verbs {

constexpr std::size_t max_short = 200;
constexpr std::size_t max_buffered = 8 * KiB;

// Names one end of a lane. An interface counts them up from a random value.
using Session = std::uint64_t;

struct Datagram {
    enum Kind : std::uint8_t {
        hello,  // a Card follows
        busy,
        refusal,  // the reason follows, in words
        reset,
        goodbye,
        ack,  // these four: ud alone
        gap,  // an ack that asks for all after it again
        piece,
        last_piece,
    };
    static constexpr std::uint8_t asking = 0x80;  // for an answer

    Kind kind() const { return static_cast<Kind>(bits & ~asking); }
    bool is_asking() const { return (bits & asking) != 0; }

    Session session;         // the receiver's; 0 while its sender does not know that
    std::uint32_t sequence;  // of a piece; in any other datagram, of the next piece
    std::uint32_t received;
    std::uint64_t word;  // a message's header and id stand in its last piece
    std::uint32_t extra;
    std::uint16_t consumed;
    MessageId id;
    std::uint8_t bits;
};
static_assert(sizeof(Datagram) == 32);

struct Card {
    Token token;  // the receiver's, while its session is unknown
    std::uint64_t worker;
    Session session;
    Location location;
    std::uint32_t path;
    QueueEnd queue;        // these two: rc alone
    std::uint32_t credit;  // the messages that may be sent at once
};
static_assert(sizeof(Card) == 88);

constexpr std::size_t longest_refusal = 160;

// In front of each payload on rc.
struct Frame {
    // These are about the lane, and take no credit.
    enum Notice : MessageId {
        credit = message_ids,
        ring_offered,  // word and extra: its address and key
        ring_recalled,
        ring_returned,  // word: the messages sent so far
    };
    static constexpr std::uint8_t starved = 0x80;  // it has used the sender's last credit

    MessageId id() const { return bits & ~starved; }

    std::uint64_t word;
    std::uint32_t extra;
    std::uint16_t limit;  // the receiver may send the messages below this number
    std::uint8_t sequence;
    std::uint8_t bits;
};
static_assert(sizeof(Frame) == 16);

}  // namespace weft::transport::verbs
