// A buffer that a lane holds only while it has bytes in it, so that idle lanes take no memory.
#pragma once

#include <utility>

#include "base/buffer_cache.h"
#include "base/units.h"

namespace weft::transport::tcp {

class BorrowedBuffer {
public:
    static constexpr std::size_t size = 64 * KiB;

    explicit BorrowedBuffer(BufferCache& cache) : cache_(cache) {}
    BorrowedBuffer(const BorrowedBuffer&) = delete;
    BorrowedBuffer& operator=(const BorrowedBuffer&) = delete;
    ~BorrowedBuffer() { give_back(); }

    std::byte* get() const { return bytes_; }

    void take() {
        if (bytes_ == nullptr) bytes_ = cache_.take(size);
    }
    void give_back() {
        if (bytes_ != nullptr) cache_.give_back(std::exchange(bytes_, nullptr), size);
    }

private:
    BufferCache& cache_;
    std::byte* bytes_ = nullptr;
};

}  // namespace weft::transport::tcp
