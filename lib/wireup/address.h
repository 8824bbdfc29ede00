// A worker's address: who it is, and one entry for each of its interfaces.
//
//     | AddressHeader | transport number | length | that transport's bytes | transport number | ...
#pragma once

#include <optional>

#include "transport/interface.h"

namespace weft::wireup {

std::uint64_t this_host();
transport::Identity new_identity(std::uint64_t host);

class Address {
public:
    explicit Address(const transport::Identity& identity);

    // Checks what a peer published, and copies it.
    explicit Address(transport::Bytes bytes);

    void add(const transport::Transport& transport, transport::Bytes entry);

    transport::Bytes bytes() const { return bytes_; }
    transport::Identity identity() const;
    std::optional<transport::Bytes> entry_of(const transport::Transport& transport) const;

private:
    std::vector<std::byte> bytes_;
};

}  // namespace weft::wireup
