// Texts, and the datatypes that carry them.
#include "simulation/cargo.h"

#include <algorithm>
#include <cstring>

#include "simulation/chance.h"
#include "simulation/world.h"

namespace weft::simulation {

Text text_of(std::uint64_t number, std::size_t length, std::size_t offset) {
    std::vector<std::uint64_t> words(length / 8 + 2);
    std::uint64_t word = (number + 1) * 0x9e3779b97f4a7c15 + offset / 8 * 0xbf58476d1ce4e5b9;
    for (std::uint64_t& each : words) each = word += 0xbf58476d1ce4e5b9;
    const auto* first = reinterpret_cast<const unsigned char*>(words.data()) + offset % 8;
    return {first, first + length};
}

Cargo::Cargo(Text bytes, bool may_be_generic)
    : buffer(bytes.data()), count(bytes.size()), bytes_(std::move(bytes)) {
    static constexpr weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
    static constexpr weft_datatype_t generic{sizeof generic, WEFT_DATATYPE_GENERIC, pack, unpack};
    if (one_in(4)) {
        const std::size_t longest = size() / 16 + size_up_to(size()) + 1;
        for (std::size_t at = 0; at < size(); at += entries_.back().length)
            entries_.push_back({&bytes_[at], one_in(5) ? 0 : std::min(size() - at, 1 + below(longest))});
        buffer = entries_.data();
        count = entries_.size();
        datatype = &vector;
    } else if (may_be_generic && one_in(4)) {
        buffer = this;
        datatype = &generic;
    }
}

bool Cargo::holds(View start) const {
    if (start.size() > size() || !std::equal(start.begin(), start.end(), bytes_.begin())) return false;
    const View rest = View(bytes_).subspan(start.size());
    return rest.empty() || (rest[0] == blank_byte && std::equal(rest.begin() + 1, rest.end(), rest.begin()));
}

void Cargo::take_back() {
    std::ranges::fill(bytes_, blank_byte);
    std::ranges::fill(entries_, weft_iov_t{nullptr, SIZE_MAX / 4});
    is_taken_back_ = true;
}

bool Cargo::was_left_alone() const { return holds({}); }

void Cargo::pass(std::size_t offset, std::size_t length) {
    expect(!is_taken_back_, "a datatype's callback ran after its operation had completed");
    expect(offset == next_offset_ && length <= size() - offset, "a datatype's callback got a wrong range");
    next_offset_ = offset + length;
}

weft_status_t Cargo::pack(void* state, std::size_t offset, void* to, std::size_t* length) {
    auto& cargo = *static_cast<Cargo*>(state);
    if (*length > 12 && one_in(2)) *length -= below(12);
    cargo.pass(offset, *length);
    std::memcpy(to, &cargo.bytes_[offset], *length);
    return WEFT_OK;
}

weft_status_t Cargo::unpack(void* state, std::size_t offset, const void* from, std::size_t length) {
    auto& cargo = *static_cast<Cargo*>(state);
    cargo.pass(offset, length);
    std::copy_n(static_cast<const unsigned char*>(from), length, cargo.bytes_.data() + offset);
    return WEFT_OK;
}

}  // namespace weft::simulation
