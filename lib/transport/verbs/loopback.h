// A queue pair that is connected to itself, through which a process has its adapter update its own memory.
#pragma once

#include "transport/interface.h"
#include "transport/verbs/buffers.h"
#include "transport/verbs/queue_pair.h"

namespace weft::transport::verbs {

// Fills in what an atomic work request has of its own.
inline void describe_atomic(ibv_send_wr& work, memory::WordUpdate update, Remote at) {
    work.opcode = update.is_swap ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD;
    work.wr.atomic = {at.address, update.is_swap ? update.compare : update.operand, update.operand, at.key};
}

class Loopback {
public:
    // Throws unless the adapter's atomics work on integers as the CPU stores them.
    Loopback(Adapter& adapter, const Port& port);

    // Waits for the result, which takes a few microseconds.
    std::optional<std::uint64_t> update(memory::WordUpdate update, Remote at) noexcept;

private:
    PinnedPages words_;
    OwnedCompletions completions_;
    OwnedQueuePair queue_pair_;
};

}  // namespace weft::transport::verbs
