// A worker: one matching space with its own interfaces, and the loop that moves it on. Everything in it is
// used inside its gate.
#pragma once

#include "base/backoff.h"
#include "base/gate.h"
#include "protocol/am/dispatcher.h"
#include "protocol/connections.h"
#include "protocol/context.h"
#include "protocol/endpoints.h"
#include "protocol/flow_control.h"
#include "protocol/peers.h"
#include "protocol/poller.h"
#include "protocol/requests.h"
#include "protocol/set_aside.h"
#include "protocol/stall_report.h"
#include "protocol/stream/streams.h"
#include "protocol/sweeper.h"
#include "protocol/tag/posted.h"
#include "protocol/tag/unexpected.h"
#include "protocol/wakeup.h"

namespace weft::protocol {

class alignas(false_sharing_distance) Worker final : private transport::Sink {
public:
    Worker(Context& owner, weft_thread_mode_t mode, bool may_sleep, std::size_t am_alignment);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    // These three are called outside the gate, since they run handlers and callbacks. The last returns false
    // in a handler, which cannot wait.
    unsigned progress();
    unsigned progress_or_yield();
    bool wait_for(const Request& request);

    // Takes in what has arrived, and runs no handler and no callback.
    void poll();

    // The same, until every lane has been read to its end. Peers that keep sending cut that short.
    void catch_up();

    bool is_in_dialogue() const { return poller_.is_in_dialogue(); }

    void cancel(Request& request);

    transport::Traffic traffic(std::size_t device) const;
    weft_counters_t counters() const;

    Gate gate;
    const bool detects_gpu_memory;
    Requests requests{*this};
    PostedReceives posted;
    UnexpectedMessages unexpected;
    List<Peer> busy_peers;
    Context& context;
    FlowControl flow_control{*this};
    const transport::Identity identity;
    Events events;
    Wakeup wakeup;
    Backstop backstop;
    Deputy deputy;
    memory::Reader regions{context.regions, deputy};
    wireup::Station station;
    rma::Origins origins{*this};
    gpu::Fragments gpu_fragments{context.settings};
    Peers peers{*this};
    Endpoints endpoints{*this};
    Connections connections{*this};
    Causes causes;
    BufferCache buffers;
    am::Dispatcher am;
    stream::Streams streams{*this};
    SetAside set_aside{*this, *this};
    Sweeper sweeper{events};

private:
    template <bool may_yield>
    unsigned step();
    unsigned poll_interfaces();
    unsigned attend();
    void sweep();
    bool awaits_copy() const;
    bool prepare_to_sleep();
    unsigned advance_peers();
    unsigned run_callbacks();

    // deputizing.cpp
    Assisted deputize() noexcept;
    unsigned reply_to_peers();

    void* lane_opened(transport::Lane& lane, const transport::Device& device, std::uint64_t worker) override;
    void lane_ready(void* owner, transport::Lane& lane) noexcept override;
    void lane_ended(void* owner, transport::Lane& lane, const transport::Ending& ending) noexcept override;
    void expect_work() noexcept override;
    void end_placing() noexcept override { regions.unpin(); }

    Backoff backoff_;
    Poller poller_{station};
    StallWatch stall_watch_{*this};
};

}  // namespace weft::protocol
