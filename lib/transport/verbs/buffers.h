// weft's own registered memory, and the buffers that wait in a receive queue.
#pragma once

#include <vector>

#include "base/list.h"
#include "memory/shared_file.h"
#include "transport/verbs/adapter.h"

namespace weft::transport::verbs {

// Zeroed. The adapter may write to them.
class PinnedPages {
public:
    PinnedPages(Adapter& adapter, std::size_t size, unsigned more_access = 0);

    std::byte* bytes() const { return pages_.get(); }
    std::uint32_t local_key() const { return pin_->local_key; }
    std::uint32_t remote_key() const { return pin_->remote_key; }

private:
    memory::Mapping pages_;
    memory::Pin pin_;
};

// What a pool may take for speed alone: several share the lockable memory with the program's buffers.
inline std::size_t spare_bytes() { return memory::lockable_memory() / 16; }

// It stands in front of its bytes. Its address is its work request's id.
struct alignas(cache_line) ReceiveBuffer : ListNode {
    std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }

    std::uint32_t size;  // of what has arrived
    std::uint32_t key;
    bool is_posted;
};

class ReceivePool {
public:
    // Buffers return to the queue so many at a time.
    static constexpr std::size_t batch = 16;

    // The adapter writes up to `size` bytes, from `offset` into a buffer's. The queue holds `most`.
    ReceivePool(Adapter& adapter, std::size_t offset, std::size_t size, std::size_t most);

    // One of the two.
    void serve(ibv_qp* queue_pair, ibv_srq* shared) {
        queue_pair_ = queue_pair;
        shared_ = shared;
    }

    std::size_t count() const { return count_; }
    std::size_t most() const { return most_; }
    std::size_t most_for_speed() const { return std::min(most_ / 2, spare_bytes() / stride_); }

    // To at least so many, or to the most. The second returns whether it has that many.
    void grow(std::size_t wanted);
    bool try_grow(std::size_t wanted) noexcept;

    static ReceiveBuffer& take(const ibv_wc& done) {
        auto& buffer = *reinterpret_cast<ReceiveBuffer*>(done.wr_id);
        buffer.size = done.byte_len;
        buffer.is_posted = false;
        return buffer;
    }

    void give_back(ReceiveBuffer& buffer) {
        returned_[waiting_++] = &buffer;
        if (waiting_ == batch) post();
    }

    // After a reset of the queue pair, which has lost them.
    void post_again();

private:
    static constexpr std::size_t per_chunk = 2 * batch;

    ReceiveBuffer* at(const PinnedPages& chunk, std::size_t index) const {
        return reinterpret_cast<ReceiveBuffer*>(chunk.bytes() + index * stride_);
    }
    void post();

    std::array<ReceiveBuffer*, batch> returned_{};
    std::size_t waiting_ = 0;
    Adapter& adapter_;
    ibv_qp* queue_pair_ = nullptr;
    ibv_srq* shared_ = nullptr;
    const std::size_t offset_;
    const std::size_t size_;
    const std::size_t stride_;
    const std::size_t most_;
    std::size_t count_ = 0;
    std::vector<PinnedPages> chunks_;
};

}  // namespace weft::transport::verbs
