// Sealing and checking vouchers.
#include "memory/region.h"

#include <cstring>
#include <span>

namespace weft::memory {
namespace {

// Each step is one-to-one, so no damage within a single byte goes unnoticed. It must be the same in every
// build, which std::hash is not.
template <class Sealed>
std::uint32_t checksum_of(const Sealed& sealed) {
    std::uint32_t sum = 1;
    for (const std::byte byte : std::as_bytes(std::span(&sealed, 1)).subspan(sizeof sealed.checksum))
        sum = (sum ^ std::to_integer<std::uint32_t>(byte)) * 16777619;
    return sum;
}

[[noreturn]] void reject(Voucher::Kind kind) {
    throw Error(WEFT_ERR_INVALID_ARGUMENT,
                kind == Voucher::Kind::key
                    ? "this is not a whole key; pass the bytes and the length from weft_region_pack_key"
                    : "this is not a whole region; pass the bytes and the length from weft_region_export");
}

}  // namespace

void Voucher::seal() { checksum = checksum_of(*this); }
void Pinning::seal() { checksum = checksum_of(*this); }

Voucher Voucher::read(const void* bytes, std::size_t size, Kind kind) {
    Voucher voucher{};
    if (size == sizeof voucher) std::memcpy(&voucher, bytes, size);
    if (voucher.checksum != checksum_of(voucher) || voucher.kind != kind) reject(kind);
    if (voucher.version != this_version || voucher.domain > AtomicDomain::adapter)
        throw Error(WEFT_ERR_UNSUPPORTED,
                    "another release of weft has made the region; link both with the same");
    return voucher;
}

PackedKey PackedKey::read(const void* bytes, std::size_t size) {
    PackedKey key{Voucher::read(bytes, std::min(size, sizeof(Voucher)), Voucher::Kind::key), {}};
    if (size != key.size()) reject(Voucher::Kind::key);
    if (size == sizeof(Voucher)) return key;
    std::memcpy(&key, bytes, size);
    if (key.pinning.checksum != checksum_of(key.pinning)) reject(Voucher::Kind::key);
    return key;
}

}  // namespace weft::memory
