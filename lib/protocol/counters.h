// What a lane has carried for the program, by protocol.
#pragma once

#include "transport/interface.h"

namespace weft::protocol {

struct Tally {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;

    void count(std::size_t length) {
        messages++;
        bytes += length;
    }
};

struct Counters {
    Tally sent_short;
    Tally received_eager;
    Tally sent_buffered;
    Tally sent_zero_copy;
    Tally sent_rendezvous;
    Tally received_rendezvous;
    Tally unexpected;
    std::uint64_t retries = 0;
    Tally gpu_direct;
    Tally gpu_staged;
    Tally gpu_overlapped;
    Tally gpu_unstaged;
    std::uint64_t gpu_handles_opened = 0;

    void operator+=(const Counters& more);
};

// `device` is nullptr for a worker's sum.
weft_counters_t publish(const Counters& counters, const transport::Device* device,
                        transport::Traffic traffic);

// For WEFT_PRINT_COUNTERS. `whose` is the rest of "counters of".
void print(const weft_counters_t& counters, std::string_view whose, const Log& log) noexcept;

}  // namespace weft::protocol
