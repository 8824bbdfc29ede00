// The C functions of regions and keys.
#include "api/boundary.h"

using namespace weft;
using namespace weft::api;

namespace {

using memory::Region;
using memory::Voucher;

template <class Make>
Status make_region(weft_context_t* context, const weft_region_params_t* params, weft_region_t** region,
                   Make make) noexcept {
    return guarded([&] {
        clear_results(region);
        require(context != nullptr && region != nullptr,
                "this call needs a context and a place for the region");
        const std::uint64_t flags = read(params).flags;
        require_flags(flags, memory::all_rights | WEFT_REGION_SPARSE | WEFT_REGION_LOCKED |
                                 WEFT_REGION_PINNED | WEFT_REGION_ADAPTER_ATOMICS | memory::gpu_flags);
        require((flags & memory::gpu_flags) != memory::gpu_flags,
                "the flags name two kinds of memory; pass one");
        *region = reinterpret_cast<weft_region_t*>(&make(from(context)->regions, flags));
        return WEFT_OK;
    });
}

Region& region_of(weft_region_t* handle) {
    require(handle != nullptr, "the region is NULL; pass one from weft_region_register or its kin");
    return *reinterpret_cast<Region*>(handle);
}

}  // namespace

weft_status_t weft_region_register(weft_context_t* context, void* address, size_t length,
                                   const weft_region_params_t* params, weft_region_t** region) {
    return make_region(context, params, region,
                       [&](memory::Regions& regions, std::uint32_t flags) -> Region& {
                           return regions.add(address, length, flags);
                       });
}

weft_status_t weft_region_allocate(weft_context_t* context, size_t length, const weft_region_params_t* params,
                                   weft_region_t** region) {
    return make_region(context, params, region,
                       [&](memory::Regions& regions, std::uint32_t flags) -> Region& {
                           return regions.allocate(length, flags);
                       });
}

weft_status_t weft_region_allocate_at(weft_context_t* context, void* address, size_t length,
                                      const weft_region_params_t* params, weft_region_t** region) {
    return make_region(
        context, params, region, [&](memory::Regions& regions, std::uint32_t flags) -> Region& {
            require(address != nullptr && reinterpret_cast<std::uintptr_t>(address) % getpagesize() == 0 &&
                        length != 0,
                    "weft_region_allocate_at needs an address that starts a page, and a length");
            if ((flags & (WEFT_REGION_LOCKED | memory::gpu_flags)) != 0) reject_flags();
            return regions.allocate_at(address, length, flags);
        });
}

weft_status_t weft_region_import(weft_context_t* context, const void* exported, size_t length,
                                 const weft_region_params_t* params, weft_region_t** region) {
    return make_region(
        context, params, region, [&](memory::Regions& regions, std::uint32_t flags) -> Region& {
            require(exported != nullptr, "weft_region_import needs the bytes from weft_region_export");
            return regions.import(Voucher::read(exported, length, Voucher::Kind::exported), flags);
        });
}

void weft_region_destroy(weft_region_t* region) {
    if (region != nullptr) region_of(region).owner->remove(region_of(region));
}

weft_status_t weft_region_query(weft_region_t* region, weft_region_info_t* info) {
    return guarded([&] {
        const Region& self = region_of(region);
        return write(info, {0, reinterpret_cast<void*>(self.extent.address), self.extent.length,
                            self.extent.flags, self.block ? self.block->page_size() : 0});
    });
}

weft_status_t weft_region_pack_key(weft_region_t* region, const void** packed, size_t* length) {
    return guarded([&] {
        clear_results(packed, length);
        const memory::PackedKey& key = region_of(region).key;
        return hand_out(std::as_bytes(std::span(&key, 1)).first(key.size()), packed, length);
    });
}

weft_status_t weft_region_export(weft_region_t* region, const void** exported, size_t* length) {
    return guarded([&] {
        clear_results(exported, length);
        const Region& self = region_of(region);
        if (!self.block || self.is_imported) {
            throw Error(
                WEFT_ERR_UNSUPPORTED,
                "another process can map only host memory that this one has allocated; export a region from "
                "weft_region_allocate");
        }
        return hand_out(std::as_bytes(std::span(&self.exported, 1)), exported, length);
    });
}

weft_status_t weft_key_unpack(weft_context_t* context, const void* packed, size_t length, weft_key_t** key) {
    return guarded([&] {
        clear_results(key);
        require(context != nullptr && packed != nullptr && key != nullptr,
                "weft_key_unpack needs a context, a packed key and a place for the key");
        const auto checked = memory::PackedKey::read(packed, length);
        *key = reinterpret_cast<weft_key_t*>(new memory::Key(from(context)->regions, checked));
        return WEFT_OK;
    });
}

void weft_key_destroy(weft_key_t* key) {
    if (key != nullptr) from(key)->let_go();
}

weft_status_t weft_key_query(const weft_key_t* key, weft_key_info_t* info) {
    return guarded([&] {
        const memory::Key& self = key_of(key);
        const memory::Extent& extent = self.extent;
        return write(info, {0, extent.address, extent.length, extent.flags,
                            self.is_mapped() ? self.pointer_to(extent.address) : nullptr});
    });
}
