// Storing a stream's bytes in chunks, within the budget for unexpected messages.
#include "protocol/stream/backlog.h"

#include "protocol/worker.h"

namespace weft::protocol::stream {
namespace {

// Chunks grow with the backlog, so that a quiet stream takes little memory and a busy one few allocations.
constexpr std::size_t least_footprint = 256;
constexpr std::size_t usual_footprint = 64 * KiB;

}  // namespace

void Backlog::append(const std::byte* bytes, std::size_t size) {
    Chunk* last = chunks_.last();
    const std::size_t fitting = last != nullptr ? std::min(size, last->capacity - last->end) : 0;
    if (const std::size_t rest = size - fitting; rest != 0) {
        const std::size_t footprint = BufferCache::capacity_for(
            std::max(sizeof(Chunk) + rest, std::clamp(size_, least_footprint, usual_footprint)));
        void* memory = worker_.buffers.take(footprint);
        Chunk& added =
            *std::construct_at(static_cast<Chunk*>(memory), Chunk{{}, footprint - sizeof(Chunk), 0, rest});
        copy_bytes(added.bytes(), bytes + fitting, rest);
        chunks_.push_back(added);
        worker_.flow_control.charge(footprint);
    }
    if (fitting != 0) {
        copy_bytes(last->bytes() + last->end, bytes, fitting);
        last->end += fitting;
    }
    size_ += size;
}

bool Backlog::read(Payload& payload, std::size_t size) {
    bool unpacked = true;
    Chunk* next = chunks_.first();
    for (std::size_t done = 0; done < size && next != nullptr;) {
        Chunk& chunk = *std::exchange(next, chunks_.after(*next));
        const std::size_t piece = std::min(size - done, chunk.end - chunk.begin);
        unpacked = unpacked && payload.unpack(done, chunk.bytes() + chunk.begin, piece);
        done += piece;
        size_ -= piece;
        chunk.begin += piece;
        if (chunk.begin == chunk.end) free(worker_, take(chunk));
    }
    return unpacked;
}

Chunk& Backlog::take(Chunk& chunk) {
    chunk.unlink();
    size_ -= chunk.end - chunk.begin;
    worker_.flow_control.refund(chunk.footprint());
    return chunk;
}

void Backlog::clear() {
    for (Chunk* next = chunks_.first(); next != nullptr;)
        free(worker_, take(*std::exchange(next, chunks_.after(*next))));
}

void free(Worker& worker, Chunk& chunk) {
    worker.buffers.give_back(reinterpret_cast<std::byte*>(&chunk), chunk.footprint());
}

}  // namespace weft::protocol::stream
