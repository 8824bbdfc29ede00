// An interface's one unreliable queue pair.
#pragma once

#include <map>

#include "transport/verbs/buffers.h"
#include "transport/verbs/wire.h"

namespace weft::transport::verbs {

struct Destination {
    ibv_ah* way = nullptr;
    std::uint32_t queue_pair = 0;
    std::uint32_t queue_key = 0;
};

class Datagrams {
public:
    // `longest` is that of a body. Arrivals are told on the channel.
    Datagrams(const Port& port, std::size_t longest, ibv_comp_channel& channel);

    const Location& location() const { return location_; }

    // On RoCE the first to a host waits while the kernel looks for its Ethernet address.
    Destination destination(const Location& peer);

    // Copies both. Returns false if the adapter has yet to send too many others.
    bool send(const Destination& to, const Datagram& head, Bytes body);

    // Waits a moment for all to have left.
    void drain();

    // Each buffer that `take` gets is its own, until it gives that back to the pool. Returns their number.
    template <class Take>
    unsigned receive(Take take) {
        std::array<ibv_wc, ReceivePool::batch> all;
        const int count = std::max(ibv_poll_cq(arrivals_.get(), all.size(), all.data()), 0);
        // All are taken first: an answer may restart the queue pair, which posts the others again.
        std::array<ReceiveBuffer*, ReceivePool::batch> buffers;
        std::size_t good = 0;
        for (const ibv_wc& done : std::span(all).first(count)) {
            if (done.status == IBV_WC_SUCCESS) [[likely]]
                buffers[good++] = &ReceivePool::take(done);
            else
                is_broken_ = true;
        }
        for (ReceiveBuffer* buffer : std::span(buffers).first(good))
            buffer->size < routing + sizeof(Datagram) ? pool.give_back(*buffer) : take(*buffer);
        if (is_broken_ && count == 0) [[unlikely]]
            restart();
        return count;
    }

    static const Datagram& head_of(ReceiveBuffer& buffer) {
        return *reinterpret_cast<const Datagram*>(buffer.bytes() + offset + routing);
    }
    static Bytes body_of(ReceiveBuffer& buffer) {
        return {reinterpret_cast<const std::byte*>(&head_of(buffer) + 1),
                buffer.size - routing - sizeof(Datagram)};
    }

    void notify() const { ibv_req_notify_cq(arrivals_.get(), 0); }

    ReceivePool pool;

private:
    // A receive begins with room for a global routing header. The offset puts the body on a cache line.
    static constexpr std::size_t routing = sizeof(ibv_grh);
    static constexpr std::size_t offset = 2 * cache_line - routing - sizeof(Datagram);

    static constexpr std::size_t depth = 64;
    static constexpr std::size_t signal_interval = 16;

    void reap();
    [[gnu::cold]] void restart();

    const Port& port_;
    Location location_;
    const std::size_t stride_;
    PinnedPages outgoing_;
    std::size_t most_inline_ = 0;
    std::uint64_t posted_ = 0;
    std::uint64_t signalled_ = 0;
    std::uint64_t completed_ = 0;
    bool is_broken_ = false;

    // A way must outlast the work requests that name it, so all stay. There is one for each peer's port.
    std::map<std::pair<std::array<std::uint8_t, 16>, std::uint16_t>, Owned<ibv_ah, ibv_destroy_ah>> ways_;
    OwnedCompletions departures_;
    OwnedCompletions arrivals_;
    OwnedQueuePair queue_pair_;
};

}  // namespace weft::transport::verbs
