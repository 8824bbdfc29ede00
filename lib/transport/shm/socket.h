// The handshake over an abstract Unix socket. The caller sends a greeting with its segment, and may write
// to its channel at once, since the kernel keeps the segment alive. The callee answers in kind.
#pragma once

#include "transport/shm/handshakes.h"

namespace weft::transport::shm {

Descriptor listen_as(std::uint64_t worker);

// nullptr if the lane's worker does not listen in this network namespace.
std::unique_ptr<Handshake> call_socket(Interface& interface, Lane& lane);

// Leaves the socket alone if memory runs out.
std::unique_ptr<Handshake> answer_socket(Interface& interface, Descriptor&& socket);

}  // namespace weft::transport::shm
