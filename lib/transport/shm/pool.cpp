// Lending and reclaiming the pool's blocks.
#include "transport/shm/pool.h"

namespace weft::transport::shm {

Pool::Pool(std::span<std::byte> memory) : memory_(memory.data()), blocks_(memory.size() / block_size) {
    free_.reserve(blocks_.size());
    for (std::size_t i = blocks_.size(); i-- > 0;) {
        blocks_[i].offset = i * block_size;
        free_.push_back(&blocks_[i]);
    }
}

Pool::Block* Pool::take() {
    if (free_.empty()) return nullptr;
    Block* block = free_.back();
    free_.pop_back();
    return block;
}

Loan::Loan(Pool& pool, const RingWriter& ring) : ListNode(), pool_(pool), ring_(ring) {
    pool.loans_.push_back(*this);
}

void Loan::repay(std::uint64_t consumed) {
    for (; !blocks_.empty() && blocks_.front().free_at <= consumed; count_--) {
        pool_.free_.push_back(&blocks_.pop_front());
    }
    if (blocks_.empty()) next_ = end_ = 0;
}

bool Loan::borrow() {
    repay(ring_.consumed());
    if (count_ == most_blocks) return false;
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
