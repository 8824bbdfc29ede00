// A worker's streams. Each belongs to one endpoint, or waits for the program to make that endpoint.
#pragma once

#include <map>

#include "protocol/handles.h"
#include "protocol/request.h"
#include "protocol/stream/backlog.h"

namespace weft::protocol::stream {

// A sender asks for more credit when it has less than this, and gets as much again unless its receiver is
// short of memory. It starts with the smaller amount, which is also what such a receiver gives.
constexpr std::ptrdiff_t window = 2 * MiB;
constexpr std::ptrdiff_t least_credit = 256 * KiB;

// The peer's worker, or 0 for a connection, and this side's channel.
using Key = std::pair<std::uint64_t, Channel>;

// Its list node stands in the ready streams while its endpoint can read something.
struct Stream : ListNode {
    Stream(Worker& worker, Key name, std::uint64_t over)
        : ListNode(), key(std::move(name)), peer_serial(over), backlog(worker) {}

    const Key key;
    const std::uint64_t peer_serial;  // or 0 for a connection, which never sees a second peer
    Endpoint* endpoint = nullptr;
    bool is_used = false;  // until then, another endpoint of the channel may take it over
    bool is_ready = false;
    bool is_cut_off = false;  // it has ended in both directions

    List<Request> receives;  // only while the backlog is empty
    Backlog backlog;
    Request* grant = nullptr;  // while the sender waits for one
    std::uint64_t asker = 0;
    Status end_status = WEFT_OK;  // which follows the backlog
    Cause end_cause = unknown_cause;

    List<Request> suspended;  // sends that wait for credit
    std::ptrdiff_t credit = least_credit;
    std::ptrdiff_t low_credit = 0;  // grows with what has been sent, up to the window
    bool has_asked = false;
    bool is_broken = false;  // by a pack callback
};

class Streams {
public:
    explicit Streams(Worker& worker);
    Streams(const Streams&) = delete;
    Streams& operator=(const Streams&) = delete;
    ~Streams();

    // For a call of the program's. nullptr if the endpoint has failed and never had one.
    Stream* of(Endpoint& endpoint);

    // The one that a peer's messages on a channel mean, or nullptr. The second makes it, unless its
    // connection is closed.
    Stream* find(const Peer& peer, Channel channel);
    Stream* find_or_add(Peer& peer, Channel channel);

    // An endpoint begins, starts to close, fails, and is freed.
    void adopt(Endpoint& endpoint);
    void stop_reading(Endpoint& endpoint, Endpoint* heir);
    void fail(Stream& stream, Status status, Cause cause);
    void release(Endpoint& endpoint);

    // After the peer's end, and before its sends are completed.
    void end_peer(Peer& peer);

    // After a change of the backlog: lists the stream as ready or not, and grants credit that is due.
    void review(Stream& stream);

    // The worker is within its budget again.
    void grant_withheld();

    std::size_t poll(std::span<Endpoint*> endpoints);

    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto& [key, stream] : by_key_) visit(*stream);
    }

    // What the program has received in place.
    Handles<Chunk> handles;
    List<Chunk> lent;

private:
    Stream& add(const Peer& peer, Channel channel);
    void claim(Stream& stream, Endpoint* endpoint);
    void forget(const Stream& stream);
    void destroy(Stream& stream);

    Worker& worker_;
    Stream* latest_ = nullptr;  // that was found
    List<Stream> ready_;
    std::map<Key, Stream*> by_key_;  // all but those that have failed with their endpoints
};

}  // namespace weft::protocol::stream
