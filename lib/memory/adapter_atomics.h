// Updates in an adapter's atomic domain. An origin with a lane to that adapter asks it for the two that it
// has. All others reach the target as messages, and the target has its own adapter compare and swap the
// surrounding word until that succeeds, so the loop crosses no network.
#pragma once

#include "memory/adapter.h"
#include "memory/atomics.h"

namespace weft::memory {

// If an adapter has that update of one element. `operands` is as for Update::apply.
std::optional<WordUpdate> as_word_update(Update update, const void* operands);

struct AtomicUnit {
    // As Update::apply. Returns false if the adapter has failed.
    bool apply(Update update, std::byte* elements, const std::byte* operands, void* results,
               std::size_t count) const;

    Adapter* adapter = nullptr;
    std::uint32_t key = 0;

private:
    std::optional<std::uint64_t> apply_to_one(Update update, std::byte* element,
                                              const std::byte* operands) const;
};

}  // namespace weft::memory
