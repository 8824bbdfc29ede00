// Checking active messages, and storing those that cannot go to their handlers at once.
#include "protocol/am/arrival.h"

#include "protocol/worker.h"

namespace weft::protocol::am {
namespace {

using transport::Header;
using transport::Then;
using State = Parcel::State;

// The body of a message whose payload is that and the user's header.
template <class Body>
Body read_opening(Header header, const std::byte* payload, std::size_t size) {
    const auto body = wire::read<Body>(payload, size);
    const std::size_t header_length = wire::Label{header.extra}.header_length();
    wire::require(header_length <= wire::most_prefix && size == sizeof body + header_length &&
                  body.length <= PTRDIFF_MAX);
    return body;
}

[[gnu::noinline]] void store(Peer& peer, Header header, const std::byte* user_header, const std::byte* data,
                             std::size_t length) {
    copy_bytes(peer.worker.am.parcels.add(peer, header, State::whole, user_header, length).data, data,
               length);
}

}  // namespace

Then on_whole(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const std::size_t front = wire::padded(wire::Label{header.extra}.header_length());
    wire::require(front <= std::min(size, wire::most_prefix));
    if (!peer.worker.am.run_in_place(peer, header, payload, payload + front, size - front)) [[unlikely]]
        store(peer, header, payload, payload + front, size - front);
    peer.counters.received_eager.count(size - front);
    return Then::go_on;
}

Then on_start(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const auto start = read_opening<wire::EagerStart>(header, payload, size);
    wire::require(peer.inbox.filling == nullptr && start.length != 0 &&
                  start.length <= wire::longest_am_start);
    peer.inbox.filling =
        &peer.worker.am.parcels.add(peer, header, State::filling, payload + sizeof start, start.length);
    peer.counters.received_eager.count(start.length);
    return Then::go_on;
}

std::byte* place_more(Peer& peer, Header /*header*/, std::size_t size) {
    const Parcel* parcel = peer.inbox.filling;
    if (parcel == nullptr || parcel->is_dropped || size > parcel->length - parcel->filled) return nullptr;
    return parcel->data + parcel->filled;
}

// Once it is complete its handler runs, before the next message would need memory of its own.
Then on_more(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    wire::require(peer.inbox.filling != nullptr);
    Parcel& parcel = *peer.inbox.filling;
    wire::require(size <= parcel.length - parcel.filled);
    if (header.extra != wire::good) {
        peer.worker.am.parcels.drop(parcel, WEFT_ERR_DATATYPE);
        size = parcel.length - parcel.filled;
    }
    if (std::byte* place = place_more(peer, header, size); place != nullptr && place != payload)
        copy_bytes(place, payload, size);
    parcel.filled += size;
    if (parcel.filled != parcel.length) return Then::go_on;
    parcel.state = State::whole;
    peer.inbox.filling = nullptr;
    return Then::pause;
}

Then on_announce(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const auto announce = read_opening<wire::Announce>(header, payload, size);
    peer.worker.am.parcels.add(peer, header, State::announced, payload + sizeof announce, announce.length)
        .announce = announce;
    peer.counters.received_rendezvous.count(announce.length);
    return Then::pause;
}

}  // namespace weft::protocol::am
