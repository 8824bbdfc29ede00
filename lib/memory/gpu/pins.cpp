// Finding, making and evicting registrations of GPU memory.
#include "memory/gpu/pins.h"

#include <algorithm>

#include "memory/gpu/gpus.h"

namespace weft::memory {

// An allocation is registered whole, unless that is too much for the setting or for the GPU.
Pin GpuPins::pin(Adapter& adapter, Range range) noexcept {
    const Allocation allocation = gpus_.look_up(reinterpret_cast<const void*>(range.begin));
    if (!allocation.is_shareable || allocation.gpu == nullptr || !allocation.range.contains(range))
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
    // A dma-buf covers whole pages of the host.
    const Range whole = allocation.range.whole_pages();
    const Range part = range.whole_pages();
    if (part.size() > most_bytes_) return nullptr;
    try {
        drop_freed();
        if (entries_.size() == most_entries) entries_.erase(entries_.begin());
        Pin pin = whole.size() <= most_bytes_ ? enrol(adapter, *allocation.gpu, whole) : nullptr;
        if (pin == nullptr && part.size() != whole.size()) pin = enrol(adapter, *allocation.gpu, part);
        return entries_.emplace_back(Entry{adapter.id, allocation, pin}).pin;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

Pin GpuPins::enrol(Adapter& adapter, Gpu& gpu, Range pages) {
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

    Pin pin = adapter.enrol_gpu(pages, gpu.view_for_adapter(pages));
    if (pin == nullptr) {
        log_.write(LogLevel::info, "%s takes %zu bytes of GPU memory neither as a dma-buf nor as peer memory",
                   adapter.name.c_str(), pages.size());
    }
    return pin;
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
