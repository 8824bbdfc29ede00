// Writing and checking interface addresses.
#include "protocol/raw/address.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "base/status.h"
#include "base/text.h"

namespace weft::protocol::raw {
namespace {

using Magic = std::array<char, 4>;

constexpr Magic interface_magic{'w', 'e', 'f', 'i'};
constexpr Magic worker_magic{'w', 'e', 'f', 't'};

// Covers the address and wire.h, and so rma/wire.h too.
constexpr std::uint8_t version = 2;

struct AddressHeader {
    Magic magic;
    std::uint8_t version;
    std::uint8_t transport;
    std::uint16_t length;  // of the whole address
    transport::Identity identity;
};
static_assert(sizeof(AddressHeader) == 40);

}  // namespace

Address Address::read(transport::Bytes bytes) {
    AddressHeader header{};
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    if (header.magic == worker_magic) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            "this is a worker's address, which only weft_endpoint_create takes; a lane needs one from "
            "weft_interface_address");
    }
    if (header.magic == interface_magic && header.version != version) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    format("the peer's interface speaks version %d and this one version %d; "
                           "link both with the same release of weft",
                           header.version, version));
    }
    if (header.magic != interface_magic || header.length != bytes.size()) {
        throw Error(WEFT_ERR_INVALID_ARGUMENT,
                    "this is not a whole interface address; pass the bytes and the length from "
                    "weft_interface_address");
    }
    return {header.identity, header.transport, {bytes.begin() + sizeof header, bytes.end()}};
}

std::vector<std::byte> Address::write() const {
    std::vector<std::byte> bytes(sizeof(AddressHeader) + place.size());
    const AddressHeader header{interface_magic, version, transport, static_cast<std::uint16_t>(bytes.size()),
                               identity};
    std::memcpy(bytes.data(), &header, sizeof header);
    std::ranges::copy(place, bytes.begin() + sizeof header);
    return bytes;
}

void Address::require_reachable(const transport::Device& device, const Address& peer) const {
    const transport::Transport& own = *device.transport;
    const char* obstacle = peer.transport != transport ? "the peer's interface belongs to another transport"
                                                       : own.obstacle(identity, peer.identity);
    if (obstacle == nullptr && own.reach != nullptr)
        obstacle = own.reach(place, peer.place, identity.host == peer.identity.host).obstacle;
    if (obstacle == nullptr) return;
    throw Error(WEFT_ERR_UNREACHABLE, format("cannot reach interface %016" PRIx64
                                             " from %s/%s: %s; open devices that lead to each other",
                                             peer.identity.worker, own.name, device.name.c_str(), obstacle));
}

}  // namespace weft::protocol::raw
