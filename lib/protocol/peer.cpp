// Working off a peer's queues.
#include "protocol/peer.h"

#include "protocol/envelopes.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol {

Peer::Peer(Worker& owner, std::uint64_t worker_id, std::uint64_t number)
    : ListNode(),
      lane(&no_lane_),
      worker(owner),
      id(worker_id),
      serial(number),
      target(owner.regions),
      wiring(owner.station),
      name(wireup::name_of_worker(worker_id)) {
    FlowControl::renew_allowance(*this);
}

void Peer::enqueue(List<Request>& queue, Request& request, Stage stage) {
    request.stage = stage;
    queue.push_back(request);
    update_limits();
    wake();
}

// At once if it can: the program may not make progress again.
void Peer::tell(Request& spare, wire::Id message, transport::Header header) {
    if (has_ended() || (envelopes.empty() && send(message, header))) return worker.requests.release(spare);
    spare.detached = true;
    spare.endpoint = nullptr;
    spare.set_notice(message, header);
    enqueue(envelopes, spare, Stage::telling);
}

// Beside a system call the hot path saves nothing, and it knows nothing of batches.
void Peer::update_limits() {
    const bool open = is_clear() && !batches;
    short_limit = open ? limits.short_eager : 0;
    buffered_limit = open ? limits.buffered_eager : 0;
}

bool Peer::needs_short_steps() const {
    return profile->has(transport::can::share_copy) && worker.is_in_dialogue();
}

void Peer::advise(Advice advice) {
    advice_wanted = advice;
    if (advice_sent != advice && !has_ended() && send_advice() == 0) wake();
}

// Ahead of the queues: a throttle must not wait behind messages that the peer's own throttle holds up.
unsigned Peer::send_advice() {
    if (advice_sent == advice_wanted) return 0;
    if (!send(wire::advice, {advice_wanted.throttle ? 1U : 0U, advice_wanted.eager_sizes})) return 0;
    advice_sent = advice_wanted;
    return 1;
}

transport::Then Peer::on_advice(Peer& peer, transport::Header header, const std::byte* /*payload*/,
                                std::size_t /*size*/) {
    peer.advice_taken = {header.word != 0, header.extra};
    peer.update_limits();
    return transport::Then::go_on;
}

void Peer::wake() {
    if (!std::exchange(busy_, true)) worker.busy_peers.push_back(*this);
    worker.wakeup.note_work();
}

unsigned Peer::advance() {
    if (!is_connected() && !connect()) [[unlikely]]
        return has_ended() ? 1 : 0;
    // What has finished is answered in this turn, and what begins in it is posted.
    unsigned count = rdma ? rdma->advance() : 0;
    if (gpu) count += gpu->advance();
    {
        const Gathering batch = gather();
        count += send_advice();
        if (target.has_replies()) count += target.reply(*lane, *profile);
        count += send_envelopes(*this);
        if (origin.has_queue()) count += origin.advance();
        // An answer is short, and must not wait behind a payload that fills the socket.
        if (lends) count += rendezvous::pull(*this);
        count += rendezvous::stage(*this);
    }
    if (lends) {
        burst.end();
        count += complete_lent(*this);
    } else {
        // When both sides have something to receive, each does best to copy its own.
        const unsigned pulled = rendezvous::pull(*this);
        count += pulled != 0 ? pulled : rendezvous::push(*this);
    }
    if (rdma) count += rdma->advance();
    if (!closers.empty()) [[unlikely]]
        count += finish_closers();
    update_limits();
    if (envelopes.empty() && lent.empty() && closers.empty() && staged.empty() && pushes.empty() &&
        pulls.empty() && !origin.has_queue() && !target.has_replies() && advice_sent == advice_wanted &&
        (!rdma || rdma->is_idle()) && (!gpu || !gpu->awaits_copy())) {
        busy_ = false;
        unlink();
    }
    return count;
}

bool Peer::has_delivered_all() {
    lane->flush();
    wiring.mark();
    return wiring.has_delivered();
}

void Peer::await_delivery(Request& closing) {
    closing.stage = Stage::flushing;
    closers.push_back(closing);
    if (has_ended()) return;
    wiring.mark();
    wake();
}

unsigned Peer::finish_closers() {
    if (!has_ended() && !wiring.has_delivered()) {
        // No event tells of an acknowledgement.
        worker.station.wake_at(Clock::now() + std::chrono::milliseconds(5));
        return 0;
    }
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it does not see that unlinking changes the head
    while (!closers.empty()) closers.pop_front().endpoint->finish_closing();
    return 1;
}

}  // namespace weft::protocol
