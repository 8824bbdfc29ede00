// The rare cases of argument checking.
#include "api/boundary.h"

#include <algorithm>

namespace weft::api {
namespace {

bool is_zero(const void* bytes, std::size_t begin, std::size_t end) {
    const auto* first = static_cast<const char*>(bytes);
    return std::all_of(first + begin, first + end, [](char byte) { return byte == 0; });
}

protocol::Payload read_vector(const void* buffer, std::size_t count) {
    require(buffer != nullptr || count == 0, "buffer is NULL, but count is not 0");
    const std::span entries(static_cast<const weft_iov_t*>(buffer), count);
    std::size_t length = 0;
    for (const weft_iov_t& entry : entries) {
        require(entry.base != nullptr || entry.length == 0,
                "an entry of the vector has a length, but no base");
        require(!__builtin_add_overflow(length, entry.length, &length),
                "the vector's lengths overflow size_t");
    }
    if (count == 1) return {entries[0].base, length};
    return {entries, length};
}

}  // namespace

void reject(const char* sentence) { throw Error(WEFT_ERR_INVALID_ARGUMENT, sentence); }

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

protocol::Payload read_datatype(const void* buffer, std::size_t count, const weft_datatype_t* given,
                                Direction direction) {
    const weft_datatype_t datatype = read(given);
    switch (datatype.kind) {
    case WEFT_DATATYPE_CONTIGUOUS: return read_bytes(buffer, count);
    case WEFT_DATATYPE_IOV: return read_vector(buffer, count);
    case WEFT_DATATYPE_GENERIC:
        if (direction == Direction::send) {
            require(datatype.pack != nullptr, "sending a generic datatype needs its pack callback");
            return {buffer, count, datatype.pack};
        }
        require(datatype.unpack != nullptr, "receiving a generic datatype needs its unpack callback");
        return {buffer, count, datatype.unpack};
    default: throw Error(WEFT_ERR_UNSUPPORTED, "datatype->kind is unknown; use one of WEFT_DATATYPE_*");
    }
}

}  // namespace weft::api
