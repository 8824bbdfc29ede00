// How a lane begins; wire.h draws it.
#include <bit>

#include "transport/verbs/interface.h"

namespace weft::transport::verbs {
namespace {

using State = Lane::State;

LaneKey key_of(std::uint64_t worker, const Location& location, std::uint32_t path) {
    return {worker, location.adapter, location.port, path};
}

}  // namespace

// What this port lacks, another route may have, so no failure here is one of exhaustion.
transport::Lane& Interface::connect(const Identity& peer, Bytes address, unsigned path) {
    const std::optional<Location> where = Location::read(address);
    if (!where) throw Error(WEFT_ERR_INVALID_ARGUMENT, "its address is damaged");
    const LaneKey key = key_of(peer.worker, *where, path);
    if (const auto known = lanes_.find(key); known != lanes_.end()) return *known->second;
    port.adapter->read_events();
    if (port.adapter->was_seen_down(port.location.port))
        throw Error(WEFT_ERR_UNREACHABLE, "the port is down");
    Lane& lane = open_lane(key, *where);
    lane.token = peer.token;
    say_hello(lane);
    return lane;
}

Lane& Interface::open_lane(const LaneKey& key, const Location& peer) {
    std::unique_ptr<Lane> fresh;
    try {
        const Destination destination = datagrams.destination(peer);
        fresh = make_lane();
        fresh->destination = destination;
    } catch (const Error& error) {
        if (is_exhaustion(error.status()))
            surroundings.log.warn_once((port.name + ": " + error.what()).c_str());
        throw Error(WEFT_ERR_UNREACHABLE, error.what());
    }
    Lane& lane = *fresh;
    lane.key = key;
    lane.peer_location = peer;
    lane.session = ++latest_session_;
    const std::size_t room = std::bit_ceil(lanes_.size() + 1);
    arrived_.reserve(room);
    unfinished_.reserve(room);
    changed_.reserve(room);
    timed_.reserve(room);
    lanes_.emplace(key, std::move(fresh));
    try {
        by_session_.emplace(lane.session, &lane);
        lane.owner = surroundings.sink.lane_opened(lane, device_, key.worker);
    } catch (...) {
        by_session_.erase(lane.session);
        lanes_.erase(key);
        throw;
    }
    connecting_++;
    keep_ticking(lane);
    check_lanes();
    return lane;
}

void Interface::say_hello(Lane& lane) {
    Card card{lane.peer_session == 0 ? lane.token : Token{},
              surroundings.identity.worker,
              lane.session,
              datagrams.location(),
              lane.key.path,
              {},
              0};
    lane.introduce(card);
    Datagram head{};
    head.session = lane.peer_session;
    head.bits =
        Datagram::hello | (lane.state < State::confirmed || lane.silent_checks != 0 ? Datagram::asking : 0);
    datagrams.send(lane.destination, head, std::as_bytes(std::span(&card, 1)));
}

void Interface::answer(const Card& caller, Datagram::Kind kind, std::string_view words) {
    Datagram head{};
    head.session = caller.session;
    head.bits = kind;
    datagrams.send(datagrams.destination(caller.location), head,
                   std::as_bytes(std::span(words.substr(0, longest_refusal))));
}

// The lane that a first hello is about, or nullptr once it has another answer.
Lane* Interface::admit(const Card& card) {
    if (!surroundings.identity.has_token(card.token)) {
        answer(card, Datagram::refusal, "its token is another; use the worker's present address");
        return nullptr;
    }
    const LaneKey key = key_of(card.worker, card.location, card.path);
    if (const auto known = lanes_.find(key); known != lanes_.end()) {
        Lane& lane = *known->second;
        if (!lane.ending && (lane.peer_session == 0 || lane.peer_session == card.session)) return &lane;
        // The peer has dropped the lane, and calls again. Its word of that may be lost.
        if (lane.peer_session < card.session) end(lane, WEFT_ERR_PEER_FAILED, "it broke the connection off");
    } else if (is_owner_here_) {
        try {
            return &open_lane(key, card.location);
        } catch (const Error& error) {
            answer(card, Datagram::refusal, error.what());
            return nullptr;
        }
    }
    answer(card, Datagram::busy);
    return nullptr;
}

// The peer repeats a hello that finds no memory here.
void Interface::take_hello(const Datagram& hello, const Card& card) {
    if (!card.location.is_valid() || card.session == 0) return;
    Lane* lane = nullptr;
    try {
        const auto known = by_session_.find(hello.session);
        if (hello.session != 0 && known == by_session_.end()) return answer(card, Datagram::reset);
        lane = hello.session != 0 ? known->second : admit(card);
        if (lane == nullptr || lane->ending) return;
        if (lane->state == State::calling) {
            lane->peer_session = card.session;
            lane->join(card);
            lane->state = State::joined;
        }
    } catch (const Error& error) {
        return lane != nullptr ? end(*lane, WEFT_ERR_UNREACHABLE, error.what()) : void();
    } catch (const std::bad_alloc&) {
        return;
    }
    if (lane->peer_session != card.session) return;
    lane->silent_checks = 0;
    lane->is_heard = true;
    if (hello.session != 0 && lane->state == State::joined) confirm(*lane);
    if (hello.is_asking()) say_hello(*lane);
}

void Interface::confirm(Lane& lane) {
    lane.state = State::confirmed;
    connecting_--;
    changed_.add(lane);
}

void Interface::report_ready(Lane& lane) {
    lane.state = State::open;
    if (!lane.ending) lane.begin();
    surroundings.sink.lane_ready(lane.owner, lane);
}

// The peer cannot be ready before this side has joined.
void Interface::withdraw(Lane& lane) {
    if (lane.state == State::calling) end(lane, WEFT_ERR_UNREACHABLE, "it did not answer in time");
}

}  // namespace weft::transport::verbs
