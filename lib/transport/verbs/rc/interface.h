// A worker's rc lanes on one port. A small unreliable queue pair wires them up.
#pragma once

#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {

class ReliableInterface final : public Interface {
public:
    ReliableInterface(const Device& device, const Surroundings& lent)
        : Interface(device, lent, longest_refusal) {}
    ~ReliableInterface() override { close(); }

    Dispatch::Counts counts() const { return stock_ ? stock_->dispatch.counts : Dispatch::Counts(); }
    std::size_t rings() const { return stock_ ? stock_->rings : 0; }

private:
    // All peers may say goodbye at once, while this process computes.
    std::unique_ptr<Lane> make_lane() override {
        if (!stock_) stock_.emplace(port, channel(), surroundings.most_send_buffers);
        datagrams.pool.try_grow(64 + 4 * lane_count());
        return std::make_unique<ReliableLane>(*this, *stock_);
    }

    unsigned take_in() override {
        unsigned work = is_connecting() ? take_datagrams() : 0;
        if (stock_) completions += stock_->poll(work);
        return work;
    }

    // A write to a ring raises no event, so a sleeper naps until its peers have returned the rings.
    void notify() override {
        ibv_req_notify_cq(stock_->completions.get(), 0);
        if (stock_->rings == 0) return;
        for (Lane* lane : polled_lanes()) static_cast<ReliableLane*>(lane)->recall_ring();
        look_again_in(std::chrono::milliseconds(1));
    }

    std::optional<Stock> stock_;
};

}  // namespace weft::transport::verbs
