// Polling, sleeping, and the helper thread's visits.
#include "transport/verbs/interface.h"

#include "base/random.h"

namespace weft::transport::verbs {

Interface::Interface(const Device& device, const Surroundings& lent, std::size_t longest)
    : port(Port::of(device)),
      surroundings(lent),
      channel_(made(ibv_create_comp_channel(port.adapter->context()), "create a completion channel")),
      datagrams(port, longest, *channel_),
      device_(device),
      completion_events_(lent.events, watchable(channel_->fd), alert_),
      adapter_events_(lent.events, watchable(port.adapter->context()->async_fd), alert_),
      alarm_(lent.events, alert_),
      latest_session_(random_value<Session>() >> 1) {
    lent.backstop.want_rounds();
}

unsigned Interface::progress() {
    unsigned count = alert_ ? attend() : 0;
    if (lanes_.empty()) return count;
    count += take_in();
    arrived_.sweep([&](Lane& lane) {
        count += deliver(lane);
        return lane.is_polled() || (!lane.is_cut_off && lane.has_message());
    });
    if (!unfinished_.empty()) count += resume_lanes();
    if (!changed_.empty()) [[unlikely]]
        count += report_changes();
    return count;
}

// An event has used up the request for it, which counts as work: the caller has to arm again.
unsigned Interface::attend() {
    alert_ = false;
    unsigned count = 0;
    if (adapter_events_.take_fired()) port.adapter->read_events();
    if (completion_events_.take_fired()) {
        count++;
        ibv_cq* queue = nullptr;
        for (void* unused = nullptr; ibv_get_cq_event(channel_.get(), &queue, &unused) == 0;)
            ibv_ack_cq_events(queue, 1);
    }
    if (lanes_.empty() || !polls_datagrams) datagrams.notify();
    count += take_all_in();
    run_ticks();
    check_lanes();
    return count;
}

// Peers that keep sending cut that short.
unsigned Interface::take_all_in() {
    constexpr unsigned most_rounds = 512;
    unsigned count = 0;
    for (unsigned round = 0; round < most_rounds; round++) {
        const std::uint64_t before = completions;
        count += take_datagrams();
        count += take_in();
        if (completions == before) return count;
    }
    alarm_.set(Clock::now());
    return count;
}

unsigned Interface::take_datagrams() {
    unsigned count = 0;
    completions += datagrams.receive([&](ReceiveBuffer& buffer) {
        const Datagram& head = Datagrams::head_of(buffer);
        const Bytes body = Datagrams::body_of(buffer);
        if (head.kind() == Datagram::hello) [[unlikely]] {
            if (Card card{}; body.size() == sizeof card) {
                std::memcpy(&card, body.data(), sizeof card);
                take_hello(head, card);
            }
        } else if (const auto found = by_session_.find(head.session); found != by_session_.end()) {
            Lane& lane = *found->second;
            lane.silent_checks = 0;
            lane.is_heard = true;
            if (head.kind() < Datagram::ack) [[unlikely]]
                take_ending(lane, head, body);
            else if (take_datagram(lane, buffer))
                return;
        }
        count++;
        datagrams.pool.give_back(buffer);
    });
    return count;
}

unsigned Interface::deliver(Lane& lane) {
    constexpr unsigned most_per_turn = 32;
    if (lane.is_cut_off) return 0;
    if (lane.state == Lane::State::confirmed) [[unlikely]]
        report_ready(lane);
    unsigned count = 0;
    try {
        for (Then then = Then::go_on; then == Then::go_on && count < most_per_turn && lane.has_message();) {
            then = lane.deliver(surroundings.sink);
            lane.is_stalled = then == Then::again;
            if (!lane.is_stalled) count++;
        }
    } catch (const Error& error) {
        end(lane, WEFT_ERR_PROTOCOL, error.what());
        lane.is_cut_off = true;
    } catch (const std::bad_alloc&) {
        surroundings.log.warn_of_current_exception();
    }
    return count;
}

unsigned Interface::resume_lanes() {
    unsigned count = 0;
    unfinished_.sweep([&](Lane& lane) {
        if (!lane.ending) count += lane.resume();
        return !lane.ending && lane.has_output();
    });
    return count;
}

void Interface::keep_ticking(Lane& lane) {
    timed_.add(lane);
    if (ticks_between_runs_ == 1) return;
    ticks_between_runs_ = 1;
    next_tick_ = Clock::now() + tick_time;
    alarm_.set(next_tick_);
}

// A hello is repeated after 4, 8, 16 ms and so on, and then every 64 ms, lest a worse route overtake this
// one.
void Interface::run_ticks() {
    if (const Clock::time_point now = Clock::now(); now >= next_tick_) {
        const unsigned passed = std::exchange(ticks_between_runs_, UINT_MAX);
        timed_.sweep([&](Lane& lane) {
            if (lane.ending) return false;
            const bool is_confirmed = lane.state >= Lane::State::confirmed;
            if (!is_confirmed && (std::has_single_bit(++lane.ticks) || lane.ticks % 16 == 0)) say_hello(lane);
            const unsigned rest = is_confirmed ? lane.tick(passed) : 1;
            if (rest != 0) ticks_between_runs_ = std::min(ticks_between_runs_, rest);
            return rest != 0;
        });
        next_tick_ = timed_.empty() ? never : now + ticks_between_runs_ * tick_time;
    }
    alarm_.set(next_tick_);
}

// A completion that came before the request raises no event, hence the look after it.
bool Interface::arm() {
    if (alert_) return false;
    if (lanes_.empty()) return true;
    notify();
    const unsigned count = take_all_in() + resume_lanes();
    const auto has_work = [](Lane* lane) {
        return !lane->is_stalled && !lane->is_cut_off && lane->has_message();
    };
    return count == 0 && std::ranges::none_of(arrived_, has_work) &&
           std::ranges::none_of(changed_, [&](Lane* lane) { return has_news(*lane); });
}

// It leaves the completion channel alone, so an owner that sleeps is still woken.
Assisted Interface::assist() noexcept {
    is_owner_here_ = false;
    const std::uint64_t before = completions;
    const unsigned count = take_all_in() + resume_lanes();
    // Callers that find no buffer hear nothing, and would try worse routes.
    if (ReceivePool& pool = datagrams.pool; completions - before >= pool.count() - ReceivePool::batch)
        pool.try_grow(std::min(2 * pool.count(), pool.most_for_speed()));
    run_ticks();
    is_owner_here_ = true;
    if (count != 0 || completions != before) return Assisted::moved;
    return timed_.empty() ? Assisted::finished : Assisted::stuck;
}

}  // namespace weft::transport::verbs
