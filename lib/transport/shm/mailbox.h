// The handshake for workers in different network namespaces. Each opens the other's segment through
// /proc/PID/fd. The caller leaves a word in the callee's mailbox, which the callee replaces with its answer.
#pragma once

#include "transport/shm/handshakes.h"

namespace weft::transport::shm {

std::unique_ptr<Handshake> call_mailbox(Interface& interface, Lane& lane, const Address& address);
// Returns false if a call has to wait.
bool answer_mailbox(Interface& interface);

}  // namespace weft::transport::shm
