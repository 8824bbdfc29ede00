// Adding and removing regions.
#include "memory/regions.h"

#include <sys/mman.h>

#include <thread>

#include "base/random.h"
#include "base/text.h"

namespace weft::memory {
namespace {

// With MS_ASYNC the kernel does nothing but look for holes.
bool is_mapped(void* address, std::size_t length) {
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(address) % getpagesize();
    return length <= PTRDIFF_MAX &&
           msync(static_cast<std::byte*>(address) - into_page, length + into_page, MS_ASYNC) == 0;
}

}  // namespace

// Numbers start anywhere, so that one context's mean nothing to another.
Regions::Regions(std::uint64_t this_host, Topology& topology, bool maps_peers, Pinner pinner, Gpus& gpus)
    : slots_(private_pages(most * sizeof(Slot))),
      host_(this_host),
      context_(random_value<std::uint64_t>()),
      maps_peers_(maps_peers),
      topology_(topology),
      pinner_(std::move(pinner)),
      gpus_(gpus),
      latest_(random_value<RegionNumber>()) {}

Regions::~Regions() {
    while (!all_.empty()) remove(all_.begin()->second);
}

Region& Regions::add(void* address, std::size_t length, std::uint32_t flags) {
    const bool is_sparse = (flags & WEFT_REGION_SPARSE) != 0;
    if ((flags & gpu_flags) != 0 || (!is_sparse && length != 0 && gpus_.gpu_of(address) != nullptr))
        return add_on_gpu(address, length, flags, nullptr);
    if (length != 0 &&
        (is_sparse ? length - 1 > ~reinterpret_cast<std::uintptr_t>(address) : !is_mapped(address, length))) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            format("not all of the %zu bytes at %p are mapped; register only memory that the program has",
                   length, address));
    }
    Region made = describe(address, length, flags);
    made.may_be_on_gpu = is_sparse && gpus_.detects();
    return insert(std::move(made));
}

// No adapter gets it: a write to a GPU may land after the flush or the signal that follows it.
Region& Regions::add_on_gpu(void* address, std::size_t length, std::uint32_t flags, Holding own) {
    const Allocation allocation = gpus_.look_up(address);
    const std::uint32_t kind = allocation.type == Type::cuda ? WEFT_REGION_CUDA : WEFT_REGION_CUDA_MANAGED;
    Gpu* gpu = Gpus::copier_of(allocation);
    if (gpu == nullptr || (flags & gpu_flags & ~kind) != 0 ||
        length > allocation.range.end - reinterpret_cast<std::uint64_t>(address)) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            format("the %zu bytes at %p do not lie in one allocation of that kind of GPU memory; register "
                   "each on its own, and leave the kind to weft",
                   length, address));
    }
    if ((flags & WEFT_REGION_ADAPTER_ATOMICS) != 0)
        throw Error(WEFT_ERR_UNSUPPORTED,
                    "GPU memory takes no atomics; leave WEFT_REGION_ADAPTER_ATOMICS out");
    Region made = describe(address, length, (flags & ~WEFT_REGION_PINNED) | kind | WEFT_REGION_NO_ATOMICS);
    made.gpu = gpu;
    made.gpu_memory = std::move(own);
    made.may_be_on_gpu = true;
    return insert(std::move(made));
}

Region& Regions::allocate(std::size_t length, std::uint32_t flags) {
    if ((flags & gpu_flags) != 0) {
        Gpu* gpu = gpus_.driver() != nullptr ? gpus_.driver()->current() : nullptr;
        if (gpu == nullptr)
            throw Error(WEFT_ERR_UNSUPPORTED,
                        "the thread has no CUDA context to allocate in; call cudaSetDevice first");
        const Type type = (flags & WEFT_REGION_CUDA) != 0 ? Type::cuda : Type::cuda_managed;
        const Holding own = gpu->allocate(type, std::max<std::size_t>(length, 1));
        return add_on_gpu(own.get(), length, flags, own);
    }
    const auto block = std::make_shared<Block>(host_, length, topology_.node_for_placement());
    allocated.add(*block);
    try {
        Region made = describe(block->bytes(), length, flags);
        made.block = block;
        return insert(std::move(made));
    } catch (...) {
        allocated.remove(*block);
        throw;
    }
}

// The block's trailer has no room at that address, so the program gets a second mapping.
Region& Regions::allocate_at(void* address, std::size_t length, std::uint32_t flags) {
    Region made = describe(address, length, flags);
    made.block = std::make_shared<Block>(host_, length, topology_.node_for_placement(), false);
    made.placed = made.block->map_at(address, length);
    return insert(std::move(made));
}

Region& Regions::import(const Voucher& exported, std::uint32_t flags) {
    if ((flags & gpu_flags) != 0)
        throw Error(WEFT_ERR_INVALID_ARGUMENT,
                    "an imported region is host memory; leave the kind of memory out");
    if (exported.block.host != host_)
        throw Error(WEFT_ERR_UNREACHABLE, "the region is on another host; reach it with a key and weft_get");
    const auto block = std::make_shared<Block>(exported.block);
    if (exported.extent.length > block->capacity())
        throw Error(WEFT_ERR_INVALID_ARGUMENT, "the region is longer than its memory; export it again");
    // All users of a block must update it in the same way.
    flags = (flags & ~WEFT_REGION_LOCKED) | (exported.extent.flags & WEFT_REGION_LOCKED);
    Region made = describe(block->bytes(), exported.extent.length, flags);
    made.block = block;
    made.is_imported = true;
    return insert(std::move(made));
}

Region Regions::describe(void* address, std::size_t length, std::uint32_t flags) {
    return {this, {reinterpret_cast<std::uint64_t>(address), length, 0, flags}, nullptr, false, {}, {}};
}

Region& Regions::insert(Region made) {
    // Ahead of the lock, since it may take seconds.
    pinner_.pin(made);
    const std::lock_guard lock(mutex_);
    if (all_.size() == most)
        throw Error(WEFT_ERR_LIMIT, format("a context can have %zu regions; make fewer, larger ones", most));
    while (slot(++latest_).load(std::memory_order_relaxed) != nullptr) {
    }
    Region& region = all_.try_emplace(latest_, std::move(made)).first->second;
    region.extent.number = latest_;
    if ((region.extent.flags & WEFT_REGION_LOCKED) != 0)
        region.guard = region.block ? region.block->guard() : Guard{locks_.get(), 0, getpid()};
    seal(region);
    if (region.exposure.count != 0 && (region.extent.flags & WEFT_REGION_NO_PUT) == 0)
        pinner_.cache.trust(region.extent.range());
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
    if (region.exposure.count != 0) pinner_.cache.distrust(region.extent.range());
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

}  // namespace weft::memory
