// A worker's ud lanes on one port. They share the queue pair that also carries their handshakes.
#pragma once

#include "transport/verbs/ud/lane.h"

namespace weft::transport::verbs {

class DatagramInterface final : public Interface {
public:
    DatagramInterface(const Device& device, const Surroundings& lent)
        : Interface(device, lent, Port::of(device).location.mtu_bytes() - sizeof(Datagram)),
          stock_{{}, lent.most_send_buffers} {
        polls_datagrams = true;
    }
    ~DatagramInterface() override { close(); }

private:
    // One peer's window must fit, and a little of each other's.
    std::unique_ptr<Lane> make_lane() override {
        ReceivePool& pool = datagrams.pool;
        pool.grow(6 * ReceivePool::batch);
        pool.try_grow(std::min(256 + 8 * lane_count(), pool.most_for_speed()));
        return std::make_unique<DatagramLane>(*this, stock_);
    }

    unsigned take_in() override { return take_datagrams(); }
    bool take_datagram(Lane& lane, ReceiveBuffer& buffer) override {
        return static_cast<DatagramLane&>(lane).take(buffer);
    }

    void notify() override { datagrams.notify(); }

    DatagramStock stock_;
};

}  // namespace weft::transport::verbs
