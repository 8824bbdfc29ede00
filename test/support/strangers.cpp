// Reading and bending worker addresses, and calling what they name.
#include "support/strangers.h"

#include <sys/un.h>

#include <cstring>

#include "support/buffer.h"
#include "transport/shm/segment.h"
#include "transport/tcp/transport.h"
#include "wireup/address.h"

namespace weft::test {
namespace {

using transport::tcp::Location;

Descriptor call(int type, const sockaddr* address, std::size_t length) {
    Descriptor caller(socket(address->sa_family, type | SOCK_CLOEXEC, 0), "create a socket");
    if (connect(caller.get(), address, length) != 0) throw system_error("call a worker");
    return caller;
}

}  // namespace

transport::Identity identity_in(const std::string& address) {
    return wireup::Address(std::as_bytes(std::span(address))).identity();
}

std::vector<Location> locations_in(const std::string& address) {
    std::vector<Location> locations;
    with_locations(address, [&](Location& location) { locations.push_back(location); });
    return locations;
}

std::string with_locations(std::string address, const std::function<void(Location&)>& change) {
    const wireup::Address parsed(std::as_bytes(std::span(address)));
    for (std::size_t index = 0; index < parsed.entries(); index++) {
        const wireup::Entry entry = parsed.entry(index);
        if (entry.transport != transport::tcp::transport.number) continue;
        Location location = Location::read(entry.address).value_or(Location());
        change(location);
        std::memcpy(&address[entry.address.data() - parsed.bytes().data()], &location, entry.address.size());
    }
    return address;
}

std::string with_wrong_token(std::string address) {
    const transport::Token token = identity_in(address).token;
    address.at(address.find(std::string_view(reinterpret_cast<const char*>(&token), sizeof token))) ^= 1;
    return address;
}

Descriptor call_port_of(const std::string& address) {
    const SocketAddress port = locations_in(address).at(0).version_4.address();
    return call(SOCK_STREAM, port.get(), port.length());
}

Descriptor call_unix_socket_of(const std::string& address) {
    sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
    const std::size_t length = transport::shm::name_for(identity_in(address).worker)
                                   .copy(name.sun_path + 1, sizeof name.sun_path - 1);
    return call(SOCK_STREAM, reinterpret_cast<sockaddr*>(&name),
                offsetof(sockaddr_un, sun_path) + 1 + length);
}

void send_noise(const Descriptor& socket, std::size_t size, std::uint64_t seed) {
    Buffer noise(size, seed);
    send(socket.get(), Data(noise).buffer, size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace weft::test
