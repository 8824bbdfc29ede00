// A worker's shared-memory lanes. A poll visits only the hot ones, on which something arrived lately, so
// its cost does not grow with the number of peers. A writer to a cold lane rings the doorbell.
#pragma once

#include <map>

#include "transport/shm/bell.h"
#include "transport/shm/handshakes.h"
#include "transport/shm/lane.h"

namespace weft::transport::shm {

class Interface final : public transport::Interface {
public:
    Interface(const Device& device, const Surroundings& surroundings);
    ~Interface() override;

    Bytes address() const override;
    std::size_t most_reserved() const override { return pool_.has_blocks() ? block_size : Ring::max_payload; }
    Polling polling() const override { return Polling::cheap; }
    transport::Lane& connect(const Identity& peer, Bytes address, unsigned path) override;
    void drop(transport::Lane& lane) noexcept override;
    unsigned progress() override;
    bool arm() override;

    // For the handshakes.
    const Surroundings& surroundings() const { return surroundings_; }
    const Segment& segment() const { return segment_; }
    bool& alert() { return alert_; }
    int bell() const { return bell_ ? bell_->descriptor() : -1; }

    // Takes a peer's channel, if it bears this worker's token, and returns the lane to that peer. Moves
    // the segment into the lane if that has none yet. nullptr while an earlier lane to the peer is ending.
    Lane* admit(Segment& segment, std::uint32_t channel);
    void open_for_sending(Lane& lane);

    void watch(Lane& lane, pid_t process, Descriptor sign_of_life) {
        if (sign_of_life && !lane.process) {
            lane.process.emplace(process, std::move(sign_of_life), surroundings_.events, alert_);
        }
    }

private:
    static constexpr unsigned polls_per_retry = 64;
    // A lane goes cold after one or two such periods without a message.
    static constexpr unsigned polls_per_review = 16384;

    Lane& lane_to(const Identity& peer, int numa_node);
    bool has_unclaimed_channel(std::uint64_t worker) const;
    unsigned deliver(Lane& lane);
    void sweep();
    void heat(Lane& lane);
    void answer_doorbell();
    void do_periodic_work();
    [[gnu::cold]] unsigned attend();
    void unlist(Lane& lane);
    void reclaim(Lane& lane);

    std::vector<Lane*> hot_;
    std::vector<Lane*> attached_;
    std::size_t swept_ = 0;
    unsigned polls_ = 0;
    bool alert_ = false;  // a handshake or a lane's end needs attention
    bool has_stalled_end_ = false;

    const Device& device_;
    const Surroundings surroundings_;
    Segment segment_;
    Pool pool_;
    std::optional<Bell> bell_;
    Alarm alarm_;
    Clock::time_point second_look_;
    std::map<std::uint64_t, Lane> lanes_;         // by worker
    std::multimap<std::uint64_t, Lane> dropped_;  // their peers may still be reading
    Handshakes handshakes_;
};

}  // namespace weft::transport::shm
