// Owned verbs objects, their errors, and the parts of work requests.
#pragma once

#include <fcntl.h>
#include <infiniband/verbs.h>

#include <cerrno>
#include <memory>

#include "base/descriptor.h"
#include "memory/adapter.h"
#include "transport/interface.h"

namespace weft::transport::verbs {

template <auto destroy>
struct Destroy {
    void operator()(auto* object) const { destroy(object); }
};

template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

using OwnedQueuePair = Owned<ibv_qp, ibv_destroy_qp>;
using OwnedCompletions = Owned<ibv_cq, ibv_destroy_cq>;

// Queues are locked memory too.
template <class Object>
Object* made(Object* object, const char* action) {
    if (object == nullptr) throw memory::locking_error(action);
    return object;
}

// Most verbs return their errno.
inline void check(int result, const char* action) {
    if (result == 0) return;
    if (result > 0) errno = result;
    throw system_error(action);
}

// Makes one of rdma-core's descriptors non-blocking, and gives another to watch.
inline Descriptor watchable(int descriptor) {
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    return {fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "watch an RDMA device"};
}

inline ibv_sge part_of(const void* bytes, std::size_t size, std::uint32_t key = 0) {
    return {reinterpret_cast<std::uint64_t>(bytes), static_cast<std::uint32_t>(size), key};
}

// Fills in what an atomic work request has of its own.
inline void describe_atomic(ibv_send_wr& work, memory::WordUpdate update, Remote at) {
    work.opcode = update.is_swap ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD;
    work.wr.atomic = {at.address, update.is_swap ? update.compare : update.operand, update.operand, at.key};
}

}  // namespace weft::transport::verbs
