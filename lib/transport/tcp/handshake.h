// The notes with which a TCP lane begins. The callee speaks first, so that a caller at a wrong address gives
// no token away.
//
//   caller                            callee
//   <---------------------- greeting
//   introduction ------------------>
//   <---------- admission or refusal
//
// If two introductions cross, the one from the worker with the lower id is admitted, and the other gets no
// answer. A side that has not introduced itself yet gives its own call up.
#pragma once

#include "transport/device.h"

namespace weft::transport::tcp {

struct Greeting {
    std::uint64_t worker;
};
static_assert(sizeof(Greeting) == 8);

struct Introduction {
    Token token;  // the callee's
    std::uint64_t worker;
    std::uint32_t device;
    std::uint32_t path;
    std::uint64_t keepalive_milliseconds;
};
static_assert(sizeof(Introduction) == 40);

// Both sides probe by the shorter of their keepalive times, since each takes the other's probes as signs of
// life.
struct Admission {
    std::uint64_t keepalive_milliseconds;
};
static_assert(sizeof(Admission) == 8);

}  // namespace weft::transport::tcp
