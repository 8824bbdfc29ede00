// Adding and removing regions.
#include "memory/regions.h"

#include <sys/mman.h>

#include <thread>

#include "base/random.h"
#include "base/text.h"

namespace weft::memory {
namespace {

// They take memory only once they are written to.
Mapping zeroed_pages(std::size_t size) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw system_error("map the table of regions");
    return {static_cast<std::byte*>(pages), {size}};
}

// With MS_ASYNC the kernel does nothing but look for holes.
bool is_mapped(void* address, std::size_t length) {
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(address) % getpagesize();
    return length <= PTRDIFF_MAX &&
           msync(static_cast<std::byte*>(address) - into_page, length + into_page, MS_ASYNC) == 0;
}

}  // namespace

// Numbers start anywhere, so that one context's mean nothing to another.
Regions::Regions(std::uint64_t this_host, Topology& topology, bool maps_peers, Pinner pinner)
    : slots_(zeroed_pages(most * sizeof(Slot))),
      host_(this_host),
      context_(random_value<std::uint64_t>()),
      maps_peers_(maps_peers),
      topology_(topology),
      pinner_(std::move(pinner)),
      latest_(random_value<RegionNumber>()) {}

Regions::~Regions() {
    while (!all_.empty()) remove(all_.begin()->second);
}

Region& Regions::add(void* address, std::size_t length, std::uint32_t denied) {
    const bool is_sparse = (denied & WEFT_REGION_SPARSE) != 0;
    if (length != 0 &&
        (is_sparse ? length - 1 > ~reinterpret_cast<std::uintptr_t>(address) : !is_mapped(address, length))) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            format("not all of the %zu bytes at %p are mapped; register only memory that the program has",
                   length, address));
    }
    return insert(address, length, denied, nullptr, false);
}

Region& Regions::allocate(std::size_t length, std::uint32_t denied) {
    const auto block = std::make_shared<Block>(host_, length, topology_.node_for_placement());
    allocated.add(*block);
    try {
        return insert(block->bytes(), length, denied, block, false);
    } catch (...) {
        allocated.remove(*block);
        throw;
    }
}

Region& Regions::import(const Voucher& exported, std::uint32_t denied) {
    if (exported.block.host != host_)
        throw Error(WEFT_ERR_UNREACHABLE, "the region is on another host; reach it with a key and weft_get");
    const auto block = std::make_shared<Block>(exported.block);
    if (exported.extent.length > block->capacity())
        throw Error(WEFT_ERR_INVALID_ARGUMENT, "the region is longer than its memory; export it again");
    // All users of a block must update it in the same way.
    denied = (denied & ~WEFT_REGION_LOCKED) | (exported.extent.denied & WEFT_REGION_LOCKED);
    return insert(block->bytes(), exported.extent.length, denied, block, true);
}

Region& Regions::insert(void* address, std::size_t length, std::uint32_t denied, std::shared_ptr<Block> block,
                        bool is_imported) {
    Region made{this,
                {reinterpret_cast<std::uint64_t>(address), length, 0, denied},
                std::move(block),
                is_imported,
                {},
                {}};
    // Ahead of the lock, since it may take seconds.
    pinner_.pin(made);
    const std::lock_guard lock(mutex_);
    if (all_.size() == most)
        throw Error(WEFT_ERR_LIMIT, format("a context can have %zu regions; make fewer, larger ones", most));
    while (slot(++latest_).load(std::memory_order_relaxed) != nullptr) {
    }
    Region& region = all_.try_emplace(latest_, std::move(made)).first->second;
    region.extent.number = latest_;
    if ((region.extent.denied & WEFT_REGION_LOCKED) != 0)
        region.guard = region.block ? region.block->guard() : Guard{locks_.get(), 0, getpid()};
    seal(region);
    if (region.exposure.count != 0 && (denied & WEFT_REGION_NO_PUT) == 0)
        pinner_.cache.trust(Range::of(address, length));
    // Pairs with Reader::pin.
    slot(latest_).store(&region, std::memory_order_release);
    if (all_.size() == 1) {
        for (Reader* reader = readers_.first(); reader != nullptr; reader = readers_.after(*reader))
            reader->deputy_.add_duty();
    }
    return region;
}

// A peer that mapped a region in an adapter's atomic domain would update it with its CPU.
void Regions::seal(Region& region) const {
    const BlockName block = region.block && !region.is_imported ? region.block->name() : BlockName{};
    region.exported = {
        0, Voucher::this_version, Voucher::Kind::exported, AtomicDomain::cpu, context_, region.extent, block};
    region.key = {region.exported, {0, host_, region.exposure.keys}};
    region.key.voucher.kind = Voucher::Kind::key;
    if (region.atomic_unit.adapter != nullptr) {
        region.key.voucher.domain = AtomicDomain::adapter;
        region.key.voucher.block = {};
    }
    region.exported.seal();
    region.key.voucher.seal();
    region.key.pinning.seal();
}

void Regions::remove(Region& region) {
    const RegionNumber number = region.extent.number;
    const std::lock_guard lock(mutex_);
    if (region.block && !region.is_imported) {
        allocated.remove(*region.block);
        region.block->withdraw();
    }
    slot(number).store(nullptr, std::memory_order_seq_cst);
    for (Reader* reader = readers_.first(); reader != nullptr; reader = readers_.after(*reader)) {
        while (reader->pinned_.load(std::memory_order_seq_cst) == slot_of(number)) std::this_thread::yield();
        if (all_.size() == 1) reader->deputy_.remove_duty();
    }
    if (region.exposure.count != 0)
        pinner_.cache.distrust({region.extent.address, region.extent.address + region.extent.length});
    all_.erase(number);
}

// Whatever keeps a block from being mapped costs only speed.
std::shared_ptr<Block> Regions::map(const Voucher& key) {
    if (key.block.size == 0) return nullptr;
    const std::lock_guard lock(mutex_);
    if (key.context == context_) {
        const auto found = all_.find(key.extent.number);
        return found != all_.end() ? found->second.block : nullptr;
    }
    if (!may_map(key.context, key.block.host)) return nullptr;
    if (foreign_.size() > 2 * foreign_in_use_) {
        std::erase_if(foreign_, [](const auto& each) { return each.second.expired(); });
        foreign_in_use_ = foreign_.size();
    }
    std::weak_ptr<Block>& known = foreign_[key.block.serial];
    std::shared_ptr<Block> block = known.lock();
    try {
        if (!block) known = block = std::make_shared<Block>(key.block);
    } catch (const Error&) {
        return nullptr;
    }
    return block;
}

void Reader::start() {
    const std::lock_guard lock(regions_.mutex_);
    regions_.readers_.push_back(*this);
    if (!regions_.all_.empty()) deputy_.add_duty();
}

void Reader::stop() {
    const std::lock_guard lock(regions_.mutex_);
    unlink();
}

bool Reader::has_region(RegionNumber number) {
    pinned_.store(Regions::slot_of(number), std::memory_order_seq_cst);
    const Region* region = regions_.slot(number).load(std::memory_order_seq_cst);
    const bool is_there = region != nullptr && region->extent.number == number;
    unpin();
    return is_there;
}

}  // namespace weft::memory
