// Making receive buffers as they are needed, and finding them again.
#include "protocol/raw/buffers.h"

#include <algorithm>

namespace weft::protocol::raw {
namespace {

constexpr std::size_t most_per_chunk = 256;

}  // namespace

// The extra line keeps the buffers' first bytes out of one cache set.
Buffers::Buffers(const Placement& placement, std::size_t size, std::size_t most, std::size_t budget)
    : placement_{placement.headroom, std::max(placement.alignment, cache_line), placement.offset},
      stride_(round_up(placement.headroom + size + cache_line, placement_.alignment)),
      left_to_make_(most != 0 ? most : std::max<std::size_t>(budget / stride_, 1)) {}

// Pages that no packet has reached take no memory.
void Buffers::grow() {
    const std::size_t count = std::min(next_count_, left_to_make_);
    Chunk made;
    made.memory = std::make_unique_for_overwrite<std::byte[]>(count * stride_ + placement_.alignment);
    made.buffers.resize(count);
    std::byte* data = made.memory.get() + placement_.headroom;
    data += -(reinterpret_cast<std::uintptr_t>(data) + placement_.offset) % placement_.alignment;
    Chunk& chunk = chunks_.emplace(reinterpret_cast<std::uintptr_t>(data), std::move(made)).first->second;
    for (Buffer& buffer : chunk.buffers) {
        buffer.data = data + (&buffer - chunk.buffers.data()) * stride_;
        give_back(buffer);
    }
    left_to_make_ -= count;
    next_count_ = std::min(2 * count, most_per_chunk);
}

Buffer* Buffers::find(const void* data) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    const auto chunk = chunks_.lower_bound(address);
    if (chunk == chunks_.end()) return nullptr;
    std::vector<Buffer>& buffers = chunk->second.buffers;
    const std::size_t index = (address - chunk->first) / stride_;
    return index < buffers.size() && buffers[index].data == data ? &buffers[index] : nullptr;
}

}  // namespace weft::protocol::raw
