// Lending and reclaiming the pool's blocks.
#include "transport/shm/pool.h"

#include <sys/mman.h>

namespace weft::transport::shm {

void fault_in(std::span<std::byte> pool) {
    madvise(pool.data(), std::min(pool.size(), busy_part_of_pool), MADV_POPULATE_WRITE);
}

Pool::Pool(std::span<std::byte> memory) : memory_(memory.data()), blocks_(memory.size() / block_size) {}

// A block is quicker to write once it has left its last reader's own cache, so blocks take turns. But only
// as many as that needs: untouched ones take no memory.
Pool::Block* Pool::take() {
    if (used_ < blocks_.size() && (used_ < busy_part_of_pool / block_size || free_.empty())) {
        if (used_ == 1) fault_in({memory_, blocks_.size() * block_size});
        blocks_[used_].offset = used_ * block_size;
        return &blocks_[used_++];
    }
    return free_.empty() ? nullptr : &free_.pop_front();
}

Loan::Loan(Pool& pool, const RingWriter& ring) : ListNode(), pool_(pool), ring_(ring) {
    pool.loans_.push_back(*this);
}

void Loan::repay(std::uint64_t consumed) {
    for (; !blocks_.empty() && blocks_.front().free_at <= consumed; count_--) {
        pool_.free_.push_back(blocks_.pop_front());
    }
    if (blocks_.empty()) next_ = end_ = 0;
}

bool Loan::borrow(std::size_t most) {
    repay(ring_.consumed());
    if (count_ >= most) return false;
    if (pool_.free_.empty()) {
        // A lane repays only when it borrows, so one that has gone quiet sits on free blocks.
        for (Loan* loan = pool_.loans_.first(); loan != nullptr; loan = pool_.loans_.after(*loan)) {
            if (!loan->empty()) loan->repay(loan->ring_.consumed());
        }
    }
    Pool::Block* block = pool_.take();
    if (block == nullptr) return false;
    block->free_at = ring_.position();
    blocks_.push_back(*block);
    count_++;
    newest_ = block;
    next_ = block->offset;
    end_ = next_ + block_size;
    return true;
}

}  // namespace weft::transport::shm
