// A peer's region, as an origin sees it.
#pragma once

#include "memory/regions.h"

namespace weft::memory {

class Key {
public:
    Key(Regions& regions, const PackedKey& packed);
    Key(const Key&) = delete;
    Key& operator=(const Key&) = delete;

    // The program holds it, and so does each access that has to wait. The last to let go frees it.
    void hold() const { holders_.fetch_add(1, std::memory_order_relaxed); }
    void let_go() const {
        if (holders_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
    }

    bool is_mapped() const { return pointer_ != nullptr; }
    std::byte* pointer_to(std::uint64_t address) const { return pointer_ + (address - extent.address); }

    // Only the target knows for a key that is not mapped.
    bool is_stale() const { return is_mapped() && is_withdrawn_->load(std::memory_order_relaxed); }

    // For a hot path: the bytes, if the key is mapped and allows the access.
    std::byte* reach(Right right, std::uint64_t address, std::size_t size) const {
        return is_mapped() && extent.allows(right, address, size) && !is_stale() ? pointer_to(address)
                                                                                 : nullptr;
    }

    // Throws if the access is known to be wrong.
    void check(Right right, std::uint64_t address, std::size_t size) const {
        if (!extent.allows(right, address, size) || is_stale()) [[unlikely]]
            refuse(right, address, size);
    }

    const Guard& guard() const { return guard_; }  // if it is mapped

    // The adapters that reach the region without its owner.
    bool is_pinned() const { return !adapter_keys_.empty(); }
    std::optional<std::uint32_t> key_for(AdapterId adapter) const { return adapter_keys_.find(adapter); }
    bool has_atomics_on(AdapterId adapter) const {
        return domain_ == AtomicDomain::adapter && adapter_keys_.entries[0].adapter == adapter;
    }

    const Extent extent;

private:
    ~Key() = default;

    [[noreturn, gnu::cold]] void refuse(Right right, std::uint64_t address, std::size_t size) const;

    std::byte* pointer_ = nullptr;
    const SharedFlag* is_withdrawn_ = nullptr;
    Guard guard_;
    AdapterKeys adapter_keys_;
    AtomicDomain domain_;
    std::shared_ptr<Block> block_;
    alignas(cache_line) mutable std::atomic<std::size_t> holders_ = 1;
};

}  // namespace weft::memory
