// The pipeline of a peer's receives into GPU memory. While one fragment is being copied there, the next ones
// fill: by reads of the sender's buffer, or else from messages. A receive settles as its copies end.
#pragma once

#include "protocol/gpu/fragments.h"

namespace weft::protocol::gpu {

class Inflow {
public:
    explicit Inflow(Peer& peer) : peer_(peer) {}
    Inflow(const Inflow&) = delete;
    Inflow& operator=(const Inflow&) = delete;

    // For the front of Peer::pulls. Without a rail, the CPU reads.
    struct Rail {
        transport::Lane* lane = nullptr;
        memory::Adapter* adapter = nullptr;
        std::uint32_t key = 0;
    };
    void begin_reading(const Rail& rail) { rail_ = rail; }

    // One turn of that, after which the receive may be ready to answer. Returns 0 if nothing moved.
    unsigned read(Request& receive);

    // For the next bytes of a staged receive: where they belong, or nullptr; and their arrival.
    std::byte* place(Request& receive, std::size_t size);
    transport::Then take(Request& receive, const std::byte* bytes, std::size_t size);

    // No more of its bytes will come.
    transport::Then give_up(Request& receive);

    // Settles the copies that have ended. Returns their number.
    unsigned advance();

    bool awaits_copy() const { return !copying_.empty(); }

    // Once the lanes are gone. What has arrived still counts.
    void end();

private:
    bool fetch(Fragment& fragment);
    void start_copy(Fragment& fragment);
    void settle(Fragment& fragment);
    void give_back(Fragment& fragment);

    Peer& peer_;
    Rail rail_;
    std::size_t held_ = 0;
    List<Fragment> reading_;
    List<Fragment> filling_;  // one at most
    List<Fragment> copying_;
};

}  // namespace weft::protocol::gpu
