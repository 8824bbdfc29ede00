// Test data between guard bytes, in any of the datatypes.
#pragma once

#include <weft/weft.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::test {

// An operation's arguments.
struct Data {
    void* buffer = nullptr;
    std::size_t count = 0;
    const weft_datatype_t* datatype = nullptr;
};

enum class Layout { contiguous, vector, generic };
inline constexpr std::array layouts{Layout::contiguous, Layout::vector, Layout::generic};

class Buffer {
public:
    // Seed 0 gives a blank buffer, for receiving.
    explicit Buffer(std::size_t size, std::uint64_t seed = 0, Layout layout = Layout::contiguous);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    operator Data();

    std::size_t size() const { return size_; }
    std::string_view bytes() const { return {reinterpret_cast<const char*>(&bytes_[guard]), size_}; }

    std::span<unsigned char> with_guards() { return bytes_; }

    // Whether the first `length` bytes are the seed's, and all else is untouched.
    bool holds(std::uint64_t seed, std::size_t length) const;
    bool holds(std::uint64_t seed) const { return holds(seed, size_); }

    bool is_untouched_beyond(std::size_t length) const;

    // A generic datatype's callbacks fail once they would pass this offset.
    std::size_t fail_at = SIZE_MAX;

private:
    static constexpr std::size_t guard = 64;

    static weft_status_t pack(void* state, std::size_t offset, void* destination, std::size_t* length);
    static weft_status_t unpack(void* state, std::size_t offset, const void* source, std::size_t length);
    static std::vector<unsigned char> image(std::size_t size, std::uint64_t seed, std::size_t length);

    std::size_t size_;
    Layout layout_;
    std::vector<unsigned char> bytes_;
    std::vector<weft_iov_t> entries_;
    std::size_t next_offset_ = 0;
};

// What a buffer with that seed holds.
inline std::string pattern(std::size_t size, std::uint64_t seed) {
    return std::string(Buffer(size, seed).bytes());
}

}  // namespace weft::test
