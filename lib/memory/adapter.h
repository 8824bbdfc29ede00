// A network adapter, as far as memory goes: it reaches only what has been registered with it.
#pragma once

#include <unistd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "base/units.h"

namespace weft::memory {

struct Range {
    static Range of(const void* bytes, std::size_t size) {
        const auto begin = reinterpret_cast<std::uintptr_t>(bytes);
        return {begin, begin + size};
    }

    std::size_t size() const { return end - begin; }
    bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
    bool overlaps(Range other) const { return begin < other.end && other.begin < end; }

    Range whole_pages() const {
        const std::size_t page = getpagesize();
        return {begin / page * page, round_up(end, page)};
    }

    std::uint64_t begin;
    std::uint64_t end;
};

struct Registration {
    Range range;
    std::uint32_t local_key;
    std::uint32_t remote_key;
};

// The registration ends with its last holder.
using Pin = std::shared_ptr<const Registration>;

// Tells one context's adapter from all others. It is random, and never 0.
using AdapterId = std::uint32_t;

// What a peer needs to reach one range through each of several adapters.
struct AdapterKeys {
    static constexpr std::size_t most = 4;

    struct Entry {
        AdapterId adapter;
        std::uint32_t key;
    };

    bool empty() const { return entries[0].adapter == 0; }

    std::optional<std::uint32_t> find(AdapterId adapter) const {
        for (const Entry& entry : entries) {
            if (entry.adapter == adapter && adapter != 0) return entry.key;
        }
        return std::nullopt;
    }

    std::array<Entry, most> entries{};
};
static_assert(sizeof(AdapterKeys) == 32);

// One range's registrations, and their keys.
struct Exposure {
    void add(AdapterId adapter, Pin pin) {
        if (pin == nullptr) return;
        keys.entries[count] = {adapter, pin->remote_key};
        pins[count++] = std::move(pin);
    }

    AdapterKeys keys;
    std::array<Pin, AdapterKeys::most> pins;
    std::size_t count = 0;
};

// The two atomics that adapters have, both on 8 bytes.
struct WordUpdate {
    bool is_swap;  // if it finds `compare`; otherwise it adds
    std::uint64_t operand;
    std::uint64_t compare;
};

struct AdapterView;

// Any thread may call it.
class Adapter {
public:
    // Its own sends may always read.
    enum Access : unsigned {
        local_write = 1,
        remote_read = 2,
        remote_write = 4,
        remote_atomic = 8,
        on_demand = 16,  // nothing is pinned, and the adapter follows the page tables
    };

    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;
    virtual ~Adapter() = default;

    // nullptr if it cannot, and errno tells why.
    virtual Pin enrol(Range range, unsigned access) noexcept = 0;

    // The same for GPU memory, which peers may only read.
    virtual Pin enrol_gpu(Range /*pages*/, const AdapterView& /*view*/) noexcept { return nullptr; }

    // Whether update works from now on.
    virtual bool open_atomics() { return false; }

    // On this process's own memory. Gives the word's earlier value, unless the adapter has failed.
    virtual std::optional<std::uint64_t> update(WordUpdate /*update*/, std::uint64_t /*address*/,
                                                std::uint32_t /*remote_key*/) noexcept {
        return std::nullopt;
    }

    const AdapterId id;
    const std::string name;
    bool pages_on_demand = false;

protected:
    explicit Adapter(std::string device_name);
};

// In bytes, or SIZE_MAX.
std::size_t lockable_memory();

// As system_error, for an action that locks memory.
[[gnu::cold]] Error locking_error(const char* action);

}  // namespace weft::memory
