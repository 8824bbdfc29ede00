// A queue pair that is connected to itself, through which a process has its adapter update its own memory.
#pragma once

#include "transport/verbs/buffers.h"
#include "transport/verbs/queue_pair.h"

namespace weft::transport::verbs {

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
