// How a lane ends, and how an interface does.
#include <cstdio>
#include <thread>

#include "transport/verbs/interface.h"

namespace weft::transport::verbs {
namespace {

using State = Lane::State;

constexpr unsigned checks_per_keepalive_time = 16;
constexpr unsigned silent_checks_before_asking = 4;

// Nothing acknowledges a lane's last word.
constexpr unsigned copies_of_last_word = 3;

}  // namespace

void Interface::end(Lane& lane, Status status, const char* reason) noexcept {
    lane.ending.note(status, reason);
    changed_.add(lane);
    alarm_.set(Clock::now());
}

void Interface::fail(Lane& lane, Status status, const char* reason) noexcept {
    if (lane.ending || !port.adapter->is_down(port.location.port)) return end(lane, status, reason);
    std::array<char, 160> words{};
    std::snprintf(words.data(), words.size(), "this host's port %s is down; check its cable and its switch",
                  port.name.c_str());
    end(lane, lane.state < State::confirmed ? WEFT_ERR_UNREACHABLE : WEFT_ERR_PEER_FAILED, words.data());
}

void Interface::take_ending(Lane& lane, const Datagram& head, Bytes body) {
    if (head.kind() == Datagram::busy) return;
    lane.needs_no_last_word = true;
    if (head.kind() == Datagram::goodbye) {
        if (lane.state == State::joined) confirm(lane);
        lane.take_goodbye(head);
        return end(lane, WEFT_ERR_PEER_CLOSED, "it destroyed its worker");
    }
    if (head.kind() == Datagram::reset) {
        return lane.state < State::confirmed ? end(lane, WEFT_ERR_UNREACHABLE, "it hung up")
                                             : end(lane, WEFT_ERR_PEER_FAILED, "it broke the connection off");
    }
    std::array<char, 16 + longest_refusal> words{};
    std::snprintf(words.data(), words.size(), "it refuses: %.*s", static_cast<int>(body.size()),
                  reinterpret_cast<const char*>(body.data()));
    std::replace_if(
        words.begin(), words.end(), [](char each) { return each != 0 && (each < ' ' || each > '~'); }, '?');
    if (lane.state == State::calling) end(lane, WEFT_ERR_UNREACHABLE, words.data());
}

// Silence is counted in checks and not in time, since this process may have been the one that was away.
void Interface::check_lanes() {
    const Clock::time_point now = Clock::now();
    const bool is_due = now >= next_check_;
    if (is_due || next_check_ == never)
        next_check_ =
            lanes_.empty() ? never : now + surroundings.settings.keepalive_time / checks_per_keepalive_time;
    alarm_.set(next_check_);
    if (!is_due) return;
    port.adapter->read_events();
    for (const auto& [key, lane] : lanes_) {
        if (port.adapter->has_failed())
            end(*lane, WEFT_ERR_SYSTEM, "this host's RDMA adapter has failed; see the kernel's log");
        const bool is_confirmed = lane->state >= State::confirmed;
        if (lane->ending) continue;
        lane->silent_checks++;
        if (is_confirmed && !lane->check()) continue;
        if (lane->silent_checks >= checks_per_keepalive_time) {
            fail(
                *lane, is_confirmed ? WEFT_ERR_PEER_FAILED : WEFT_ERR_UNREACHABLE,
                "it has not answered for WEFT_KEEPALIVE_TIME, so its process has ended or is stopped, or its "
                "host or the network is down");
        } else if (lane->silent_checks >= silent_checks_before_asking) {
            say_hello(*lane);
        }
    }
}

void Interface::say_last(Lane& lane, Datagram::Kind kind) {
    if (std::exchange(lane.needs_no_last_word, true) || lane.peer_session == 0) return;
    Datagram head{};
    head.session = lane.peer_session;
    head.bits = kind;
    lane.count_into(head);
    for (unsigned copy = 0; copy < copies_of_last_word; copy++) {
        if (datagrams.send(lane.destination, head, {})) continue;
        datagrams.drain();
        datagrams.send(lane.destination, head, {});
    }
}

void Interface::shut(Lane& lane) {
    if (std::exchange(lane.is_shut, true)) return;
    lane.shut();
    say_last(lane, Datagram::reset);
}

bool Interface::has_news(Lane& lane) {
    return !lane.ending || !lane.is_shut || lane.is_cut_off || !lane.has_message();
}

// Shutting a lane takes completions in, and so may change the set.
unsigned Interface::report_changes() {
    for (unsigned count = 0;; count++) {
        const auto found = std::ranges::find_if(changed_, [&](Lane* lane) { return has_news(*lane); });
        if (found == changed_.end()) return count;
        Lane& lane = **found;
        if (lane.state == State::confirmed) report_ready(lane);
        if (!lane.ending) {
            changed_.remove(lane);
        } else if (!lane.is_shut) {
            shut(lane);
        } else {
            surroundings.sink.lane_ended(lane.owner, lane, lane.ending);
            retire(lane);
        }
    }
}

void Interface::drop(transport::Lane& dropped) noexcept {
    auto& lane = static_cast<Lane&>(dropped);
    lane.flush();
    lane.ending.note(WEFT_ERR_CANCELED, "");
    shut(lane);
    // The reset must be ahead of a new call to that peer, which takes another way.
    datagrams.drain();
    retire(lane);
}

void Interface::retire(Lane& lane) {
    if (lane.state < State::confirmed) connecting_--;
    arrived_.remove(lane);
    unfinished_.remove(lane);
    changed_.remove(lane);
    timed_.remove(lane);
    by_session_.erase(lane.session);
    lanes_.erase(LaneKey(lane.key));
    // Datagrams need their events again, and shutting may have left work that none tells of.
    alarm_.set(Clock::now());
}

// No kernel sends on for a process that has gone, so it waits until its peers have all.
void Interface::close() noexcept {
    is_owner_here_ = false;
    const auto has_all = [](const auto& entry) {
        Lane& lane = *entry.second;
        return lane.ending || lane.state != State::open || lane.has_delivered(lane.latest_ticket());
    };
    const Clock::time_point deadline = Clock::now() + surroundings.settings.tcp_linger;
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
        take_all_in();
        resume_lanes();
        run_ticks();
        check_lanes();
        if (static_cast<std::size_t>(std::ranges::count_if(lanes_, has_all)) == lanes_.size()) break;
        if (Clock::now() < deadline) continue;
        surroundings.log.warn_once(linger_warning);
        break;
    }
    for (const auto& [key, lane] : lanes_)
        say_last(*lane, lane->ending ? Datagram::reset : Datagram::goodbye);
    datagrams.drain();
    lanes_.clear();
}

}  // namespace weft::transport::verbs
