// Plain sockets that call a worker, and worker addresses that lead astray.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "transport/tcp/location.h"

namespace weft::test {

transport::Identity identity_in(const std::string& address);

// By the order of the devices' names.
std::vector<transport::tcp::Location> locations_in(const std::string& address);

std::string with_locations(std::string address, const std::function<void(transport::tcp::Location&)>& change);
std::string with_wrong_token(std::string address);

// These connect at once, since the worker's kernel answers. The first uses its first TCP device.
Descriptor call_port_of(const std::string& address);
Descriptor call_unix_socket_of(const std::string& address);

void send_noise(const Descriptor& socket, std::size_t size, std::uint64_t seed = 1);

}  // namespace weft::test
