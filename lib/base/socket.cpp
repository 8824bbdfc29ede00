// IP sockets.
#include "base/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace weft {

SocketAddress::SocketAddress(const sockaddr* address, std::size_t length) {
    if (address != nullptr) std::memcpy(&storage_, address, std::min(length, sizeof storage_));
    if ((get()->sa_family != AF_INET && !is_version_6()) || length < this->length()) {
        throw Error(WEFT_ERR_INVALID_ARGUMENT,
                    "the address must be a sockaddr_in or sockaddr_in6, with its size");
    }
}

SocketAddress::SocketAddress(std::span<const std::uint8_t> ip, std::uint16_t port) {
    static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
    storage_.version_4.sin_family = ip.size() == sizeof(in6_addr) ? AF_INET6 : AF_INET;
    storage_.version_4.sin_port = htons(port);
    std::ranges::copy(ip, const_cast<std::uint8_t*>(this->ip().data()));
}

SocketAddress SocketAddress::local_end_of(int socket) {
    SocketAddress address;
    socklen_t length = sizeof address.storage_;
    getsockname(socket, reinterpret_cast<sockaddr*>(&address.storage_), &length);
    return address;
}

SocketAddress SocketAddress::far_end_of(int socket) {
    SocketAddress address = local_end_of(socket);
    socklen_t length = sizeof address.storage_;
    getpeername(socket, reinterpret_cast<sockaddr*>(&address.storage_), &length);
    return address;
}

std::span<const std::uint8_t> SocketAddress::ip() const {
    if (is_version_6()) return storage_.version_6.sin6_addr.s6_addr;
    return {reinterpret_cast<const std::uint8_t*>(&storage_.version_4.sin_addr), sizeof(in_addr)};
}

std::string SocketAddress::text() const {
    std::array<char, INET6_ADDRSTRLEN> host{};
    inet_ntop(storage_.version_4.sin_family, ip().data(), host.data(), host.size());
    return format(is_version_6() ? "[%s]:%d" : "%s:%d", host.data(), port());
}

Descriptor new_stream_socket(const SocketAddress& kind) {
    Descriptor stream(socket(kind.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "create a TCP socket");
    // A listener hands this down to its callers.
    set_option(stream.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    return stream;
}

Descriptor listen_at(const SocketAddress& address) {
    Descriptor listener = new_stream_socket(address);
    // Otherwise the last job's connections would block the port for a minute.
    if (address.port() != 0) set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(listener.get(), address.get(), address.length()) == 0 && listen(listener.get(), SOMAXCONN) == 0)
        return listener;
    const int number = errno;
    if (number == EADDRINUSE) return {};
    const std::string action = "listen on " + address.text();
    if (number == EADDRNOTAVAIL || number == EACCES || number == EINVAL) {
        throw Error(WEFT_ERR_ADDRESS,
                    format("cannot %s: %s; choose an address of this host, and a port from 1024 up",
                           action.c_str(), text_of_errno(number).c_str()));
    }
    errno = number;
    throw system_error(action.c_str());
}

Descriptor accept_caller(int listener) {
    // Without a free descriptor, accept fails even if nobody is calling.
    while (becomes_ready(listener, POLLIN)) {
        Descriptor caller(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (caller) return caller;
        if (errno != ECONNABORTED && errno != EAGAIN) throw system_error("accept a peer");
    }
    return {};
}

void keep_alive(int socket, std::chrono::milliseconds time) {
    const int seconds = static_cast<int>(time.count() / std::milli::den);
    const int idle = std::max(seconds / 2, 1);
    const int interval = std::max(seconds / 10, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    // One less than would fit: the kernel's timers may be late by an eighth.
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, std::max((seconds - idle) / interval - 1, 1));
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool is_hung_up(int socket) { return becomes_ready(socket, POLLRDHUP); }

}  // namespace weft
