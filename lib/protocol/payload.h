// The caller's data for one operation, in any datatype, seen as a sequence of packed bytes.
#pragma once

#include <span>

#include "base/copy.h"
#include "base/status.h"

namespace weft::memory {
class Copy;
class Gpu;
}  // namespace weft::memory

namespace weft::protocol {

// Offsets must not decrease from one call to the next.
class Payload {
public:
    // A shorter entry is copied in less time than the kernel takes to get at it.
    static constexpr std::size_t long_entry = 16 * KiB;

    Payload() = default;
    Payload(const void* bytes, std::size_t length)
        : base_(const_cast<void*>(bytes)), length_(length), kind_(Kind::bytes) {}
    Payload(std::span<const weft_iov_t> entries, std::size_t length);
    Payload(const void* state, std::size_t length, weft_pack_t callback);
    Payload(const void* state, std::size_t length, weft_unpack_t callback);

    // In place: copying a whole payload reads its fresh stores in wider pieces, which stalls the CPU.
    void set_bytes(void* bytes, std::size_t length) {
        base_ = bytes;
        length_ = length;
        kind_ = Kind::bytes;
    }

    std::size_t length() const { return length_; }
    bool is_contiguous() const { return kind_ == Kind::bytes; }  // and in host memory
    bool is_one_run() const { return is_contiguous() || kind_ == Kind::gpu_bytes; }
    bool is_generic() const { return kind_ == Kind::generic; }
    bool is_on_gpu() const { return kind_ >= Kind::gpu_bytes; }

    // Whether the CPU gets at the bytes only through pack and unpack, which may fail.
    bool is_opaque() const { return kind_ >= Kind::generic; }

    // For bytes or a vector, of which some lie in GPU memory. Packing and unpacking then wait for a copy.
    void move_to(memory::Gpu& gpu);
    memory::Gpu* gpu() const { return is_on_gpu() ? gpu_ : nullptr; }

    // These two only add to a copy. Not for a generic payload.
    void copy_out(std::size_t offset, std::span<std::byte> to, memory::Copy& copy);
    void copy_in(std::size_t offset, std::span<const std::byte> from, memory::Copy& copy);

    std::byte* bytes() const { return static_cast<std::byte*>(base_); }

    // Whether it pays to move the bytes from or to where they lie.
    bool has_long_runs() const { return is_contiguous() || (kind_ == Kind::vector && long_entries_ != 0); }

    // Of such a vector: its entries from the one that was used last, and that one's offset.
    std::span<const weft_iov_t> entries() const { return {static_cast<weft_iov_t*>(base_), long_entries_}; }
    std::size_t entry_offset() const { return entry_offset_; }

    // Returns how many bytes it packed: all of `room`, unless a callback stops short, and 0 if one fails.
    std::size_t pack(std::size_t offset, std::span<std::byte> room) {
        if (!is_contiguous()) return pack_scattered(offset, room);
        copy_bytes(room.data(), bytes() + offset, room.size());
        return room.size();
    }

    // Fails unless it fills `room`, which has the payload's length.
    bool pack_whole(std::span<std::byte> room);

    // Drops what lies beyond the payload's length. Returns false if a callback fails.
    [[gnu::always_inline]] bool unpack(std::size_t offset, const std::byte* from, std::size_t size) {
        if (offset >= length_) return true;
        size = std::min(size, length_ - offset);
        if (!is_contiguous()) [[unlikely]]
            return unpack_scattered(offset, from, size);
        copy_bytes(bytes() + offset, from, size);
        return true;
    }

    // The bytes from `offset` on that lie together, up to `most`. Not for a generic payload.
    std::span<std::byte> run_at(std::size_t offset, std::size_t most) {
        return is_one_run() ? std::span(bytes() + offset, most) : scattered_run_at(offset, most);
    }

    // Where unpack would copy all of these bytes, or nullptr.
    std::byte* place_for(std::size_t offset, std::size_t size) const {
        return is_contiguous() && offset <= length_ && size <= length_ - offset ? bytes() + offset : nullptr;
    }

private:
    enum class Kind : std::uint8_t { bytes, vector, generic, gpu_bytes, gpu_vector };

    std::span<std::byte> scattered_run_at(std::size_t offset, std::size_t most);
    std::size_t pack_scattered(std::size_t offset, std::span<std::byte> room);
    bool unpack_scattered(std::size_t offset, const std::byte* from, std::size_t size);

    template <class Visit>
    void for_each_piece(std::size_t offset, std::size_t size, Visit visit);

    void* base_;  // of a vector: the entry that was used last
    std::size_t length_;
    Kind kind_ : 8;
    std::size_t entry_offset_ : 56;
    union {
        std::size_t long_entries_;  // from base_ on; 0 unless a vector's entries are long on average
        memory::Gpu* gpu_;
        weft_pack_t pack_;
        weft_unpack_t unpack_;
    };
};
static_assert(sizeof(Payload) == 32, "a short receive touches only two cache lines of its request");

}  // namespace weft::protocol
