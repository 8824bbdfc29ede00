// One copy on a GPU, of any number of pieces. It borrows a queue until it has ended.
#pragma once

#include "memory/gpu/driver.h"

namespace weft::memory {

class Copy {
public:
    Copy() = default;
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    ~Copy() { finish(); }

    void begin(Gpu& gpu) noexcept;
    void add(void* to, const void* from, std::size_t size) noexcept {
        is_good_ = is_good_ && queue_->add(to, from, size);
    }

    bool has_ended() noexcept;
    bool is_under_way() const { return queue_ != nullptr; }  // as far as that has found

    // Waits for that, and returns whether all pieces have succeeded.
    bool finish() noexcept;

private:
    void end(bool has_succeeded) noexcept;

    Gpu* gpu_ = nullptr;
    std::unique_ptr<CopyQueue> queue_;
    bool is_good_ = true;
};

}  // namespace weft::memory
