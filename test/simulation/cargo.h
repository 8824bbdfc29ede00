// An operation's buffer, in a datatype of the seed's choice.
#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <span>
#include <vector>

namespace weft::simulation {

using Text = std::vector<unsigned char>;
using View = std::span<const unsigned char>;

// Part of the endless text that has this number.
Text text_of(std::uint64_t number, std::size_t length, std::size_t offset = 0);

class Cargo {
public:
    Cargo(Text bytes, bool may_be_generic);
    Cargo(const Cargo&) = delete;
    Cargo& operator=(const Cargo&) = delete;

    static Text blank(std::size_t size) { return Text(size, blank_byte); }

    std::size_t size() const { return bytes_.size(); }

    // For a call that takes no datatype.
    void flatten() {
        buffer = bytes_.data();
        count = size();
        datatype = nullptr;
    }

    // Whether it starts with these bytes, and the rest is blank.
    bool holds(View start) const;

    // The buffer is the program's again. What weft still reads of it is wrong, and what it writes shows.
    void take_back();
    bool was_left_alone() const;

    void* buffer;
    std::size_t count;
    const weft_datatype_t* datatype = nullptr;

private:
    static constexpr unsigned char blank_byte = 0xa5;

    static weft_status_t pack(void* state, std::size_t offset, void* to, std::size_t* length);
    static weft_status_t unpack(void* state, std::size_t offset, const void* from, std::size_t length);
    void pass(std::size_t offset, std::size_t length);

    Text bytes_;
    std::vector<weft_iov_t> entries_;
    std::size_t next_offset_ = 0;
    bool is_taken_back_ = false;
};

}  // namespace weft::simulation
