// Owned verbs objects, and their errors.
#pragma once

#include <fcntl.h>
#include <infiniband/verbs.h>

#include <cerrno>
#include <memory>

#include "base/descriptor.h"
#include "memory/adapter.h"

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

}  // namespace weft::transport::verbs
