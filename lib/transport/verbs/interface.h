// A worker's lanes on one RDMA port, for rc and ud alike. Progress has two steps. The first takes completions
// in and runs no handler, so the helper thread may do it too, even while a handler runs. The second delivers.
#pragma once

#include <climits>
#include <unordered_map>

#include "transport/verbs/lane_set.h"

namespace weft::transport::verbs {

class Interface : public transport::Interface {
public:
    Bytes address() const override { return datagrams.location().bytes(); }
    Polling polling() const override { return lanes_.empty() ? Polling::needless : Polling::cheap; }
    transport::Lane& connect(const Identity& peer, Bytes address, unsigned path) override;
    void drop(transport::Lane& dropped) noexcept override;
    unsigned progress() override;
    bool arm() override;
    Assisted assist() noexcept override;

    // For the lanes.
    void note_arrival(Lane& lane) {
        lane.silent_checks = 0;
        arrived_.add(lane);
        if (lane.state == Lane::State::joined) [[unlikely]]
            confirm(lane);
    }
    void note_output(Lane& lane) {
        if (unfinished_.add(lane) && is_owner_here_) surroundings.sink.expect_work();
    }
    void keep_ticking(Lane& lane);
    [[gnu::cold]] void end(Lane& lane, Status status, const char* reason) noexcept;
    [[gnu::cold]] void fail(Lane& lane, Status status, const char* reason) noexcept;  // or blames the port
    void withdraw(Lane& lane);

    const Port& port;
    const Surroundings surroundings;

private:
    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;

public:
    Datagrams datagrams;

protected:
    static constexpr Clock::duration tick_time = std::chrono::milliseconds(4);

    // `longest` is that of a datagram's body.
    Interface(const Device& device, const Surroundings& lent, std::size_t longest);

    // Each transport's destructor calls it, since it needs the transport.
    void close() noexcept;

    virtual std::unique_ptr<Lane> make_lane() = 0;

    // The first step. Returns 0 if there was nothing, and counts no arrival of a message.
    virtual unsigned take_in() = 0;

    // For ud's kinds. Returns whether it has kept the buffer.
    virtual bool take_datagram(Lane& /*lane*/, ReceiveBuffer& /*buffer*/) { return false; }

    // Asks for an event at the next completion.
    virtual void notify() = 0;

    unsigned take_datagrams();
    ibv_comp_channel& channel() const { return *channel_; }
    bool is_connecting() const { return connecting_ != 0; }
    std::size_t lane_count() const { return lanes_.size(); }
    const auto& polled_lanes() const { return arrived_; }
    void look_again_in(Clock::duration time) { alarm_.set(Clock::now() + time); }

    bool polls_datagrams = false;   // while it has lanes; otherwise events tell of them
    std::uint64_t completions = 0;  // of any kind, so far

private:
    // Polling: interface.cpp
    [[gnu::cold]] unsigned attend();
    unsigned take_all_in();
    unsigned deliver(Lane& lane);
    unsigned resume_lanes();
    void run_ticks();

    // Beginnings: calls.cpp
    Lane& open_lane(const LaneKey& key, const Location& peer);
    void say_hello(Lane& lane);
    void take_hello(const Datagram& hello, const Card& card);
    Lane* admit(const Card& card);
    void answer(const Card& caller, Datagram::Kind kind, std::string_view words = {});
    void confirm(Lane& lane);
    void report_ready(Lane& lane);

    // Ends: ends.cpp
    void take_ending(Lane& lane, const Datagram& head, Bytes body);
    void check_lanes();
    void shut(Lane& lane);
    bool has_news(Lane& lane);
    [[gnu::cold]] unsigned report_changes();
    void say_last(Lane& lane, Datagram::Kind kind);
    void retire(Lane& lane);

    bool alert_ = false;
    LaneSet<1> arrived_;
    LaneSet<2> unfinished_;  // with output that waits
    LaneSet<4> changed_;     // the sink has yet to hear that they are ready, or have ended
    LaneSet<8> timed_;
    std::size_t connecting_ = 0;
    bool is_owner_here_ = true;  // otherwise the sink must not be called
    Clock::time_point next_tick_ = never;
    unsigned ticks_between_runs_ = UINT_MAX;
    Clock::time_point next_check_ = never;

    const Device& device_;
    Watch completion_events_;
    Watch adapter_events_;
    Alarm alarm_;
    Session latest_session_;
    std::unordered_map<Session, Lane*> by_session_;
    std::map<LaneKey, std::unique_ptr<Lane>> lanes_;
};

}  // namespace weft::transport::verbs
