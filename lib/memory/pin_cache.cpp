// Finding, making and evicting registrations.
#include "memory/pin_cache.h"

#include <cerrno>

namespace weft::memory {
namespace {

// Of a pinned region, so many bytes around a buffer are registered with it.
constexpr std::size_t slab = 2 * MiB;

// What any later transfer may need.
constexpr unsigned full_access = Adapter::local_write | Adapter::remote_read | Adapter::remote_write;

}  // namespace

// Overlapping ranges are not merged: another thread may be giving up the pages beside a buffer, and madvise
// tells of that before it takes them.
Pin PinCache::pin(Adapter& adapter, Range range, unsigned access) noexcept {
    const std::lock_guard lock(mutex_);
    const Range pages = range.whole_pages();
    try {
        errno = 0;
        if (most_bytes_ != 0 && catch_up()) {
            const Kind on_demand =
                (access & Adapter::local_write) != 0 ? Kind::writable_on_demand : Kind::readable_on_demand;
            for (const Kind kind : {Kind::pinned, on_demand}) {
                if (Pin found = find({adapter.id, kind}, range)) return found;
            }
            errno = 0;
            if (Pin added = add_if_safe(adapter, on_demand, range)) return added;
        }
        // Memory that may only be read refuses the cache's full access.
        if (range.size() >= worth_pinning_once && errno != ENOMEM) {
            if (Pin once = enrol_with_room(adapter, pages, access)) return once;
        }
        if (errno == ENOMEM)
            log_.warn_once(locking_error("register a buffer, so it is copied, which is slower").what());
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
    return nullptr;
}

bool PinCache::catch_up() {
    try {
        if (!std::exchange(has_tried_watcher_, true)) watcher_ = std::make_unique<UnmapWatcher>();
    } catch (const Error& error) {
        log_.write(LogLevel::info, "%s; buffers are paged on demand, or registered for each transfer",
                   error.what());
    }
    return !watcher_ || watcher_->catch_up([this](Range changed) { drop(changed); });
}

Pin PinCache::find(Shelf shelf, Range range) {
    auto next = entries_.upper_bound({shelf, range.begin});
    if (next == entries_.begin()) return nullptr;
    Entry& entry = (--next)->second;
    if (entry.place.first != shelf || !entry.pin->range.contains(range)) return nullptr;
    entry.unlink();
    by_use_.push_back(entry);
    counts_.hits++;
    return entry.pin;
}

Pin PinCache::add_if_safe(Adapter& adapter, Kind on_demand, Range range) {
    const Range pages = range.whole_pages();
    if (pages.size() > most_bytes_) return nullptr;
    if (auto next = trusted_.upper_bound(range.begin); next != trusted_.begin()) {
        const Range region = (--next)->second;
        const Range around{std::max(region.begin, range.begin / slab * slab),
                           std::min<std::uint64_t>(region.end, round_up(range.end, slab))};
        if (region.contains(range))
            return add(adapter, Kind::pinned, around.size() <= most_bytes_ ? around : range);
    }
    if (watcher_ && watcher_->watch(pages)) return add(adapter, Kind::pinned, pages);
    return adapter.pages_on_demand ? add(adapter, on_demand, pages) : nullptr;
}

Pin PinCache::add(Adapter& adapter, Kind kind, Range range) {
    const Place place{{adapter.id, kind}, range.begin};
    for (auto inner = entries_.lower_bound(place); inner != entries_.end() &&
                                                   inner->first.first == place.first &&
                                                   range.contains(inner->second.pin->range);)
        inner = erase(inner);
    while (entries_.size() == most_entries || counts_.bytes > most_bytes_ - range.size())
        erase(entries_.find(by_use_.front().place));
    const unsigned rights = kind == Kind::readable_on_demand ? Adapter::remote_read : full_access;
    Pin pin = enrol_with_room(adapter, range, rights | (kind != Kind::pinned ? Adapter::on_demand : 0U));
    if (pin == nullptr) return nullptr;
    const auto [entry, is_new] = entries_.try_emplace(place, Entry{{}, place, pin});
    if (!is_new) return pin;
    by_use_.push_back(entry->second);
    counts_.bytes += range.size();
    return pin;
}

Pin PinCache::enrol_with_room(Adapter& adapter, Range range, unsigned access) {
    Pin pin = adapter.enrol(range, access);
    if (pin == nullptr && errno == ENOMEM && !entries_.empty() && range.size() <= lockable_memory()) {
        drop({0, UINT64_MAX});
        pin = adapter.enrol(range, access);
    }
    if (pin != nullptr) counts_.registrations++;
    return pin;
}

Pin PinCache::enrol(Adapter& adapter, Range range, unsigned access) noexcept {
    const std::lock_guard lock(mutex_);
    return enrol_with_room(adapter, range, access);
}

PinCache::Entries::iterator PinCache::erase(Entries::iterator entry) {
    entry->second.unlink();
    counts_.bytes -= entry->second.pin->range.size();
    return entries_.erase(entry);
}

void PinCache::drop(Range range) {
    for (auto first = entries_.begin(); first != entries_.end();) {
        const Shelf shelf = first->first.first;
        auto after = entries_.lower_bound({shelf, range.end});
        while (after != entries_.begin() && std::prev(after)->first.first == shelf &&
               std::prev(after)->second.pin->range.overlaps(range))
            erase(std::prev(after));
        first = entries_.upper_bound({shelf, UINT64_MAX});
    }
}

void PinCache::invalidate(Range range) noexcept {
    const std::lock_guard lock(mutex_);
    drop(range);
}

void PinCache::trust(Range range) noexcept {
    const std::lock_guard lock(mutex_);
    try {
        trusted_.emplace(range.begin, range);
    } catch (const std::bad_alloc&) {
        return;  // it is treated as any other memory
    }
}

void PinCache::distrust(Range range) noexcept {
    const std::lock_guard lock(mutex_);
    drop(range);
    for (auto [each, end] = trusted_.equal_range(range.begin); each != end; ++each) {
        if (each->second.end == range.end) return void(trusted_.erase(each));
    }
}

void PinCache::forget(const Adapter& adapter) noexcept {
    const std::lock_guard lock(mutex_);
    for (auto entry = entries_.lower_bound({{adapter.id, Kind::pinned}, 0});
         entry != entries_.end() && entry->first.first.first == adapter.id;)
        entry = erase(entry);
}

PinCache::Counts PinCache::counts() {
    const std::lock_guard lock(mutex_);
    counts_.entries = entries_.size();
    return counts_;
}

}  // namespace weft::memory
