// Writing and checking worker addresses.
#include "wireup/address.h"

#include <sys/random.h>

#include <cstring>
#include <fstream>

#include "base/text.h"

namespace weft::wireup {
namespace {

using transport::Bytes;
using transport::Identity;

constexpr std::array<char, 4> address_magic{'w', 'e', 'f', 't'};

// Covers the address and every protocol message: only workers of one version talk to each other.
constexpr std::uint16_t wire_version = 1;

struct AddressHeader {
    std::array<char, 4> magic;
    std::uint16_t version;
    std::uint16_t length;  // of the whole address
    Identity identity;
};
static_assert(sizeof(AddressHeader) == 40);

constexpr std::size_t entry_header = 2;

AddressHeader header_of(Bytes bytes) {
    AddressHeader header{};
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

// The size of the first entry with its header, which is too large if that is cut off.
std::size_t entry_size(Bytes entries) {
    return entry_header + (entries.size() < entry_header ? 0 : std::to_integer<std::size_t>(entries[1]));
}

}  // namespace

// Without /proc all hosts look alike. That costs only a failed attempt to connect.
std::uint64_t this_host() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::erase(boot, '-');
    return std::strtoull(boot.substr(0, 16).c_str(), nullptr, 16);
}

Identity new_identity(std::uint64_t host) {
    Identity identity{};
    if (getentropy(&identity, sizeof identity) != 0) throw system_error("get random bytes");
    identity.host = host;
    return identity;
}

Address::Address(const Identity& identity) : bytes_(sizeof(AddressHeader)) {
    const AddressHeader header{address_magic, wire_version, sizeof header, identity};
    std::memcpy(bytes_.data(), &header, sizeof header);
}

Address::Address(Bytes bytes) {
    const AddressHeader header = header_of(bytes);
    if (header.magic == address_magic && header.version != wire_version) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    format("the peer speaks wire version %d and this process version %d; "
                           "link both with the same release of weft",
                           header.version, wire_version));
    }
    bool valid = header.magic == address_magic && header.length == bytes.size();
    for (std::size_t at = sizeof header; valid && at < bytes.size();) {
        at += entry_size(bytes.subspan(at));
        valid = at <= bytes.size();
    }
    if (!valid) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            "this is not a whole worker address; pass the bytes and the length from weft_worker_address");
    }
    bytes_.assign(bytes.begin(), bytes.end());
}

void Address::add(const transport::Transport& transport, Bytes entry) {
    bytes_.push_back(std::byte{transport.number});
    bytes_.push_back(static_cast<std::byte>(entry.size()));
    bytes_.insert(bytes_.end(), entry.begin(), entry.end());
    AddressHeader header = header_of(bytes_);
    header.length = bytes_.size();
    std::memcpy(bytes_.data(), &header, sizeof header);
}

Identity Address::identity() const { return header_of(bytes_).identity; }

std::optional<Bytes> Address::entry_of(const transport::Transport& transport) const {
    for (Bytes rest = bytes().subspan(sizeof(AddressHeader)); !rest.empty();
         rest = rest.subspan(entry_size(rest))) {
        if (rest[0] == std::byte{transport.number}) return rest.first(entry_size(rest)).subspan(entry_header);
    }
    return std::nullopt;
}

}  // namespace weft::wireup
