// A pinned region's rights and its atomic domain.
#include "memory/pinner.h"

#include <cerrno>

namespace weft::memory {
namespace {

// Verbs allows no remote change without the local right to write.
unsigned access_for(std::uint32_t flags, bool does_atomics) {
    return ((flags & may_get) == 0 ? Adapter::remote_read : 0U) |
           ((flags & may_put) == 0 ? Adapter::remote_write | Adapter::local_write : 0U) |
           (does_atomics ? Adapter::remote_atomic | Adapter::local_write : 0U);
}

}  // namespace

void Pinner::pin(Region& region) const {
    constexpr std::uint32_t wishes = WEFT_REGION_PINNED | WEFT_REGION_ADAPTER_ATOMICS;
    std::uint32_t& flags = region.extent.flags;
    const std::uint32_t asked = std::exchange(flags, flags & ~wishes);
    const Range range = region.extent.range();
    const bool wants_atomics = (asked & WEFT_REGION_ADAPTER_ATOMICS) != 0;
    if (wants_atomics &&
        ((range.begin | range.end) % sizeof(std::uint64_t) != 0 ||
         (asked & (WEFT_REGION_LOCKED | WEFT_REGION_NO_ATOMICS | WEFT_REGION_SPARSE)) != 0)) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            "with WEFT_REGION_ADAPTER_ATOMICS, pass an address and a length that are multiples of 8, and "
            "none of WEFT_REGION_LOCKED, WEFT_REGION_NO_ATOMICS and WEFT_REGION_SPARSE");
    }
    if ((asked & wishes) == 0 || (asked & WEFT_REGION_SPARSE) != 0 || range.size() == 0) return;
    for (Adapter* adapter : adapters) {
        if (region.exposure.count == AdapterKeys::most) break;
        const bool does_atomics = wants_atomics && region.exposure.count == 0 && adapter->open_atomics();
        const Pin pin = cache.enrol(*adapter, range, access_for(asked, does_atomics));
        if (pin == nullptr) {
            log.warn_once(
                locking_error("pin a region, so its accesses go as messages, which is slower").what());
            break;
        }
        region.exposure.add(adapter->id, pin);
        flags |= does_atomics ? wishes : WEFT_REGION_PINNED;
        if (does_atomics) region.atomic_unit = {adapter, pin->remote_key};
    }
}

}  // namespace weft::memory
