// Finding the driver.
#include "memory/gpu/gpus.h"

#include "base/random.h"
#include "memory/cuda/driver.h"

namespace weft::memory {

Gpus::Gpus(const Settings& settings, Log& log, std::unique_ptr<Driver> given)
    : token(random_value<std::uint64_t>()),
      detects_(settings.detects_cuda ? *settings.detects_cuda : given || cuda::is_on_this_host()),
      log_(log),
      driver_(std::move(given)),
      found_(driver_.get()),
      pins(*this, settings.gpu_pin_size, log) {
    if (detects_) driver();
}

Driver* Gpus::driver() noexcept {
    // Pairs with the store below.
    if (Driver* known = found_.load(std::memory_order_acquire)) return known;
    const std::lock_guard lock(mutex_);
    try {
        if (Library library = driver_ ? nullptr : watch_.look(cuda::library_name))
            driver_ = cuda::open_driver(std::move(library), log_);
    } catch (const std::bad_alloc&) {
        log_.warn_of_current_exception();
    }
    found_.store(driver_.get(), std::memory_order_release);
    return driver_.get();
}

Allocation Gpus::look_up(const void* address) noexcept {
    Driver* loaded = driver();
    return loaded != nullptr ? loaded->detect(address) : Allocation{};
}

Gpu* Gpus::copier_of(const Allocation& allocation) {
    if (allocation.type == Type::host) return nullptr;
    if (allocation.gpu != nullptr) return allocation.gpu;
    throw Error(
        WEFT_ERR_UNSUPPORTED,
        "the buffer is GPU memory, and no CUDA context can copy it; call cudaSetDevice first, and use a "
        "driver for CUDA 12 or later");
}

}  // namespace weft::memory
