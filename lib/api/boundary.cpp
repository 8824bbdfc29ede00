// The rare cases of argument checking, and results that are bytes or text.
#include "api/boundary.h"

#include <algorithm>
#include <cmath>

namespace weft::api {
namespace {

bool is_zero(const void* bytes, std::size_t begin, std::size_t end) {
    const auto* first = static_cast<const char*>(bytes);
    return std::all_of(first + begin, first + end, [](char byte) { return byte == 0; });
}

}  // namespace

void reject(const char* sentence) { throw Error(WEFT_ERR_INVALID_ARGUMENT, sentence); }

void reject_flags() {
    throw Error(WEFT_ERR_UNSUPPORTED,
                "the flags have one that this call does not take; see its man page, or link a later weft");
}

void reject_gpu_memory(memory::Gpus& gpus, const void* address, const char* what) {
    if (address != nullptr && gpus.look_up(address).type != memory::Type::host)
        throw Error(WEFT_ERR_UNSUPPORTED, std::string(what) + " cannot lie in GPU memory; pass host memory");
}

Status hand_out(std::span<const std::byte> own, const void** bytes, std::size_t* length) {
    require(bytes != nullptr && length != nullptr, "this call needs places for the bytes and their length");
    *bytes = own.data();
    *length = own.size();
    return WEFT_OK;
}

Status write_text(const std::string& whole, char* text, std::size_t size, std::size_t* length) {
    require(text != nullptr || size == 0, "this call needs a place for the text, unless its size is 0");
    if (size != 0) text[whole.copy(text, size - 1)] = '\0';
    if (length != nullptr) *length = whole.size();
    return WEFT_OK;
}

std::optional<Seconds> read_timeout(double seconds) {
    // Thirty years, which the clock can still add.
    constexpr double longest = 1e9;
    require(!std::isnan(seconds), "the timeout is not a number");
    return seconds < 0 || seconds > longest ? std::nullopt : std::optional(Seconds(seconds));
}

void read_other_size(const void* given, void* known, std::size_t known_size, std::size_t least_size) {
    const std::size_t size = *static_cast<const std::size_t*>(given);
    require(size >= least_size && size <= most_struct_size &&
                (size > known_size || size % alignof(std::size_t) == 0),
            "a struct's size member is wrong; set it to the struct's sizeof");
    if (size > known_size && !is_zero(given, known_size, size)) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    "a struct sets a member that this release lacks; link a later weft");
    }
    std::memcpy(known, given, std::min(size, known_size));
}

}  // namespace weft::api
