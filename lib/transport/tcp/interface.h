// A worker's TCP lanes on one network device. The lane that was active last is hot: it is read directly, and
// stays out of epoll, which would slow each of its packets down. One epoll call covers all others.
#pragma once

#include <map>

#include "base/reception.h"
#include "transport/tcp/lane.h"

namespace weft::transport::tcp {

class Interface final : public transport::Interface {
public:
    Interface(const Device& device, const Surroundings& surroundings);
    ~Interface() override;

    Bytes address() const override { return location_.bytes(); }
    Polling polling() const override { return lanes_.empty() ? Polling::needless : Polling::costly; }
    transport::Lane& connect(const Identity& peer, Bytes address, unsigned path) override;
    void drop(transport::Lane& lane) noexcept override;
    unsigned progress() override;
    bool arm() override;
    Assisted assist() noexcept override;

    // For the lanes.
    void note_sent(Lane& lane);
    void attend_soon() { alarm_.set(Clock::now()); }

private:
    // Polling: interface.cpp
    unsigned receive(Lane& lane);
    unsigned finish_lanes();
    unsigned poll_cold_lanes();
    void mark_unfinished(Lane& lane);
    void heat(Lane& lane);
    bool cool();
    bool control(int operation, Lane& lane);

    // Beginnings and ends: connections.cpp
    void start_listening();
    Lane& open_lane(const LaneKey& key);
    bool advance_call(Lane& lane) noexcept;
    bool admit(Conversation& caller, const Note& note);
    void attach(Lane& lane, Descriptor socket, std::uint64_t keepalive_milliseconds);
    [[gnu::cold]] unsigned attend();
    void check_hosts();
    void retire(Lane& lane);

    Lane* hot_ = nullptr;
    unsigned hot_idle_polls_ = 0;
    unsigned cold_idle_polls_ = 0;
    std::size_t cold_lanes_ = 0;
    std::vector<Lane*> unfinished_;  // with bytes in a buffer of theirs
    bool alert_ = false;             // a handshake, a check or a lane's end needs attention
    bool is_calling_ = false;        // some call has yet to introduce itself
    bool armed_ = false;
    bool readable_ = false;
    Clock::time_point next_check_ = never;

    const Device& device_;
    const Surroundings surroundings_;
    Location location_;
    BufferCache buffers_;
    std::size_t send_buffers_left_;
    Watch epoll_;  // watched only while armed
    Alarm alarm_;
    Reception reception_;
    std::map<LaneKey, Lane> lanes_;
};

}  // namespace weft::transport::tcp
