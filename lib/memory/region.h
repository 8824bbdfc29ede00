// A range of this process's memory that peers may access, and the bytes that tell them of it.
#pragma once

#include <weft/weft.h>

#include <memory>

#include "memory/adapter_atomics.h"
#include "memory/block.h"
#include "memory/gpu/driver.h"

namespace weft::memory {

// Names a region on the wire. A context goes through all values before it gives one out again.
using RegionNumber = std::uint32_t;

// Each is the flag that takes it away.
enum Right : std::uint32_t {
    may_get = WEFT_REGION_NO_GET,
    may_put = WEFT_REGION_NO_PUT,
    may_update = WEFT_REGION_NO_ATOMICS,
};
constexpr std::uint32_t all_rights = may_get | may_put | may_update;

constexpr std::uint32_t gpu_flags = WEFT_REGION_CUDA | WEFT_REGION_CUDA_MANAGED;

// Whose atomics are the ones that count. An adapter's are usually not atomic against the CPU's.
enum class AtomicDomain : std::uint8_t { cpu, adapter };

struct Extent {
    std::uint64_t address;
    std::uint64_t length;
    RegionNumber number;
    std::uint32_t flags;  // WEFT_REGION_*; a Right among them is denied

    Range range() const { return {address, address + length}; }
    bool contains(std::uint64_t at, std::size_t size) const {
        return at - address <= length && size <= length - (at - address);
    }
    bool allows(Right right, std::uint64_t at, std::size_t size) const {
        return (flags & right) == 0 && contains(at, size);
    }
};

// A packed key, or an exported region.
struct Voucher {
    enum class Kind : std::uint8_t { key = 'k', exported = 'x' };
    static constexpr std::uint16_t this_version = 1;

    std::uint32_t checksum;  // of the rest
    std::uint16_t version;
    Kind kind;
    AtomicDomain domain;
    std::uint64_t context;
    Extent extent;
    BlockName block;

    void seal();

    // Throws unless the bytes are a whole one of that kind.
    static Voucher read(const void* bytes, std::size_t size, Kind kind);
};
static_assert(sizeof(Voucher) == 72);

// It follows the voucher in the key of a region with WEFT_REGION_PINNED.
struct Pinning {
    std::uint64_t checksum;  // of the rest
    std::uint64_t host;
    AdapterKeys keys;  // the first is that of AtomicDomain::adapter

    void seal();
};

struct PackedKey {
    // Throws unless the bytes are a whole one.
    static PackedKey read(const void* bytes, std::size_t size);

    std::size_t size() const {
        return (voucher.extent.flags & WEFT_REGION_PINNED) != 0 ? sizeof *this : sizeof voucher;
    }

    Voucher voucher;
    Pinning pinning;
};
static_assert(sizeof(PackedKey) == 120);

class Regions;

struct Region {
    Regions* owner;
    Extent extent;
    std::shared_ptr<Block> block;  // unless the memory is the caller's
    bool is_imported;
    PackedKey key;
    Voucher exported;
    Guard guard{};
    Exposure exposure{};
    AtomicUnit atomic_unit{};
    Mapping placed{};            // of the block, if the program has chosen its address
    Gpu* gpu = nullptr;          // if the memory is a GPU's
    Holding gpu_memory{};        // if weft has allocated that
    bool may_be_on_gpu = false;  // that, or it is sparse and may take some in
};

}  // namespace weft::memory
