// An interface of the public transport level: one open device, and the loop that moves it on. Everything in
// it is used inside its gate.
#pragma once

#include "base/backoff.h"
#include "base/deputy.h"
#include "protocol/context.h"
#include "protocol/raw/links.h"
#include "protocol/raw/receiver.h"
#include "protocol/raw/tracer.h"
#include "protocol/raw/turns.h"
#include "protocol/wakeup.h"

namespace weft::protocol::raw {

struct Options {
    bool is_shared;
    bool may_sleep;
    Placement placement;
    std::size_t most_send_buffers;
    std::size_t most_receive_buffers;  // 0: by the budget
};

// In bytes.
struct Limits {
    static constexpr std::size_t most_prefix = 256;

    std::size_t most_short;
    std::size_t most_buffered;
};

class alignas(false_sharing_distance) Interface final : private transport::Sink {
public:
    Interface(Context& owner, const transport::Device& opened, const Options& options);
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    ~Interface();

    // Outside the gate.
    unsigned progress();

    // The next progress has something to do, of which no event will tell.
    void note_work() {
        has_news_ = true;
        expect_work();
    }

    transport::Interface& transport() const { return *transport_; }

    Access access;
    Limits limits{};
    Context& context;
    const transport::Device& device;
    Tracer tracer;
    Links links{*this};
    Turns turns{*this};
    Events events;
    Wakeup wakeup;
    Deputy deputy;
    memory::Reader regions{context.regions, deputy};
    Backoff backoff;
    Address address;
    std::vector<std::byte> published_address;
    Receiver receiver;

private:
    void install_access_handlers();
    unsigned poll();
    unsigned follow_up(Runner runner);
    bool prepare_to_sleep();
    Assisted deputize() noexcept;

    void* lane_opened(transport::Lane& lane, const transport::Device& on, std::uint64_t peer) override;
    void lane_ready(void* owner, transport::Lane& lane) noexcept override;
    void lane_ended(void* owner, transport::Lane& lane, const transport::Ending& ending) noexcept override;
    void expect_work() noexcept override;
    void end_placing() noexcept override { regions.unpin(); }

    bool has_news_ = false;
    bool rung_ = false;
    Alarm alarm_{events, rung_};
    Backstop backstop_;
    std::unique_ptr<transport::Interface> transport_;
};

}  // namespace weft::protocol::raw
