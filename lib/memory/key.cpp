// Mapping a key's memory, and saying why an access is wrong.
#include "memory/key.h"

#include <cinttypes>

#include "base/text.h"

namespace weft::memory {

// Nothing orders an adapter's accesses with loads and stores, so a peer whose memory may be mapped gets none.
Key::Key(Regions& regions, const PackedKey& packed)
    : extent(packed.voucher.extent), domain_(packed.voucher.domain), block_(regions.map(packed.voucher)) {
    if (!regions.may_map(packed.voucher.context, packed.pinning.host)) adapter_keys_ = packed.pinning.keys;
    if (!block_ || extent.length > block_->capacity()) return;
    pointer_ = block_->bytes();
    is_withdrawn_ = &block_->is_withdrawn();
    if ((extent.flags & WEFT_REGION_LOCKED) != 0) guard_ = block_->guard();
}

void Key::refuse(Right right, std::uint64_t address, std::size_t size) const {
    if (right == may_update && (extent.flags & gpu_flags) != 0) {
        throw Error(
            WEFT_ERR_UNSUPPORTED,
            "atomics, accumulates and signals do not work on GPU memory; keep their targets in host memory");
    }
    if ((extent.flags & right) != 0) {
        throw Error(
            WEFT_ERR_ACCESS,
            format("the key's region forbids this access; its owner must make it without WEFT_REGION_NO_%s",
                   right == may_get ? "GET" : (right == may_put ? "PUT" : "ATOMICS")));
    }
    if (!extent.contains(address, size)) {
        throw Error(WEFT_ERR_ACCESS, format("%zu bytes at 0x%" PRIx64
                                            " lie outside the key's region of %" PRIu64 " bytes at 0x%" PRIx64
                                            "; pass an address in the target's process, within that range",
                                            size, address, extent.length, extent.address));
    }
    throw Error(
        WEFT_ERR_ACCESS,
        "the key is stale, since its region has been destroyed; keep a region until its peers have flushed");
}

}  // namespace weft::memory
