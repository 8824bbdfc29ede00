// IP sockets. All are non-blocking and close-on-exec.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <span>

#include "base/descriptor.h"
#include "base/units.h"

namespace weft {

class SocketAddress {
public:
    // Throws unless it is a whole IPv4 or IPv6 address.
    SocketAddress(const sockaddr* address, std::size_t length);

    // `ip` has 4 or 16 bytes.
    SocketAddress(std::span<const std::uint8_t> ip, std::uint16_t port);

    static SocketAddress local_end_of(int socket);
    static SocketAddress far_end_of(int socket);

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
    socklen_t length() const {
        return is_version_6() ? sizeof storage_.version_6 : sizeof storage_.version_4;
    }
    std::span<const std::uint8_t> ip() const;
    std::uint16_t port() const { return ntohs(storage_.version_4.sin_port); }
    std::string text() const;

private:
    SocketAddress() = default;
    bool is_version_6() const { return storage_.version_4.sin_family == AF_INET6; }

    union {
        sockaddr_in6 version_6;
        sockaddr_in version_4;
    } storage_{};
};

Descriptor new_stream_socket(const SocketAddress& kind);

// None if the port is taken.
Descriptor listen_at(const SocketAddress& address);

// From a listener of any family. None if nobody is calling.
Descriptor accept_caller(int listener);

inline void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

// The kernel probes the idle connection after half of `time`, and ends it when that has passed in silence.
void keep_alive(int socket, std::chrono::milliseconds time);

// For a socket whose peer has nothing to say just now.
bool is_hung_up(int socket);

}  // namespace weft
