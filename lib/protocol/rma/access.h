// What the program has asked an origin to do, and how far that has got. Its local buffer is a request's
// payload.
#pragma once

#include "memory/atomics.h"
#include "memory/key.h"

namespace weft::protocol {

struct Request;

namespace rma {

struct Place {
    const memory::Key* key;
    std::uint64_t address;
};

struct Access {
    enum class Kind : std::uint8_t { put, get, update, fence, flush };

    Kind kind;
    bool fetches = false;
    bool is_signal = false;
    bool holds_keys = false;
    bool has_lent = false;
    bool has_begun = false;
    Place place{};
    std::size_t length = 0;  // at the target
    std::size_t offset = 0;  // of the next byte to send

    weft_atomic_t atomic{};               // of an update, or of a put's signal
    const std::byte* operands = nullptr;  // of an accumulate
    Place signal{};                       // trades with `place` once the put has left

    std::size_t received = 0;
    std::size_t unanswered = 0;  // its messages that fetch, or the flushes that a worker's one consists of
    std::uint64_t sequence = 0;  // that a flush waits for, or the number of a fence
    Request* whole = nullptr;    // the worker's flush that this one is part of

    memory::Update update() const { return memory::Update::of(atomic.op, atomic.element); }

    // A signal follows an emulated put through the lane.
    bool is_mapped() const { return place.key->is_mapped() && (!is_signal || signal.key->is_mapped()); }
};

}  // namespace rma
}  // namespace weft::protocol
