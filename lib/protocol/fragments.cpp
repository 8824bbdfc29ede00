// Sending a payload piece by piece.
#include "protocol/fragments.h"

#include "protocol/pieces.h"

namespace weft::protocol {
namespace {

unsigned lend_fragments(Peer& peer, Request& send, wire::Id message) {
    Transfer& transfer = send.transfer;
    const std::size_t size = std::min(transfer.end - transfer.offset, peer.profile->max_bulk);
    if (!peer.lane->lend(message, {0, wire::good}, {}, {send.payload.bytes() + transfer.offset, size}))
        return 0;
    transfer.offset += size;
    return 1;
}

}  // namespace

void begin_fragments(Peer& peer, Request& send) {
    const std::size_t length = send.payload.length();
    send.stage = Stage::fragmenting;
    send.transfer.offset = 0;
    send.transfer.end = length;
    Counters& counters = peer.counters;
    Tally& copied = length <= peer.profile->max_short ? counters.sent_short : counters.sent_buffered;
    (is_worth_lending(peer, send.payload) ? counters.sent_zero_copy : copied).count(length);
}

// A staged rendezvous lends in stripes.
unsigned send_fragments(Peer& peer, Request& send, wire::Id message, RequestId receive) {
    if (message != wire::data && is_worth_lending(peer, send.payload))
        return lend_fragments(peer, send, message);
    Transfer& transfer = send.transfer;
    const std::size_t fragment = fragment_size(*peer.profile, send.payload.length());
    // A pack callback may be unable to stop where a truncating receiver does, so that one drops the excess.
    const std::size_t end = send.payload.is_generic() ? send.payload.length() : transfer.end;
    const std::size_t end_of_turn = transfer.offset + (peer.needs_short_steps() ? 1 : bytes_per_turn);
    unsigned count = 0;
    for (; !has_sent_all(send) && transfer.offset < end_of_turn; count++) {
        if (send.result != WEFT_OK) {
            if (!peer.send(message, {receive, wire::pack_failed})) break;
            transfer.offset = transfer.end;
            continue;
        }
        const std::span<std::byte> room = peer.lane->reserve(std::min(fragment, end - transfer.offset));
        if (room.empty()) break;
        const std::size_t packed = pack_piece(*peer.lane, send.payload, transfer.offset, room);
        if (packed == 0) {
            send.result = WEFT_ERR_DATATYPE;
            continue;
        }
        peer.lane->commit(message, {receive, wire::good}, packed);
        transfer.offset += packed;
    }
    return count;
}

}  // namespace weft::protocol
