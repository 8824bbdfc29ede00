// The buffers through which a worker stages GPU memory: one pool of page-locked host memory, and one on each
// GPU. A pool grows with its use, up to its size.
#pragma once

#include <list>

#include "base/list.h"
#include "base/settings.h"
#include "memory/gpu/copy.h"
#include "memory/shared_file.h"
#include "protocol/payload.h"
#include "protocol/rendezvous/claims.h"
#include "transport/interface.h"

namespace weft::protocol {

class Peer;
struct Request;

namespace gpu {

// Of one transfer: enough to keep a copy and the wire busy while the program is between two polls.
constexpr std::size_t most_in_flight = 4;

// It stands in its pool's spare ones, or in a pipeline.
struct Fragment : ListNode {
    std::byte* at(std::size_t offset) const { return bytes + (offset - range.begin); }

    // As the whole message would lie around it.
    Payload as_message() const {
        return {reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(bytes) - range.begin), range.end};
    }

    std::byte* bytes = nullptr;
    memory::Gpu* home = nullptr;  // nullptr in host memory
    memory::Mapping pages;
    memory::Holding holding;

    Request* request = nullptr;
    rendezvous::Range range;  // of the message
    std::size_t moved = 0;    // up to there, a lane has taken or brought its bytes
    transport::Ticket ticket = 0;
    memory::Pin pin;  // if it lies on the GPU
    memory::Copy copy;
};

class Fragments {
public:
    explicit Fragments(const Settings& settings)
        : size(settings.fragment_size), most_(std::max<std::size_t>(settings.fragment_pool_size / size, 1)) {}

    // For the request's bytes from `begin` on, up to `end` or the next multiple of the size. nullptr if the
    // pool is empty.
    Fragment* take(Request& request, std::size_t begin, std::size_t end, bool on_gpu) noexcept;

    // It is in no list. This waits for its copy.
    void give_back(Fragment& fragment) noexcept;

    const std::size_t size;

private:
    struct Pool {
        memory::Gpu* home = nullptr;
        std::list<Fragment> all;
        List<Fragment> spare;
    };

    Pool& pool_on(memory::Gpu* home);
    void grow(Pool& pool, memory::Gpu& gpu) const;

    const std::size_t most_;
    std::list<Pool> pools_;
};

// From the peer's worker. With an adapter, it lies on the GPU if the adapter takes that.
Fragment* take_fragment(Peer& peer, Request& request, rendezvous::Range rest,
                        memory::Adapter* adapter) noexcept;

// Counts a fragment that goes on the wire or has come off it, and whether any of the others is still being
// copied.
void note_staged(Peer& peer, const Fragment& fragment, List<Fragment>& others) noexcept;

}  // namespace gpu
}  // namespace weft::protocol
