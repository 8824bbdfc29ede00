// An interface's beginning, progress and end.
#include "protocol/raw/interface.h"

#include <cinttypes>

namespace weft::protocol::raw {

Interface::Interface(Context& owner, const transport::Device& opened, const Options& options)
    : access(options.is_shared),
      context(owner),
      device(opened),
      tracer(access, owner.log, owner.settings.log_level),
      events(owner.helper),
      wakeup(
          access.gate, [this] { return prepare_to_sleep(); }, events, options.may_sleep, options.is_shared),
      deputy(owner.helper, access.gate, events, [this] { return deputize(); }),
      address{wireup::new_identity(owner.host), opened.transport->number, {}},
      receiver(*this, options.placement, options.most_receive_buffers),
      backstop_(owner.helper, access.gate, [this] { return transport_->assist(); }) {
    Receiver::install(*this);
    install_access_handlers();
    transport_ = device.transport->open(
        device, {owner.settings, owner.log, owner.topology, events, backstop_, address.identity, *this,
                 options.may_sleep, options.most_send_buffers});
    limits = {device.profile.max_short, std::min(device.profile.max_buffered, transport_->most_reserved())};
    address.place.assign(transport_->address().begin(), transport_->address().end());
    published_address = address.write();
    backstop_.start();
    regions.start();
}

// The transport goes before the callbacks run: until then it may read lent payloads.
Interface::~Interface() {
    deputy.stop();
    regions.stop();
    backstop_.stop();
    const Gate::Pass pass(access.gate);
    const Access::Calling calling(access);
    receiver.drop_set_aside();
    links.cancel_all();
    transport_.reset();
    links.free_all();
    if (context.settings.print_counters) print(links.counters(), "an interface", context.log);
}

[[gnu::always_inline]] inline unsigned Interface::poll() {
    unsigned count = 0;
    try {
        if (events.pending()) [[unlikely]]
            count = events.dispatch() ? 1 : 0;
        backstop_.withdraw();
        count += transport_->progress();
    } catch (...) {
        context.log.warn_of_current_exception();
    }
    return count;
}

[[gnu::noinline]] unsigned Interface::follow_up(Runner runner) {
    const unsigned settled = links.are_busy() ? links.settle(runner) : 0;
    return settled + (turns.are_wanted() ? turns.run(runner) : 0);
}

unsigned Interface::progress() {
    if (access.is_in_callback()) [[unlikely]]
        return 0;
    const Gate::Pass pass(access.gate);
    const Access::Calling calling(access);
    deputy.note_poll();
    unsigned count = 0;
    // What the helper sets aside is news too.
    if (has_news_) [[unlikely]] {
        has_news_ = false;
        count = 1 + receiver.deliver_set_aside();
    }
    count += poll();
    if (links.are_busy() || turns.are_wanted()) [[unlikely]]
        count += follow_up(Runner::progress);
    if (count != 0) wakeup.note_progress();
    return count;
}

// Whatever happens here may let a refused send or a callback go ahead, and those wait for a progress.
bool Interface::prepare_to_sleep() {
    deputy.note_poll();
    if (has_news_) return false;
    events.set_pending();
    receiver.runner = Runner::arming;
    if (poll() != 0) has_news_ = true;
    receiver.runner = Runner::progress;
    const bool idle = !has_news_ && links.arm(alarm_) && transport_->arm();
    // The helper may be slower to notice the next event than the sleeper is.
    events.set_pending();
    return idle;
}

Assisted Interface::deputize() noexcept {
    // The owner may be waiting at the gate.
    constexpr unsigned most_rounds = 16;
    const Access::Calling calling(access);
    receiver.runner = Runner::helper;
    events.set_pending();
    const bool had_news = std::exchange(has_news_, false);
    bool has_moved = false;
    bool may_rest = false;
    for (unsigned round = 0; round < most_rounds && !may_rest; round++) {
        unsigned count = poll();
        count += follow_up(Runner::helper);
        if (std::exchange(has_news_, false) || count != 0)
            has_moved = true;
        else
            may_rest = wakeup.is_enabled() && transport_->arm();
    }
    receiver.runner = Runner::progress;
    // The event that would have woken the owner may have been taken here.
    if (had_news || has_moved || receiver.has_set_aside()) note_work();
    if (may_rest) return Assisted::finished;
    return has_moved ? Assisted::moved : Assisted::stuck;
}

void* Interface::lane_opened(transport::Lane& lane, const transport::Device& /*on*/, std::uint64_t peer) {
    Link& link = links.opened(lane, peer);
    context.log.write(LogLevel::info, "interface %016" PRIx64 ": lane opened on %s/%s", peer,
                      device.transport->name, device.name.c_str());
    return &link;
}

void Interface::lane_ready(void* owner, transport::Lane& /*lane*/) noexcept {
    static_cast<Link*>(owner)->is_open = true;
    note_work();
}

void Interface::lane_ended(void* owner, transport::Lane& /*lane*/, const transport::Ending& ending) noexcept {
    Link& link = *static_cast<Link*>(owner);
    context.log.write(LogLevel::info, "interface %016" PRIx64 ": lane ended: %s", link.peer, ending.reason());
    links.ended(link, ending);
}

void Interface::expect_work() noexcept {
    wakeup.note_work();
    deputy.note_work();
}

}  // namespace weft::protocol::raw
