// Borrowing a GPU's queues, and giving them back.
#include "memory/gpu/copy.h"

namespace weft::memory {

void Copy::begin(Gpu& gpu) noexcept {
    gpu_ = &gpu;
    const std::lock_guard lock(gpu.mutex_);
    if (!gpu.idle_.empty()) {
        queue_ = std::move(gpu.idle_.back());
        gpu.idle_.pop_back();
    } else {
        try {
            gpu.idle_.reserve(gpu.queues_ + 1);
            queue_ = gpu.open_queue();
            gpu.queues_ += queue_ ? 1 : 0;
        } catch (const std::bad_alloc&) {
            queue_ = nullptr;
        }
    }
    is_good_ = queue_ != nullptr;
}

bool Copy::has_ended() noexcept {
    if (!queue_) return true;
    const std::optional<bool> outcome = queue_->test();
    if (outcome) end(*outcome);
    return outcome.has_value();
}

bool Copy::finish() noexcept {
    if (queue_) end(queue_->wait());
    return is_good_;
}

void Copy::end(bool has_succeeded) noexcept {
    is_good_ = is_good_ && has_succeeded;
    const std::lock_guard lock(gpu_->mutex_);
    gpu_->idle_.push_back(std::move(queue_));
}

bool Gpu::copy(void* to, const void* from, std::size_t size) noexcept {
    Copy one;
    one.begin(*this);
    one.add(to, from, size);
    return one.finish();
}

}  // namespace weft::memory
