// Choosing each message's protocol, and working off a peer's envelopes.
#include "protocol/envelopes.h"

#include "protocol/fragments.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/stream/send.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

// Whether an active message's handler expects its data, however that travels.
bool is_due_whole(const Peer& peer, Demand demand, const Payload& payload) {
    return demand == Demand::eager ||
           (demand == Demand::none && payload.length() < eager_limit(peer, payload));
}

Step announce(Peer& peer, Request& send) {
    Envelope envelope = send.envelope();
    if (envelope.service == Service::am && is_due_whole(peer, envelope.demand, send.payload))
        envelope.header.extra |= wire::Label::whole_bit;
    if (rendezvous::announce(peer, send, envelope)) return Step::announced;
    return send.result == WEFT_OK ? Step::blocked : Step::finished;
}

Step lend_whole(Peer& peer, const Envelope& envelope, transport::Bytes payload) {
    std::array<std::byte, wire::most_prefix> padded;
    wire::write_prefix(padded.data(), envelope.prefix);
    if (!peer.lane->lend(wire::ids_of(envelope.service).whole, envelope.header,
                         {padded.data(), wire::padded(envelope.prefix.size())}, payload))
        return Step::blocked;
    peer.counters.sent_zero_copy.count(payload.size());
    return Step::finished;
}

Step start_fragments(Peer& peer, Request& send) {
    const wire::EagerStart start{send.payload.length()};
    const std::size_t size = sizeof start + send.prefix.size();
    const std::span<std::byte> room = peer.lane->reserve(size);
    if (room.size() < size) return Step::blocked;
    std::memcpy(room.data(), &start, sizeof start);
    copy_bytes(room.data() + sizeof start, send.prefix.data(), send.prefix.size());
    peer.lane->commit(wire::ids_of(send.service).start, send.header(), size);
    begin_fragments(peer, send);
    return Step::advanced;
}

// The protocol is chosen only now, since a throttle may have come while the send was queued.
Step begin(Peer& peer, Request& send) {
    const Envelope envelope = send.envelope();
    const std::size_t length = send.payload.length();
    if (!goes_eagerly(peer, envelope, send.payload)) return announce(peer, send);
    if (is_worth_lending(peer, send.payload) && fits_one_message(peer, envelope, length))
        return lend_whole(peer, envelope, {send.payload.bytes(), length});
    switch (send_whole(peer, send.payload, envelope)) {
    case Whole::sent: return Step::finished;
    case Whole::blocked: return Step::blocked;
    case Whole::pack_failed: send.result = WEFT_ERR_DATATYPE; return Step::finished;
    case Whole::too_long: break;
    }
    return start_fragments(peer, send);
}

void finish(Peer& peer, Request& send, Status result) {
    if (send.stage != Stage::telling)
        return send.endpoint != nullptr ? send.endpoint->complete_send(send, result)
                                        : rma::finish_part(send, WEFT_OK);
    send.endpoint != nullptr ? peer.await_delivery(send) : peer.worker.requests.complete(send);
}

}  // namespace

bool goes_eagerly(const Peer& peer, const Envelope& envelope, const Payload& payload) {
    const std::size_t length = payload.length();
    if (envelope.service == Service::stream) return true;
    if (peer.advice_taken.throttle || envelope.demand == Demand::rendezvous) return false;
    if (envelope.service == Service::am) {
        return is_due_whole(peer, envelope.demand, payload) && length <= wire::longest_am_start &&
               (length < least_striped_eager || !peer.wiring.has_several_rails());
    }
    if (length < eager_limit(peer, payload)) return true;
    if (payload.is_on_gpu()) return false;
    const bool advised = (peer.advice_taken.eager_sizes >> MethodChoice::class_of(length) & 1) != 0;
    return advised && !peer.worker.context.settings.rendezvous_threshold && !peer.wiring.has_several_rails();
}

Whole send_whole(Peer& peer, Payload& payload, const Envelope& envelope) {
    const std::size_t length = payload.length();
    if (length != 0 && !fits_one_message(peer, envelope, length)) return Whole::too_long;
    const wire::Id message = wire::ids_of(envelope.service).whole;
    const std::size_t front = wire::padded(envelope.prefix.size());
    const bool is_short = front + length <= peer.profile->max_short;
    if (is_short && front == 0 && (payload.is_contiguous() || length == 0)) {
        if (!peer.lane->send_short(message, envelope.header, payload.bytes(), length)) return Whole::blocked;
    } else {
        const std::span<std::byte> room = peer.lane->reserve(front + length);
        if (room.size() < front + length)
            return room.empty() || length == 0 ? Whole::blocked : Whole::too_long;
        wire::write_prefix(room.data(), envelope.prefix);
        if (payload.is_contiguous())
            peer.lane->fill(room.subspan(front), payload.bytes());
        else if (!payload.pack_whole(room.subspan(front)))
            return Whole::pack_failed;
        peer.lane->commit(message, envelope.header, room.size());
    }
    (is_short ? peer.counters.sent_short : peer.counters.sent_buffered).count(length);
    return Whole::sent;
}

Step step(Peer& peer, Request& send) {
    if (send.stage == Stage::telling)
        return peer.send(send.notice, send.header()) ? Step::finished : Step::blocked;
    if (send.stage == Stage::marking) return peer.origin.lets_pass(send) ? Step::finished : Step::blocked;
    if (send.stage == Stage::revoking)
        return rendezvous::revoke(peer, send) ? Step::announced : Step::blocked;
    if (send.service == Service::stream) return stream::step(peer, send);
    if (send.stage == Stage::queued) {
        if (const Step result = begin(peer, send); result != Step::advanced) return result;
    }
    const unsigned fragments = send_fragments(peer, send, wire::ids_of(send.service).more, 0);
    if (has_sent_all(send)) return Step::finished;
    return fragments != 0 ? Step::advanced : Step::blocked;
}

bool is_lent(const Peer& peer, const Request& send) {
    return peer.lends && send.stage < Stage::posted &&
           (send.result == WEFT_OK || send.stage == Stage::fragmenting);
}

void pass_on(Peer& peer, Request& send, Step last) {
    if (last == Step::suspended) stream::suspend(send);
    if (last != Step::finished) return;
    if (!is_lent(peer, send)) return finish(peer, send, send.result);
    send.ticket = peer.lane->latest_ticket();
    peer.enqueue(peer.lent, send, Stage::lent);
}

unsigned send_envelopes(Peer& peer) {
    // A long queue must not keep the worker from hearing a throttle.
    constexpr unsigned most_per_turn = 64;
    unsigned count = 0;
    for (; !peer.envelopes.empty() && count < most_per_turn; count++) {
        Request& send = peer.envelopes.front();
        peer.worker.requests.reserve_id();
        const Step result = step(peer, send);
        if (result == Step::blocked) {
            peer.counters.retries++;
            break;
        }
        if (result == Step::advanced) return count + 1;
        send.unlink();
        pass_on(peer, send, result);
    }
    return count;
}

unsigned complete_lent(Peer& peer, transport::Ticket written) {
    unsigned count = 0;
    for (; !peer.lent.empty() && peer.lent.front().ticket <= written; count++) {
        Request& send = peer.lent.pop_front();
        finish(peer, send, send.result);
    }
    return count;
}

void end_sends(Peer& peer) {
    for (List<Request>* queue : {&peer.lent, &peer.envelopes}) {
        while (!queue->empty()) {
            queue->front().cause = peer.end_cause();
            finish(peer, queue->pop_front(), peer.end_status());
        }
    }
}

}  // namespace weft::protocol
