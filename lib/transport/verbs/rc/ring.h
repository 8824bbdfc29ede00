// Memory into which one busy peer writes its short messages by RDMA, so that they need no receive buffer and
// no completion. Message n has slot n modulo the window, which credits keep free. It ends where its slot
// does, with a mark that the adapter writes last. Payload never lies there, so none can look like a mark.
#pragma once

#include <atomic>
#include <cstring>

#include "transport/verbs/buffers.h"
#include "transport/verbs/wire.h"

namespace weft::transport::verbs {

// The most credit that a lane has.
constexpr std::size_t largest_window = 128;

class PolledRing {
public:
    static constexpr std::size_t slot_size = 256;

    struct Trailer {
        Frame frame;
        std::uint8_t size;
        std::array<std::uint8_t, 6> unused;
        std::uint8_t mark;
    };
    static_assert(sizeof(Trailer) == 24 && max_short % 8 == 0 && max_short + sizeof(Trailer) <= slot_size);

    // The writer's. Returns how many bytes there are, to be written at the slot's end.
    static std::size_t compose(std::byte* to, const Frame& frame, const void* payload, std::size_t size) {
        const Trailer trailer{frame, static_cast<std::uint8_t>(size), {}, 1};
        const std::size_t padded = round_up(size, 8);
        if (padded != 0) std::memset(to + padded - 8, 0, 8);
        copy_bytes(to, payload, size);
        std::memcpy(to + padded, &trailer, sizeof trailer);
        return padded + sizeof trailer;
    }
    static std::size_t end_of_slot(std::uint64_t message) {
        return (message % largest_window + 1) * slot_size;
    }

    explicit PolledRing(Adapter& adapter)
        : pages_(adapter, largest_window * slot_size, Adapter::remote_write) {}

    Remote place() const { return {reinterpret_cast<std::uint64_t>(pages_.bytes()), pages_.remote_key()}; }

    // Acquire, since the adapter has written the rest before.
    bool has(std::uint64_t message) const {
        return std::atomic_ref(trailer_of(message).mark).load(std::memory_order_acquire) != 0;
    }

    Trailer& trailer_of(std::uint64_t message) const {
        return reinterpret_cast<Trailer*>(pages_.bytes() + end_of_slot(message))[-1];
    }
    Bytes payload_of(std::uint64_t message, std::size_t size) const {
        return {reinterpret_cast<const std::byte*>(&trailer_of(message)) - round_up(size, 8), size};
    }

    // The doorbell of the credit that frees the slot comes behind a barrier.
    void clear(std::uint64_t message) const {
        std::atomic_ref(trailer_of(message).mark).store(0, std::memory_order_release);
    }

private:
    PinnedPages pages_;
};

}  // namespace weft::transport::verbs
