// Registering pages, and posting receive buffers.
#include "transport/verbs/buffers.h"

#include <sys/mman.h>

namespace weft::transport::verbs {

// A child must not share them: before Linux 5.12, the parent's next store would leave the adapter with the
// old page.
PinnedPages::PinnedPages(Adapter& adapter, std::size_t size, unsigned more_access) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw system_error("map buffers for RDMA");
    pages_ = {static_cast<std::byte*>(pages), {size}};
    madvise(pages, size, MADV_DONTFORK);
    pin_ = adapter.pins.enrol(adapter, memory::Range::of(pages, size), Adapter::local_write | more_access);
    if (pin_ == nullptr) throw memory::locking_error("register buffers for RDMA");
}

ReceivePool::ReceivePool(Adapter& adapter, std::size_t offset, std::size_t size, std::size_t most)
    : adapter_(adapter),
      offset_(offset),
      size_(size),
      stride_(round_up(sizeof(ReceiveBuffer) + offset + size, cache_line)),
      most_(most / per_chunk * per_chunk) {}

void ReceivePool::grow(std::size_t wanted) {
    for (; count_ < std::min(wanted, most_); count_ += per_chunk) {
        const PinnedPages& chunk = chunks_.emplace_back(adapter_, per_chunk * stride_);
        for (std::size_t index = 0; index < per_chunk; index++)
            give_back(*new (at(chunk, index)) ReceiveBuffer{{}, 0, chunk.local_key(), false});
    }
}

bool ReceivePool::try_grow(std::size_t wanted) noexcept {
    try {
        grow(wanted);
    } catch (const std::exception&) {
        return false;
    }
    return count_ >= wanted;
}

// The queue has room for all, so only a broken device refuses.
void ReceivePool::post() {
    std::array<ibv_sge, batch> parts;
    std::array<ibv_recv_wr, batch> chain;
    for (std::size_t index = 0; index < batch; index++) {
        ReceiveBuffer& buffer = *returned_[index];
        buffer.is_posted = true;
        parts[index] = part_of(buffer.bytes() + offset_, size_, buffer.key);
        chain[index] = {reinterpret_cast<std::uint64_t>(&buffer), chain.data() + index + 1, &parts[index], 1};
    }
    chain.back().next = nullptr;
    waiting_ = 0;
    ibv_recv_wr* refused = nullptr;
    shared_ != nullptr ? ibv_post_srq_recv(shared_, chain.data(), &refused)
                       : ibv_post_recv(queue_pair_, chain.data(), &refused);
}

void ReceivePool::post_again() {
    List<ReceiveBuffer> lost;
    for (const PinnedPages& chunk : chunks_) {
        for (std::size_t index = 0; index < per_chunk; index++) {
            if (std::exchange(at(chunk, index)->is_posted, false)) lost.push_back(*at(chunk, index));
        }
    }
    while (!lost.empty()) give_back(lost.pop_front());
}

}  // namespace weft::transport::verbs
