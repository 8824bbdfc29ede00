// Trials of the two ways to store.
#include "transport/shm/store_choice.h"

namespace weft::transport::shm {
namespace {

// Above 0 the score means straight to memory. This far from 0, either way, trials have agreed.
constexpr int sure_score = 2;

// Half of a trial takes the slow way, which must not show in the average.
constexpr std::size_t bytes_per_trial_if_sure = 1 * MiB;
constexpr std::size_t bytes_per_trial_if_unsure = 32 * KiB;

}  // namespace

void StoreChoice::store(const Channel& channel, std::byte* to, const std::byte* from, std::size_t size,
                        PoolReference& reference) {
    const int score = channel.store_score.load(std::memory_order_relaxed);
    since_trial_ += size;
    if (!in_trial_ && since_trial_ <= (std::abs(score) >= sure_score ? bytes_per_trial_if_sure
                                                                     : bytes_per_trial_if_unsure)) {
        return score > 0 ? copy_past_cache(to, from, size) : copy_bytes(to, from, size);
    }
    reference.trial = in_trial_ ? Trial::past_cache : Trial::cached;
    const Clock::time_point start = Clock::now();
    in_trial_ ? copy_past_cache(to, from, size) : copy_bytes(to, from, size);
    // Cached stores are still on their way when the copy returns, and the ready mark would wait for them.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    reference.nanoseconds =
        std::min<std::int64_t>(std::chrono::nanoseconds(Clock::now() - start).count(), INT32_MAX);
    in_trial_ = !in_trial_;
    since_trial_ = 0;
}

void StoreChoice::judge(Channel& channel, const PoolReference& reference, std::size_t size,
                        Clock::duration time) {
    time += std::chrono::nanoseconds(reference.nanoseconds);
    if (reference.trial == Trial::cached) {
        cached_size_ = size;
        cached_time_ = time;
        return;
    }
    // Fixed costs would decide between messages of very different sizes.
    const double ratio =
        static_cast<double>(std::exchange(cached_size_, 0)) / std::max(static_cast<double>(size), 1.0);
    if (ratio < 0.5 || ratio > 2) return;
    const int score = channel.store_score.load(std::memory_order_relaxed);
    const int next = time * ratio < cached_time_ ? std::min(score, sure_score - 1) + 1
                                                 : std::max(score, 1 - sure_score) - 1;
    if (next != score) channel.store_score.store(next, std::memory_order_relaxed);
}

}  // namespace weft::transport::shm
