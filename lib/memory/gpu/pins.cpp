// Finding, making and evicting registrations of GPU memory.
#include "memory/gpu/pins.h"

#include <algorithm>

#include "base/units.h"
#include "memory/gpu/gpus.h"

namespace weft::memory {
namespace {

// A dma-buf covers whole pages of the host.
Range host_pages(Range range) {
    const std::size_t page = getpagesize();
    return {range.begin / page * page, round_up(range.end, page)};
}

}  // namespace

// Managed memory moves, and so cannot be registered. An allocation that fits is registered whole.
Pin GpuPins::pin(Adapter& adapter, Range range) noexcept {
    const Allocation allocation = gpus_.look_up(reinterpret_cast<const void*>(range.begin));
    if (allocation.type != Type::cuda || allocation.gpu == nullptr || !allocation.range.contains(range))
        return nullptr;
    const std::lock_guard lock(mutex_);
    const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.adapter == adapter.id && entry.allocation.id == allocation.id &&
               (entry.pin == nullptr || entry.pin->range.contains(range));
    });
    if (known != entries_.end()) {
        std::rotate(known, known + 1, entries_.end());
        return entries_.back().pin;
    }
    const Range whole = host_pages(allocation.range);
    const Range pages = whole.size() <= most_bytes_ ? whole : host_pages(range);
    try {
        return pages.size() <= most_bytes_ ? add(adapter, allocation, pages) : nullptr;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

Pin GpuPins::add(Adapter& adapter, const Allocation& allocation, Range pages) {
    drop_freed();
    if (entries_.size() == most_entries) entries_.erase(entries_.begin());
    const auto size_here = [&](const Entry& entry) {
        return entry.adapter == adapter.id && entry.pin ? entry.pin->range.size() : 0;
    };
    std::size_t bytes = 0;
    for (const Entry& entry : entries_) bytes += size_here(entry);
    while (bytes > most_bytes_ - pages.size()) {
        const auto oldest = std::ranges::find_if(entries_, size_here);
        bytes -= size_here(*oldest);
        entries_.erase(oldest);
    }

    const Pin pin = adapter.enrol_gpu(pages, allocation.gpu->view_for_adapter(pages));
    if (pin == nullptr) {
        log_.write(LogLevel::info, "%s takes %zu bytes of GPU memory neither as a dma-buf nor as peer memory",
                   adapter.name.c_str(), pages.size());
    }
    return entries_.emplace_back(Entry{adapter.id, allocation, pin}).pin;
}

void GpuPins::drop_freed() {
    std::erase_if(entries_, [&](const Entry& entry) { return !gpus_.is_live(entry.allocation); });
}

bool GpuPins::sweep() noexcept {
    const std::lock_guard lock(mutex_);
    drop_freed();
    return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.pin != nullptr; });
}

}  // namespace weft::memory
