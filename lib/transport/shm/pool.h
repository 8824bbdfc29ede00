// The blocks through which a worker sends what is too large for a ring. Only the sender keeps books: a
// block is free again once its reader has passed the last record that points into it.
#pragma once

#include "base/list.h"
#include "transport/shm/layout.h"

namespace weft::transport::shm {

// For both sides, once traffic has gone past the first block. Taking the page faults in one call is quicker,
// and keeps them out of the times by which methods are chosen.
void fault_in(std::span<std::byte> pool);

class Loan;

class Pool {
public:
    explicit Pool(std::span<std::byte> memory);

    std::byte* at(PoolOffset offset) const { return memory_ + offset; }
    bool has_blocks() const { return !blocks_.empty(); }

    // A lane has been refused a block.
    void note_shortage() { is_short_ = true; }
    bool take_shortage() { return std::exchange(is_short_, false); }

private:
    friend class Loan;

    struct Block : ListNode {
        PoolOffset offset;
        std::uint64_t free_at;  // a position in the borrower's ring
    };

    Block* take();

    std::byte* memory_;
    std::vector<Block> blocks_;
    std::size_t used_ = 0;  // the rest have never been lent
    List<Block> free_;
    List<Loan> loans_;
    bool is_short_ = false;
};

// The blocks that one lane holds. It fills the newest from front to back.
class Loan : public ListNode {
public:
    Loan(Pool& pool, const RingWriter& ring);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { unlink(); }

    bool empty() const { return blocks_.empty(); }

    // Whether `size` bytes are free at offset(). It borrows no block once it holds `most`.
    bool make_room(std::size_t size, std::size_t most = most_blocks) {
        return size <= end_ - next_ || borrow(most);
    }
    PoolOffset offset() const { return next_; }

    // Where the message behind one of this size is likely to go, if it is as long.
    PoolOffset offset_after(std::size_t size) const {
        const PoolOffset next = next_ + round_up(size, cache_line);
        if (size <= end_ - next) return next;
        return pool_.free_.empty() ? next_ : pool_.free_.front().offset;
    }

    // The ring's latest record points at these bytes.
    void use(std::size_t size) {
        next_ += round_up(size, cache_line);
        newest_->free_at = ring_.position();
    }

    // Gives back the blocks that a reader at `consumed` has left behind.
    void repay(std::uint64_t consumed);

private:
    // Enough to keep both sides copying, and little enough to stay in their caches.
    static constexpr std::size_t most_blocks = 16;

    bool borrow(std::size_t most);

    Pool& pool_;
    const RingWriter& ring_;
    List<Pool::Block> blocks_;
    std::size_t count_ = 0;
    Pool::Block* newest_ = nullptr;
    PoolOffset next_ = 0;
    PoolOffset end_ = 0;
};

}  // namespace weft::transport::shm
