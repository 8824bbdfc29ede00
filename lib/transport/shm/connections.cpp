// How a shared-memory interface and its lanes begin and end.
#include <algorithm>
#include <bit>

#include "transport/shm/interface.h"

namespace weft::transport::shm {
namespace {

std::size_t pool_size(const Surroundings& surroundings) {
    const std::size_t size = surroundings.settings.shm_pool_size;
    return surroundings.most_send_buffers < size / block_size ? surroundings.most_send_buffers * block_size
                                                              : size;
}

}  // namespace

Interface::Interface(const Device& device, const Surroundings& surroundings)
    : device_(device),
      surroundings_(surroundings),
      segment_(surroundings.identity, pool_size(surroundings), surroundings.topology.node_for_placement()),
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
    handshakes_.start(lane, where);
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
    if (!surroundings_.identity.has_token(in->reader_token)) {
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
    // Its writer rings no bell, even if this interface is armed.
    surroundings_.sink.expect_work();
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

unsigned Interface::attend() {
    alert_ = has_stalled_end_ = false;
    for (auto& [worker, lane] : lanes_) {
        // Looks for death first, but notes it last: a process that closed and then exited has not failed.
        const bool dead = lane.peer_has_died();
        if (lane.peer_has_closed()) lane.ending.note(WEFT_ERR_PEER_CLOSED, closed_reason);
        if (dead) lane.ending.note(WEFT_ERR_PEER_FAILED, "its process ended");
    }
    for (auto next = dropped_.begin(); next != dropped_.end();) {
        const auto entry = next++;
        Lane& lane = entry->second;
        if (!lane.peer_has_let_go() && !lane.peer_has_died()) continue;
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
        // A peer that broke the protocol may still be reading.
        const bool has_gone = lane.ending.status() != WEFT_ERR_PROTOCOL;
        if (has_gone && lane.is_attached() && lane.has_message()) {
            count += deliver(lane);
            if (lane.is_stalled()) {
                has_stalled_end_ = true;
                if (lane.is_cold()) heat(lane);
            } else {
                alert_ = true;
                count++;
            }
            continue;
        }
        count++;
        unlist(lane);
        // When only this side's call has failed, the peer's own may have succeeded, and it has yet to read of
        // the end.
        const Status cause = lane.ending.status();
        const bool is_still_read =
            has_gone && cause != WEFT_ERR_PEER_CLOSED && cause != WEFT_ERR_PEER_FAILED && lane.is_attached();
        if (has_gone && !is_still_read) reclaim(lane);
        surroundings_.sink.lane_ended(lane.owner, lane, lane.ending);
        auto node = lanes_.extract(entry);
        if (is_still_read) dropped_.insert(std::move(node));
    }
    return count;
}

void Interface::drop(transport::Lane& lane) noexcept {
    unlist(static_cast<Lane&>(lane));
    auto node = lanes_.extract(static_cast<Lane&>(lane).worker);
    if (node.mapped().may_be_read()) dropped_.insert(std::move(node));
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
