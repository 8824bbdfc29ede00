// Packing and unpacking vectors, generic datatypes and GPU memory.
#include "protocol/payload.h"

#include "memory/gpu/copy.h"

namespace weft::protocol {

Payload::Payload(std::span<const weft_iov_t> entries, std::size_t length)
    : base_(const_cast<weft_iov_t*>(entries.data())),
      length_(length),
      kind_(Kind::vector),
      entry_offset_(0),
      long_entries_(entries.size() <= length / long_entry ? entries.size() : 0) {}

Payload::Payload(const void* state, std::size_t length, weft_pack_t callback)
    : base_(const_cast<void*>(state)), length_(length), kind_(Kind::generic), pack_(callback) {}

Payload::Payload(const void* state, std::size_t length, weft_unpack_t callback)
    : base_(const_cast<void*>(state)), length_(length), kind_(Kind::generic), unpack_(callback) {}

void Payload::move_to(memory::Gpu& gpu) {
    kind_ = is_contiguous() ? Kind::gpu_bytes : Kind::gpu_vector;
    gpu_ = &gpu;
}

std::span<std::byte> Payload::scattered_run_at(std::size_t offset, std::size_t most) {
    auto* entry = static_cast<weft_iov_t*>(base_);
    for (; offset - entry_offset_ >= entry->length; entry++) entry_offset_ += entry->length;
    if (has_long_runs()) long_entries_ -= entry - static_cast<weft_iov_t*>(base_);
    base_ = entry;
    const std::size_t skipped = offset - entry_offset_;
    return {static_cast<std::byte*>(entry->base) + skipped, std::min(entry->length - skipped, most)};
}

template <class Visit>
void Payload::for_each_piece(std::size_t offset, std::size_t size, Visit visit) {
    for (std::size_t done = 0; done < size;) {
        const std::span<std::byte> piece = run_at(offset + done, size - done);
        visit(piece.data(), done, piece.size());
        done += piece.size();
    }
}

void Payload::copy_out(std::size_t offset, std::span<std::byte> to, memory::Copy& copy) {
    for_each_piece(offset, to.size(), [&](const std::byte* piece, std::size_t done, std::size_t size) {
        copy.add(to.data() + done, piece, size);
    });
}

void Payload::copy_in(std::size_t offset, std::span<const std::byte> from, memory::Copy& copy) {
    for_each_piece(offset, from.size(), [&](std::byte* piece, std::size_t done, std::size_t size) {
        copy.add(piece, from.data() + done, size);
    });
}

std::size_t Payload::pack_scattered(std::size_t offset, std::span<std::byte> room) {
    if (is_on_gpu()) {
        memory::Copy copy;
        copy.begin(*gpu_);
        copy_out(offset, room, copy);
        return copy.finish() ? room.size() : 0;
    }
    if (is_generic()) {
        std::size_t packed = room.size();
        return pack_(base_, offset, room.data(), &packed) == WEFT_OK && packed <= room.size() ? packed : 0;
    }
    for_each_piece(offset, room.size(), [&](const std::byte* piece, std::size_t done, std::size_t size) {
        copy_bytes(room.data() + done, piece, size);
    });
    return room.size();
}

bool Payload::pack_whole(std::span<std::byte> room) {
    for (std::size_t done = 0; done < room.size();) {
        const std::size_t packed = pack(done, room.subspan(done));
        if (packed == 0) return false;
        done += packed;
    }
    return true;
}

bool Payload::unpack_scattered(std::size_t offset, const std::byte* from, std::size_t size) {
    if (is_on_gpu()) {
        memory::Copy copy;
        copy.begin(*gpu_);
        copy_in(offset, {from, size}, copy);
        return copy.finish();
    }
    if (is_generic()) return size == 0 || unpack_(base_, offset, from, size) == WEFT_OK;
    for_each_piece(offset, size, [&](std::byte* piece, std::size_t done, std::size_t length) {
        copy_bytes(piece, from + done, length);
    });
    return true;
}

}  // namespace weft::protocol
