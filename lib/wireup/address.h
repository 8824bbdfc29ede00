// A worker's address: who it is, and one entry for each of its interfaces.
//
//     | AddressHeader | EntryHeader | that transport's bytes | EntryHeader | ...
#pragma once

#include <memory>

#include "transport/device.h"

namespace weft::wireup {

std::uint64_t this_host();
transport::Identity new_identity(std::uint64_t host);

// A peer's device, as far as its address tells. Its costs are rounded, and its size limits rounded down to
// powers of two: a transport whose devices differ in max_buffered gives them powers of two.
struct Entry {
    std::uint8_t transport;  // Transport::number
    transport::Profile profile;
    transport::Bytes address;  // Interface::address
};

// An unused endpoint holds little else, so it is small, and reading it allocates nothing.
class Address {
public:
    static constexpr std::size_t most_entries = 64;

    Address() = default;  // none
    explicit Address(const transport::Identity& identity);

    // Checks what a peer published, and copies it.
    explicit Address(transport::Bytes bytes);

    // Throws if there are too many entries, or if the address has 256 bytes or more.
    void add(const transport::Device& device, transport::Bytes address);

    explicit operator bool() const { return bytes_ != nullptr; }
    transport::Bytes bytes() const;
    transport::Identity identity() const;
    std::size_t entries() const;
    Entry entry(std::size_t index) const;  // the index must be below entries()

private:
    std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace weft::wireup
