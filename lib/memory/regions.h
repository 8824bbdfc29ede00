// A context's regions. Any thread may add or remove one, while the workers look them up without a lock.
#pragma once

#include <map>
#include <mutex>

#include "base/deputy.h"
#include "base/topology.h"
#include "memory/block_index.h"
#include "memory/gpu/gpus.h"
#include "memory/pinner.h"

namespace weft::memory {

class Reader;

class Regions {
public:
    static constexpr std::size_t most = std::size_t{1} << 18;

    // `maps_peers`: the settings allow memory of other contexts to be mapped for RMA.
    Regions(std::uint64_t this_host, Topology& topology, bool maps_peers, Pinner pinner, Gpus& gpus);
    Regions(const Regions&) = delete;
    Regions& operator=(const Regions&) = delete;
    ~Regions();

    Region& add(void* address, std::size_t length, std::uint32_t flags);
    Region& allocate(std::size_t length, std::uint32_t flags);
    Region& allocate_at(void* address, std::size_t length, std::uint32_t flags);
    Region& import(const Voucher& exported, std::uint32_t flags);

    // Returns once no reader touches it.
    void remove(Region& region);

    // The memory behind a key, if it can be mapped.
    std::shared_ptr<Block> map(const Voucher& key);

    bool may_map(std::uint64_t context, std::uint64_t host) const {
        return context == context_ || (maps_peers_ && host == host_);
    }

    BlockIndex allocated;

private:
    friend class Reader;

    using Slot = std::atomic<const Region*>;

    static std::uint32_t slot_of(RegionNumber number) { return number % most; }
    Slot& slot(RegionNumber number) const { return reinterpret_cast<Slot*>(slots_.get())[slot_of(number)]; }
    Region describe(void* address, std::size_t length, std::uint32_t flags);
    Region& insert(Region made);
    Region& add_on_gpu(void* address, std::size_t length, std::uint32_t flags, Holding own);
    void seal(Region& region) const;

    Mapping slots_;
    const std::uint64_t host_;
    const std::uint64_t context_;
    const bool maps_peers_;
    Topology& topology_;
    const Pinner pinner_;
    Gpus& gpus_;
    std::mutex mutex_;
    RegionNumber latest_;
    std::map<RegionNumber, Region> all_;
    List<Reader> readers_;
    const std::unique_ptr<UpdateLocks> locks_ = std::make_unique<UpdateLocks>();  // of all registered memory
    std::map<std::uint64_t, std::weak_ptr<Block>> foreign_;  // by serial, since a process has few mappings
    std::size_t foreign_in_use_ = 0;                         // when those that had expired last went
};

// How one worker or interface gets at the regions, inside its gate.
class Reader : public ListNode {
public:
    Reader(Regions& regions, Deputy& deputy) : ListNode(), regions_(regions), deputy_(deputy) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    // In between, the deputy has a duty while there are regions.
    void start();
    void stop();

    // The bytes, which stay until unpin; or nullptr if the access is not allowed. Meanwhile nothing may wait,
    // except for an update's lock or adapter, or for a GPU's copy.
    std::byte* pin(RegionNumber number, Right right, std::uint64_t address, std::size_t size) {
        // Either this sees the empty slot, or Regions::remove sees the pin.
        pinned_.store(Regions::slot_of(number), std::memory_order_seq_cst);
        const Region* region = regions_.slot(number).load(std::memory_order_seq_cst);
        if (region != nullptr && region->extent.number == number && address != 0 &&
            region->extent.allows(right, address, size)) [[likely]] {
            region_ = region;
            return reinterpret_cast<std::byte*>(address);
        }
        unpin();
        return nullptr;
    }

    // The one that has to copy the bytes that are pinned, or nullptr if the CPU can.
    Gpu* gpu_at(const std::byte* bytes) const {
        if (!region_->may_be_on_gpu) [[likely]]
            return nullptr;
        return find_gpu(bytes);
    }

    // Update::apply, in the atomic domain of the region that is pinned. Returns false if that has failed.
    bool apply(Update update, std::byte* elements, const std::byte* operands, void* results,
               std::size_t count) const {
        if (gpu_at(elements) != nullptr) return false;
        if (region_->atomic_unit.adapter != nullptr) [[unlikely]]
            return region_->atomic_unit.apply(update, elements, operands, results, count);
        update.apply(region_->guard, elements, operands, results, count);
        return true;
    }

    // Pairs with Regions::remove.
    void unpin() { pinned_.store(no_slot, std::memory_order_release); }

    bool has_region(RegionNumber number);

private:
    friend class Regions;

    static constexpr std::uint32_t no_slot = UINT32_MAX;

    Gpu* find_gpu(const std::byte* bytes) const;

    std::atomic<std::uint32_t> pinned_ = no_slot;
    const Region* region_ = nullptr;
    Regions& regions_;
    Deputy& deputy_;
};

}  // namespace weft::memory
