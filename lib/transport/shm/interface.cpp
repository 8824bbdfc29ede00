// Polling a worker's shared-memory lanes, and their beginning and end.
#include "transport/shm/interface.h"

#include <bit>

namespace weft::transport::shm {

Interface::Interface(const Device& device, const Surroundings& surroundings)
    : device_(device),
      surroundings_(surroundings),
      segment_(surroundings.identity, surroundings.settings.shm_pool_size,
               surroundings.topology.node_for_placement()),
      pool_(segment_.pool()),
      alarm_(surroundings.events, alert_),
      handshakes_(*this) {
    if (surroundings.may_sleep) segment_.header().bell = bell_.emplace(surroundings.events).pipe();
    if (surroundings.settings.shm_ptracer) allow_siblings_to_copy();
}

Interface::~Interface() {
    segment_.header().closed.store(true, std::memory_order_relaxed);
    for (auto& [worker, lane] : lanes_) lane.close();
}

Bytes Interface::address() const { return std::as_bytes(std::span(&segment_.owner().address, 1)); }

transport::Lane& Interface::connect(const Identity& peer, Bytes address, unsigned /*path*/) {
    if (lanes_.contains(peer.worker)) return lanes_.at(peer.worker);
    Address where{};
    if (address.size() != sizeof where) throw Error(WEFT_ERR_INVALID_ARGUMENT, "its address is damaged");
    std::memcpy(&where, address.data(), sizeof where);
    Lane& lane = lane_to(peer, where.numa_node);
    handshakes_.start(lane, peer.worker, where);
    return lane;
}

Lane& Interface::lane_to(const Identity& peer, int numa_node) {
    if (lanes_.contains(peer.worker)) return lanes_.at(peer.worker);
    // Heating a lane then never allocates.
    for (auto* list : {&hot_, &attached_}) list->reserve(std::bit_ceil(lanes_.size() + 1));
    Lane& lane = lanes_
                     .try_emplace(peer.worker, peer.worker, segment_.add_channel(peer.token, numa_node),
                                  pool_, handshakes_)
                     .first->second;
    try {
        lane.owner = surroundings_.sink.lane_opened(lane, device_, peer.worker);
    } catch (...) {
        lanes_.erase(peer.worker);
        throw;
    }
    return lane;
}

Lane* Interface::admit(Segment& segment, std::uint32_t channel) {
    MappedChannel in = segment.map_channel(channel);
    if (in->reader_token != surroundings_.identity.token) {
        throw Error(WEFT_ERR_PROTOCOL, "it does not know this worker's token");
    }
    const auto known = lanes_.find(segment.owner().identity.worker);
    if (known != lanes_.end() && known->second.is_attached()) {
        // When both sides connect at once, each hears of the other's channel twice.
        return known->second.is_attached_to(channel) ? &known->second : nullptr;
    }
    // A channel that the peer pairs with a dropped one ends with it, and must not take a new lane along.
    const bool undecided = has_unclaimed_channel(segment.owner().identity.worker);
    if (undecided && !in->closed.load(std::memory_order_relaxed)) return nullptr;
    const std::uint32_t partner = in->partner.load(std::memory_order_relaxed);
    if (undecided || in->taken.load(std::memory_order_relaxed) ||
        (partner != 0 && (known == lanes_.end() || partner != known->second.number() + 1))) {
        // Pairs with Lane::peer_has_let_go.
        in->left.store(true, std::memory_order_release);
        throw Error(WEFT_ERR_PEER_CLOSED, "the connection was broken off");
    }
    Lane& lane = lane_to(segment.owner().identity, segment.owner().address.numa_node);
    in->taken.store(true, std::memory_order_relaxed);
    lane.attach(std::move(segment), std::move(in));
    attached_.push_back(&lane);
    heat(lane);
    return &lane;
}

// Whether the worker has yet to deal with a lane that was dropped before it had answered.
bool Interface::has_unclaimed_channel(std::uint64_t worker) const {
    const auto [first, last] = dropped_.equal_range(worker);
    return std::any_of(first, last, [](const auto& entry) {
        return !entry.second.is_attached() && !entry.second.peer_has_let_go();
    });
}

void Interface::open_for_sending(Lane& lane) {
    if (lane.open_for_sending()) surroundings_.sink.lane_ready(lane.owner, lane);
}

// The hot lanes come last, so that nothing stands between a message and the caller.
unsigned Interface::progress() {
    unsigned count = 0;
    if ((segment_.header().doorbell.load(std::memory_order_relaxed) & ~asleep_bit) != 0) [[unlikely]]
        answer_doorbell();
    sweep();
    if (++polls_ % polls_per_retry == 0) [[unlikely]]
        do_periodic_work();
    if (alert_) [[unlikely]]
        count += attend();
    for (Lane* lane : hot_) {
        lane->expect_more();
        if (lane->has_message())
            count += deliver(*lane);
        else
            lane->prepare();
    }
    return count;
}

unsigned Interface::deliver(Lane& lane) {
    try {
        return lane.deliver(surroundings_.sink);
    } catch (const Error& error) {
        lane.ending = {};
        lane.ending.note(WEFT_ERR_PROTOCOL, error.what());
        alert_ = true;
    } catch (const std::bad_alloc&) {
        report_current_exception();
        surroundings_.log.warn_once(last_error());
    }
    return 0;
}

// Looks at one lane, for a goodbye or for a message that raced with going cold.
[[gnu::always_inline]] inline void Interface::sweep() {
    if (attached_.empty()) return;
    if (++swept_ >= attached_.size()) swept_ = 0;
    Lane& lane = *attached_[swept_];
    if (lane.peer_has_closed()) [[unlikely]]
        alert_ = true;
    if (lane.is_cold() && lane.has_message()) [[unlikely]]
        heat(lane);
}

[[gnu::noinline]] void Interface::heat(Lane& lane) {
    lane.set_cold(false);
    hot_.push_back(&lane);
}

[[gnu::noinline]] void Interface::answer_doorbell() {
    // Pairs with Segment::ring_doorbell.
    const std::uint64_t bits = segment_.header().doorbell.exchange(0, std::memory_order_acquire);
    if ((bits & mailbox_bit) != 0) alert_ = true;
    for (Lane* lane : attached_) {
        if (((bits >> (lane->number() % lane_bits)) & 1) != 0 && lane->is_cold() && lane->has_message())
            heat(*lane);
    }
}

[[gnu::noinline]] void Interface::do_periodic_work() {
    if (handshakes_.retry_is_due()) alert_ = true;
    if (polls_ % polls_per_review != 0) return;
    std::erase_if(hot_, [](Lane* lane) {
        if (lane->was_idle()) lane->set_cold(true);
        return lane->is_cold();
    });
}

// A writer does not fence between its record and its look at `cold`, so both sides may miss the other's
// store. But the record is there a moment later, and a sleep is cut short once to look for it.
bool Interface::arm() {
    constexpr Clock::duration moment = std::chrono::milliseconds(1);
    bell_->silence();
    bool may_have_raced = !hot_.empty();
    for (Lane* lane : hot_) lane->set_cold(true);
    hot_.clear();
    // Pairs with Segment::ring_doorbell.
    bool quiet =
        (segment_.header().doorbell.fetch_or(asleep_bit, std::memory_order_seq_cst) & ~asleep_bit) == 0;
    const Clock::time_point now = Clock::now();
    for (auto& [worker, lane] : lanes_) {
        if (lane.ask_for_room()) may_have_raced = true;
        if (lane.peer_has_closed()) alert_ = true;
        if (!lane.is_attached() || !lane.has_message()) continue;
        heat(lane);
        quiet = false;
    }
    if (may_have_raced) second_look_ = now + moment;
    if (now < second_look_) alarm_.set(second_look_);
    if (handshakes_.is_blocked()) alarm_.set(now + 4 * moment);
    return quiet && !alert_;
}

unsigned Interface::attend() {
    alert_ = false;
    for (auto& [worker, lane] : lanes_) {
        // Death first: a process that closed and then exited has not failed.
        const bool dead = lane.process && lane.process->reported_dead();
        if (lane.peer_has_closed()) lane.ending.note(WEFT_ERR_PEER_CLOSED, closed_reason);
        if (dead) lane.ending.note(WEFT_ERR_PEER_FAILED, "its process ended");
    }
    for (auto next = dropped_.begin(); next != dropped_.end();) {
        const auto entry = next++;
        Lane& lane = entry->second;
        if (!lane.peer_has_let_go() && !(lane.process && lane.process->reported_dead())) continue;
        reclaim(lane);
        dropped_.erase(entry);
    }
    unsigned count = handshakes_.advance();
    const auto is_ending = [](const auto& entry) { return static_cast<bool>(entry.second.ending); };
    if (std::ranges::none_of(lanes_, is_ending)) return count;

    // A peer may have connected, written and gone since the last look.
    handshakes_.advance();
    for (auto next = lanes_.begin(); next != lanes_.end();) {
        const auto entry = next++;
        Lane& lane = entry->second;
        if (!lane.ending) continue;
        count++;
        // A peer that broke the protocol may still be reading.
        const bool has_gone = lane.ending.status() != WEFT_ERR_PROTOCOL;
        if (has_gone && lane.is_attached() && lane.has_message()) {
            deliver(lane);
            alert_ = true;
            continue;
        }
        unlist(lane);
        if (has_gone) reclaim(lane);
        surroundings_.sink.lane_ended(lane.owner, lane, lane.ending);
        lanes_.erase(entry);
    }
    return count;
}

void Interface::drop(transport::Lane& any) noexcept {
    auto& lane = static_cast<Lane&>(any);
    unlist(lane);
    auto node = lanes_.extract(lane.worker);
    if (lane.may_be_read()) dropped_.insert(std::move(node));
}

void Interface::unlist(Lane& lane) {
    lane.close();
    std::erase(hot_, &lane);
    std::erase(attached_, &lane);
    handshakes_.forget(lane);
}

void Interface::reclaim(Lane& lane) {
    lane.reclaim_blocks();
    segment_.discard_channel(lane.number());
}

}  // namespace weft::transport::shm
