// The pipeline of a peer's first staged send, if that lies in GPU memory. While one fragment is on the wire,
// the next ones are being copied. The wire is a write to the receiver's buffer, or else messages.
#pragma once

#include "protocol/gpu/fragments.h"

namespace weft::protocol::gpu {

class Outflow {
public:
    explicit Outflow(Peer& peer) : peer_(peer) {}
    Outflow(const Outflow&) = delete;
    Outflow& operator=(const Outflow&) = delete;
    ~Outflow();

    // One turn, after which the send may have finished. Returns 0 if nothing moved.
    unsigned advance(Request& send);

    bool is_under_way() const { return is_under_way_; }
    bool awaits_copy() const { return !copying_.empty() && copying_.front().copy.is_under_way(); }

private:
    void begin(Request& send);
    unsigned start_copies(Request& send);
    unsigned send_copied(Request& send);
    std::size_t write(Request& send, Fragment& fragment);
    std::size_t send_stripe(Request& send, const Fragment& fragment);
    unsigned send_unstaged(Request& send);
    unsigned conclude(Request& send);
    void give_back(List<Fragment>& list);

    Peer& peer_;
    bool is_under_way_ = false;
    bool writes_ = false;                 // until the receiver's buffer is full, or out of reach
    std::optional<std::uint32_t> key_;    // of that buffer, for RDMA
    memory::Adapter* adapter_ = nullptr;  // with the key, if the fragments lie on the GPU
    std::size_t next_ = 0;                // to copy; the transfer's offset is the next for the wire
    std::size_t held_ = 0;
    List<Fragment> copying_;  // and then waiting for the wire
    List<Fragment> lent_;
};

}  // namespace weft::protocol::gpu
