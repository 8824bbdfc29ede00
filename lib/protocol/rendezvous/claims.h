// Splits one copy between its two sides. The receiver claims chunks from the front and the sender from the
// back, on one shared word, so neither waits for the other to show up. A side that repeats a transfer gets
// the same bytes again, which it may still have in its cache.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "base/units.h"

namespace weft::protocol::rendezvous {

struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;

    std::size_t size() const { return end - begin; }
};

// A system call costs as much as copying some 10 KiB, so chunks are large; but the worker does nothing else
// while it copies one.
constexpr std::size_t largest_chunk = 512 * KiB;

// The word carries no data, so it needs no ordering: messages tell when copies are complete.
class Claims {
public:
    Claims(std::atomic<std::uint64_t>& word, std::size_t length)
        : word_(word),
          length_(length),
          chunk_(std::max(std::min(round_up(divide_up(length, 2), 4 * KiB), largest_chunk),
                          divide_up(length, UINT16_MAX))) {}

    // The receiver starts a round, whose number it sends along. Claims for earlier rounds fail.
    std::uint32_t open() const {
        const State state{load().round + 1, 0, static_cast<std::uint16_t>(divide_up(length_, chunk_))};
        word_.store(std::bit_cast<std::uint64_t>(state), std::memory_order_relaxed);
        return state.round;
    }

    // An empty range means that none is left. For the receiver it lies where the sender's chunks begin.
    Range from_front(std::uint32_t round) const { return claim(round, 1, 0); }
    Range from_back(std::uint32_t round) const { return claim(round, 0, 1); }

private:
    struct State {
        std::uint32_t round;
        std::uint16_t front;
        std::uint16_t back;
    };

    State load() const { return std::bit_cast<State>(word_.load(std::memory_order_relaxed)); }
    std::size_t offset_of(std::size_t chunk) const { return std::min(chunk * chunk_, length_); }

    Range claim(std::uint32_t round, int at_front, int at_back) const {
        for (;;) {
            const State seen = load();
            if (seen.round != round || seen.front >= seen.back)
                return {offset_of(seen.back), offset_of(seen.back)};
            const State next{round, static_cast<std::uint16_t>(seen.front + at_front),
                             static_cast<std::uint16_t>(seen.back - at_back)};
            auto expected = std::bit_cast<std::uint64_t>(seen);
            if (word_.compare_exchange_weak(expected, std::bit_cast<std::uint64_t>(next),
                                            std::memory_order_relaxed)) {
                const std::size_t chunk = at_front != 0 ? seen.front : next.back;
                return {offset_of(chunk), offset_of(chunk + 1)};
            }
        }
    }

    std::atomic<std::uint64_t>& word_;
    std::size_t length_;
    std::size_t chunk_;
};

}  // namespace weft::protocol::rendezvous
