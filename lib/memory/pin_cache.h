// A context's registrations of the program's buffers, kept for their next transfer. None is ever stale: it is
// kept only if the kernel reports changes of its range, if the adapter follows the page tables, or if the
// range is a pinned region. Any thread may call it.
#pragma once

#include <map>
#include <mutex>

#include "base/list.h"
#include "base/log.h"
#include "memory/unmap_watcher.h"

namespace weft::memory {

class PinCache {
public:
    static constexpr std::size_t most_entries = 4096;

    // To register memory for a single transfer takes as long as to copy this much.
    static constexpr std::size_t worth_pinning_once = 256 * KiB;

    struct Counts {
        std::uint64_t hits = 0;
        std::uint64_t registrations = 0;
        std::size_t entries = 0;
        std::size_t bytes = 0;
    };

    PinCache(std::size_t most_bytes, Log& log) : most_bytes_(most_bytes), log_(log) {}

    // For one transfer. After nullptr, the caller copies instead. `access` has Adapter::Access bits.
    Pin pin(Adapter& adapter, Range range, unsigned access) noexcept;

    // A registration outside the cache, for which the cache gives up the lockable memory that it holds.
    Pin enrol(Adapter& adapter, Range range, unsigned access) noexcept;

    // In between, the range keeps its pages.
    void trust(Range range) noexcept;
    void distrust(Range range) noexcept;

    void invalidate(Range range) noexcept;
    void forget(const Adapter& adapter) noexcept;

    Counts counts();

private:
    // An adapter asks for all that a registration on demand allows at each page fault, so one that may write
    // fails on memory that may only be read, and must not serve a send.
    enum class Kind : std::uint8_t { pinned, writable_on_demand, readable_on_demand };
    using Shelf = std::pair<AdapterId, Kind>;
    using Place = std::pair<Shelf, std::uint64_t>;

    struct Entry : ListNode {
        Place place;
        Pin pin;
    };
    using Entries = std::map<Place, Entry>;

    Pin find(Shelf shelf, Range range);
    Pin add(Adapter& adapter, Kind kind, Range range);
    Pin add_if_safe(Adapter& adapter, Kind on_demand, Range range);
    Pin enrol_with_room(Adapter& adapter, Range range, unsigned access);
    bool catch_up();
    void drop(Range range);
    Entries::iterator erase(Entries::iterator entry);

    const std::size_t most_bytes_;
    Log& log_;
    std::mutex mutex_;
    Entries entries_;     // none of a shelf lies within another, so their ends are in order too
    List<Entry> by_use_;  // the least recently used first
    std::multimap<std::uint64_t, Range> trusted_;
    Counts counts_;
    bool has_tried_watcher_ = false;
    std::unique_ptr<UnmapWatcher> watcher_;
};

}  // namespace weft::memory
