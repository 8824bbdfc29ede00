// Chooses whether a lane writes pool blocks through the cache or straight to memory. Between cores that share
// a cache the first is twice as fast; between distant ones, fetching modified lines can be half as fast as
// reading memory. A virtual machine hides which is the case, and may change it at any moment.
//
// So now and then the writer stores two messages in a row, one each way, and both sides time them. The reader
// compares the sums, and keeps a score in the channel, which the writer follows.
#pragma once

#include "transport/shm/layout.h"

namespace weft::transport::shm {

class StoreChoice {
public:
    static bool goes_through_cache(const Channel& channel) {
        return channel.store_score.load(std::memory_order_relaxed) <= 0;
    }

    // The writer's side. Notes in `reference` what the reader needs for a trial.
    void store(const Channel& channel, std::byte* to, const std::byte* from, std::size_t size,
               PoolReference& reference);

    // The reader's side, after it took `time` to read a message of a trial.
    void judge(Channel& channel, const PoolReference& reference, std::size_t size, Clock::duration time);

private:
    std::size_t since_trial_ = 0;
    bool in_trial_ = false;

    std::size_t cached_size_ = 0;
    Clock::duration cached_time_{};
};

}  // namespace weft::transport::shm
