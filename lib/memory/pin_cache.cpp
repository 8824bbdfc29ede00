// Finding, making and evicting registrations.
#include "memory/pin_cache.h"

#include <cerrno>

namespace weft::memory {
namespace {

// What any later transfer may need.
constexpr unsigned full_access = Adapter::local_write | Adapter::remote_read | Adapter::remote_write;

Range whole_pages(Range range) {
    const std::size_t page = getpagesize();
    return {range.begin / page * page, round_up(range.end, page)};
}

}  // namespace

// Overlapping ranges are not merged: another thread may be giving up the pages beside a buffer, and madvise
// tells of that before it takes them.
Pin PinCache::pin(Adapter& adapter, Range range, unsigned access) noexcept {
    const std::lock_guard lock(mutex_);
    const Range pages = whole_pages(range);
    try {
        errno = 0;
        if (most_bytes_ != 0 && catch_up()) {
            if (Pin found = find(adapter.id, range)) return found;
            errno = 0;
            if (Pin added = add_if_safe(adapter, range)) return added;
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

Pin PinCache::find(AdapterId adapter, Range range) {
    auto next = entries_.upper_bound({adapter, range.begin});
    if (next == entries_.begin()) return nullptr;
    Entry& entry = (--next)->second;
    if (entry.place.first != adapter || !entry.pin->range.contains(range)) return nullptr;
    entry.unlink();
    by_use_.push_back(entry);
    counts_.hits++;
    return entry.pin;
}

Pin PinCache::add_if_safe(Adapter& adapter, Range range) {
    const Range pages = whole_pages(range);
    if (pages.size() > most_bytes_) return nullptr;
    if (auto next = trusted_.upper_bound(range.begin); next != trusted_.begin()) {
        const Range region = (--next)->second;
        if (region.contains(range)) return add(adapter, region.size() <= most_bytes_ ? region : range, 0);
    }
    if (watcher_ && watcher_->watch(pages)) return add(adapter, pages, 0);
    return adapter.pages_on_demand ? add(adapter, pages, Adapter::on_demand) : nullptr;
}

Pin PinCache::add(Adapter& adapter, Range range, unsigned more_access) {
    const Place place{adapter.id, range.begin};
    for (auto inner = entries_.lower_bound(place); inner != entries_.end() &&
                                                   inner->first.first == adapter.id &&
                                                   range.contains(inner->second.pin->range);)
        inner = erase(inner);
    while (entries_.size() == most_entries || counts_.bytes > most_bytes_ - range.size())
        erase(entries_.find(by_use_.front().place));
    Pin pin = enrol_with_room(adapter, range, full_access | more_access);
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
        const AdapterId adapter = first->first.first;
        auto after = entries_.lower_bound({adapter, range.end});
        while (after != entries_.begin() && std::prev(after)->first.first == adapter &&
               std::prev(after)->second.pin->range.overlaps(range))
            erase(std::prev(after));
        first = entries_.upper_bound({adapter, UINT64_MAX});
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
    for (auto entry = entries_.lower_bound({adapter.id, 0});
         entry != entries_.end() && entry->first.first == adapter.id;)
        entry = erase(entry);
}

PinCache::Counts PinCache::counts() {
    const std::lock_guard lock(mutex_);
    counts_.entries = entries_.size();
    return counts_;
}

}  // namespace weft::memory
