// An operation in progress. It stands in at most one queue at a time, and may live in the caller's memory.
#pragma once

#include "base/list.h"
#include "protocol/causes.h"
#include "protocol/payload.h"
#include "protocol/rma/access.h"
#include "protocol/wire.h"

namespace weft::protocol {

class Endpoint;
class Peer;
class Worker;

// The comments name the queue that holds a request in that stage.
enum class Stage : std::uint8_t {
    // A send
    queued,       // Peer::envelopes, or Stream::suspended; the receiver knows nothing of it
    fragmenting,  // the same, ahead of those that must follow it
    announced,    // none
    revoking,     // Peer::envelopes
    pushing,      // Peer::pushes
    staging,      // Peer::staged
    putting,      // none; Peer::rdma points at it
    lent,         // Peer::lent
    marking,      // Peer::envelopes; it stands for a fence or a flush, and sends nothing

    // A receive
    posted,       // the worker's posted receives
    posted_from,  // the same, and it names an endpoint
    assembling,   // none; Peer::assembly points at it
    matched,      // Peer::pulls
    pulling,      // Peer::pulls, at the front
    getting,      // none; Peer::rdma or Peer::gpu points at it
    answering,    // Peer::pulls, at the front
    awaiting,     // none; it has answered
    reading,      // Stream::receives

    // An access, a fence or a flush
    accessing,  // an Origin's queue, or its flushes
    fetching,   // none; it waits for results, or a worker's flush for its parts

    // Others
    telling,   // Peer::envelopes; a notice, which is a header alone
    closing,   // waits for its endpoint's sends
    flushing,  // Peer::closers
    watching,  // an endpoint's error callback
    finished,  // the worker's callbacks, if it has one that has not run
};

// The protocol that the program insists on.
enum class Demand : std::uint8_t { none, eager, rendezvous };

// All of a message but its payload.
struct Envelope {
    Service service = Service::tag;
    Demand demand = Demand::none;
    transport::Header header{};
    transport::Bytes prefix{};  // an active message's own header
};

// Where PostedReceives keeps a receive.
enum class PostedIn : std::uint8_t { recent, table, other_masks };

// A message of several steps. Each field is set by the stage that first needs it.
struct Transfer {
    RequestId id;
    RequestId remote_id;
    std::uint64_t remote_address;
    std::size_t length;       // the bytes that have to move
    std::size_t offset;       // the next one to pull, to stage or to unpack
    std::size_t end;          // where the sender's pushes begin
    std::size_t unsettled;    // a send: pushed but not reported; a receive: not yet in its buffer
    std::uint64_t round;      // of the shared word
    Clock::time_point start;  // 0 unless the transfer is timed
    CopyMethod method;
    bool in_any_order;              // the receiver can take its bytes so
    wire::Destination destination;  // of a send
};

// The first two cache lines hold all that a short receive touches.
struct Request : ListNode {
    Request() : transfer() {}  // only for the pool

    Worker* worker;
    std::atomic<Status> outcome;  // WEFT_IN_PROGRESS until the caller may reuse its buffer
    Stage stage;
    bool pooled;    // the memory is weft's
    bool detached;  // nobody will free it
    PostedIn posted_in;
    weft_callback_t callback;
    void* user_data;
    Payload payload;
    weft_tag_filter_t filter;  // a send keeps its header in the tag and the source
    union {
        weft_tag_info_t* info;
        std::size_t* received;  // from a stream
    };
    std::uint64_t sequence;
    Status result;
    Service service;
    Demand demand;
    wire::Id notice;
    bool waits_for_all;

    Endpoint* endpoint;
    Peer* peer;
    union {
        transport::Ticket ticket;  // while lent
        Request* next_taken;       // in PostedReceives::take_all_from
    };
    Cause cause;  // of a result that blames the peer
    union {
        Transfer transfer;
        rma::Access access;
    };
    transport::Bytes prefix;
    std::byte* own_prefix;  // a copy from the worker's buffers, if the send had to wait

    transport::Header header() const { return {filter.tag, filter.source}; }
    Envelope envelope() const { return {service, demand, header(), prefix}; }

    void set_envelope(const Envelope& given) {
        service = given.service;
        demand = given.demand;
        filter.tag = given.header.word;
        filter.source = given.header.extra;
        prefix = given.prefix;
        own_prefix = nullptr;
    }

    void set_notice(wire::Id message, transport::Header content) {
        notice = message;
        set_envelope({.header = content});
    }

    // Into a receive's payload. After a failure the rest is dropped.
    [[gnu::always_inline]] void unpack(std::size_t offset, const std::byte* from, std::size_t size) {
        if (result != WEFT_ERR_DATATYPE && !payload.unpack(offset, from, size)) result = WEFT_ERR_DATATYPE;
    }

    bool is_queued() const {
        return stage != Stage::announced && stage != Stage::putting && stage != Stage::getting &&
               stage != Stage::assembling && stage != Stage::awaiting && stage != Stage::fetching &&
               stage != Stage::closing && stage != Stage::watching;
    }
};
static_assert(alignof(Request) <= 8, "weft_op_params_t asks no more of the caller's memory");

}  // namespace weft::protocol
