// The word in which peers tell a worker where to look, and in which it tells them that it sleeps.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::transport::shm {

class Doorbell {
    static constexpr unsigned lane_bits = 62;

public:
    // A bit stands for the mailbox, or for every lane with the same number modulo lane_bits.
    static constexpr std::uint64_t mailbox_bit = std::uint64_t{1} << lane_bits;
    static std::uint64_t bit_of_lane(std::uint32_t number) {
        return std::uint64_t{1} << (number % lane_bits);
    }

    // Returns whether the caller has to wake the owner. Pairs with answer.
    [[nodiscard]] bool ring(std::uint64_t bit) {
        return (bits_.fetch_or(bit, std::memory_order_release) & (asleep_bit | bit)) == asleep_bit;
    }

    bool has_rung() const { return (bits_.load(std::memory_order_relaxed) & ~asleep_bit) != 0; }

    // Takes the bits. Pairs with ring.
    std::uint64_t answer() { return bits_.exchange(0, std::memory_order_acquire); }

    // Returns false if it has rung. Otherwise whoever rings next wakes the owner.
    bool fall_asleep() { return (bits_.fetch_or(asleep_bit, std::memory_order_seq_cst) & ~asleep_bit) == 0; }

private:
    static constexpr std::uint64_t asleep_bit = mailbox_bit << 1;

    std::atomic<std::uint64_t> bits_;
};

}  // namespace weft::transport::shm
