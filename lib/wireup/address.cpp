// Writing and checking worker addresses.
#include "wireup/address.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>

#include "base/random.h"
#include "base/text.h"
#include "wireup/entry_header.h"

namespace weft::wireup {
namespace {

using transport::Bytes;
using transport::Identity;

constexpr std::array<char, 4> address_magic{'w', 'e', 'f', 't'};

// Covers the address and every protocol message: only workers of one version talk to each other.
constexpr std::uint16_t wire_version = 4;

struct AddressHeader {
    std::array<char, 4> magic;
    std::uint16_t version;
    std::uint16_t length;  // of the whole address
    Identity identity;
};
static_assert(sizeof(AddressHeader) == 40);
static_assert(sizeof(AddressHeader) + Address::most_entries * (sizeof(EntryHeader) + UINT8_MAX) <=
              UINT16_MAX);

// All zero if it is cut off.
template <typename Header>
Header read(Bytes bytes) {
    Header header{};
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

template <typename Header>
Bytes bytes_of(const Header& header) {
    return std::as_bytes(std::span(&header, 1));
}

std::unique_ptr<std::byte[]> concatenate(std::initializer_list<Bytes> parts) {
    std::size_t size = 0;
    for (const Bytes part : parts) size += part.size();
    auto whole = std::make_unique<std::byte[]>(size);
    std::byte* end = whole.get();
    for (const Bytes part : parts) end = std::ranges::copy(part, end).out;
    return whole;
}

// The size of the first entry with its header, which is too large if that is cut off.
std::size_t entry_size(Bytes entries) { return sizeof(EntryHeader) + read<EntryHeader>(entries).length; }

// Nothing unless the last entry ends with the address.
std::optional<std::size_t> count_entries(Bytes address) {
    std::size_t count = 0;
    std::size_t at = sizeof(AddressHeader);
    for (; at < address.size(); count++) at += entry_size(address.subspan(at));
    return at == address.size() ? std::optional(count) : std::nullopt;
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
    auto identity = random_value<Identity>();
    identity.host = host;
    return identity;
}

Address::Address(const Identity& identity) {
    const AddressHeader header{address_magic, wire_version, sizeof header, identity};
    bytes_ = concatenate({bytes_of(header)});
}

Address::Address(Bytes bytes) {
    const auto header = read<AddressHeader>(bytes);
    if (header.magic == address_magic && header.version != wire_version) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    format("the peer speaks wire version %d and this process version %d; "
                           "link both with the same release of weft",
                           header.version, wire_version));
    }
    if (header.magic != address_magic || header.length != bytes.size() ||
        count_entries(bytes).value_or(SIZE_MAX) > most_entries) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            "this is not a whole worker address; pass the bytes and the length from weft_worker_address");
    }
    bytes_ = concatenate({bytes});
}

void Address::add(const transport::Device& device, Bytes address) {
    if (entries() == most_entries) {
        throw Error(WEFT_ERR_SETTING, format("a worker can use at most %zu devices, and this host has more; "
                                             "name those to use in WEFT_NET_DEVICES",
                                             most_entries));
    }
    if (address.size() > UINT8_MAX) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    format("the address of %s/%s takes %zu bytes, and at most %d fit; "
                           "leave the device out with WEFT_NET_DEVICES",
                           device.transport->name, device.name.c_str(), address.size(), UINT8_MAX));
    }
    EntryHeader entry = pack(device.profile);
    entry.transport = device.transport->number;
    entry.length = address.size();
    auto header = read<AddressHeader>(bytes());
    header.length += sizeof entry + address.size();
    bytes_ = concatenate({bytes_of(header), bytes().subspan(sizeof header), bytes_of(entry), address});
}

Bytes Address::bytes() const {
    if (bytes_ == nullptr) return {};
    return {bytes_.get(), read<AddressHeader>({bytes_.get(), sizeof(AddressHeader)}).length};
}

Identity Address::identity() const { return read<AddressHeader>(bytes()).identity; }

std::size_t Address::entries() const { return count_entries(bytes()).value_or(0); }

Entry Address::entry(std::size_t index) const {
    Bytes rest = bytes().subspan(sizeof(AddressHeader));
    for (; index > 0; index--) rest = rest.subspan(entry_size(rest));
    const auto header = read<EntryHeader>(rest);
    return {header.transport, unpack(header), rest.subspan(sizeof header, header.length)};
}

}  // namespace weft::wireup
