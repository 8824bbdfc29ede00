// What the lanes of one rc interface share. It is made with the first, so a job that stays on its host locks
// none of this memory.
#pragma once

#include <unordered_map>

#include "transport/verbs/rc/send_queue.h"

namespace weft::transport::verbs {

class ReliableLane;

class Stock {
public:
    // A frame's payload then starts on a cache line.
    static constexpr std::size_t frame_offset = cache_line - sizeof(Frame);

    Stock(const Port& port, ibv_comp_channel& channel, std::size_t most_send_buffers);

    // Each credit stands for a posted buffer, and a lane needs a few more for its notices. Past the size of
    // the queue, or of the lockable memory, a new lane gets the least window all the same: its sender's
    // adapter then tries again whenever all buffers are in use.
    std::size_t open_window() noexcept;
    std::size_t widen(std::size_t window) noexcept;
    void close_window(std::size_t window) noexcept;

    // Takes a batch of completions, and returns their number. `work` counts those that are no messages.
    unsigned poll(unsigned& work);

    OwnedCompletions completions;
    ReceivePool receives;
    Owned<ibv_srq, ibv_destroy_srq> shared_queue;
    Dispatch dispatch;
    std::unordered_map<std::uint32_t, ReliableLane*> by_number;  // of the queue pair
    ReliableLane* latest = nullptr;
    std::size_t rings = 0;

private:
    std::size_t promised_ = ReceivePool::batch;
};

}  // namespace weft::transport::verbs
