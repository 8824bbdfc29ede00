// Test data.
#include "support/buffer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace weft::test {

std::vector<unsigned char> Buffer::image(std::size_t size, std::uint64_t seed, std::size_t length) {
    std::vector<unsigned char> bytes(size + 2 * guard, 0xa5);
    for (std::size_t at = 0; seed != 0 && at < length; at += 8) {
        const std::uint64_t word = (seed * 0x9e3779b97f4a7c15 + at) * 0xbf58476d1ce4e5b9;
        std::memcpy(&bytes[guard + at], &word, std::min<std::size_t>(8, length - at));
    }
    return bytes;
}

Buffer::Buffer(std::size_t size, std::uint64_t seed, Layout layout)
    : size_(size), layout_(layout), bytes_(image(size, seed, size)) {
    for (std::size_t at = 0, piece = 1; layout == Layout::vector && at < size; piece = piece * 7 % 9973) {
        entries_.push_back({nullptr, 0});
        entries_.push_back({&bytes_[guard + at], std::min(piece, size - at)});
        at += entries_.back().length;
    }
}

Buffer::operator Data() {
    static constexpr weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
    static constexpr weft_datatype_t generic{sizeof generic, WEFT_DATATYPE_GENERIC, pack, unpack};
    if (layout_ == Layout::vector) return {entries_.data(), entries_.size(), &vector};
    if (layout_ == Layout::generic) return {this, size_, &generic};
    return {&bytes_[guard], size_, nullptr};
}

bool Buffer::holds(std::uint64_t seed, std::size_t length) const {
    return bytes_ == image(size_, seed, length);
}

bool Buffer::is_untouched_beyond(std::size_t length) const {
    const std::vector<unsigned char> blank = image(size_ - length, 0, 0);
    return std::equal(blank.begin(), blank.begin() + guard, bytes_.begin()) &&
           std::equal(blank.begin() + guard, blank.end(), bytes_.begin() + guard + length);
}

// Like MPI's convertor, it does not split an element, which here has 12 bytes.
weft_status_t Buffer::pack(void* state, std::size_t offset, void* destination, std::size_t* length) {
    auto& buffer = *static_cast<Buffer*>(state);
    EXPECT_EQ(offset, buffer.next_offset_);
    EXPECT_LE(offset + *length, buffer.size_);
    if (offset + *length > buffer.fail_at) return WEFT_ERR_SYSTEM;
    if (offset + *length < buffer.size_) *length -= *length % 12;
    std::memcpy(destination, &buffer.bytes_[guard + offset], *length);
    buffer.next_offset_ = offset + *length;
    return WEFT_OK;
}

weft_status_t Buffer::unpack(void* state, std::size_t offset, const void* source, std::size_t length) {
    auto& buffer = *static_cast<Buffer*>(state);
    EXPECT_EQ(offset, buffer.next_offset_);
    EXPECT_LE(offset + length, buffer.size_);
    if (offset + length > buffer.fail_at) return WEFT_ERR_SYSTEM;
    std::memcpy(&buffer.bytes_[guard + offset], source, length);
    buffer.next_offset_ = offset + length;
    return WEFT_OK;
}

}  // namespace weft::test
