// A peer's rendezvous that have GPU memory on either side. The receiver picks the first way that works:
//
//   mapped     its GPU copies from the sender's, through a shared handle
//   receiver   its adapter reads straight into GPU memory; or it reads into fragments
//   sender     the sender writes its fragments to host memory
//   staged     messages, with fragments on each side that has GPU memory
#pragma once

#include "protocol/gpu/inflow.h"
#include "protocol/gpu/outflow.h"
#include "protocol/gpu/sharing.h"

namespace weft::protocol::gpu {

class Transfers {
public:
    explicit Transfers(Peer& peer) : exports(peer), imports(peer), outflow(peer), inflow(peer), peer_(peer) {}

    static Transfers& of(Peer& peer);

    // For the announcement of a send from GPU memory; nothing if the lane is full.
    std::optional<std::uint64_t> address_to_announce(const Payload& payload);

    // Sets the method of the front of Peer::pulls, and starts it. Returns false if it has to wait.
    bool begin(Request& receive);

    // Returns 0 if no copy has ended.
    unsigned advance() { return imports.advance() + inflow.advance(); }

    // No event tells of a copy's end.
    bool awaits_copy() const {
        return imports.awaits_copy() || inflow.awaits_copy() || outflow.awaits_copy();
    }

    static transport::Then on_handle(Peer& peer, transport::Header header, const std::byte* payload,
                                     std::size_t size);

    Exports exports;
    Imports imports;
    Outflow outflow;
    Inflow inflow;

private:
    bool shares() const;
    CopyMethod begin_into_gpu(Request& receive, bool is_from_gpu);
    CopyMethod begin_into_host(Request& receive);

    Peer& peer_;
};

}  // namespace weft::protocol::gpu
