// Working off a peer's queues, and its end.
#include "protocol/peer.h"

#include "base/text.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/tag/receive.h"
#include "protocol/tag/send.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

const char* remedy_for(Status status) {
    switch (status) {
    case WEFT_ERR_PEER_CLOSED: return "; a worker must last until its peers have finished with it";
    case WEFT_ERR_PEER_FAILED: return "; that process's own output or exit status tells why";
    case WEFT_ERR_PROTOCOL:
        return "; check both programs for stray writes, and that they use one release of weft";
    default: return "";  // the reason holds it
    }
}

}  // namespace

Peer::Peer(Worker& owner, transport::Lane& to, const transport::Device& through, std::uint64_t worker_id)
    : ListNode(),
      lane(&to),
      worker(owner),
      device(through),
      limits(wireup::size_limits(through, owner.context.settings)),
      id(worker_id),
      name(name_of_worker(worker_id)) {
    FlowControl::renew_allowance(*this);
    update_limits();
}

void Peer::enqueue(List<Request>& queue, Request& request, Stage stage) {
    request.stage = stage;
    queue.push_back(request);
    update_limits();
    wake();
}

void Peer::update_limits() {
    const bool open = !has_ended() && !advice_taken.throttle && envelopes.empty();
    short_limit = open ? limits.short_eager : 0;
    buffered_limit = open ? limits.buffered_eager : 0;
}

void Peer::advise(Advice advice) {
    advice_wanted = advice;
    if (advice_sent != advice && !has_ended() && send_advice() == 0) wake();
}

// Ahead of the queues: a throttle must not wait behind messages that the peer's own throttle holds up.
unsigned Peer::send_advice() {
    if (advice_sent == advice_wanted) return 0;
    if (!lane->send_short(wire::advice, {advice_wanted.throttle ? 1U : 0U, advice_wanted.eager_sizes},
                          nullptr, 0))
        return 0;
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
}

unsigned Peer::advance() {
    unsigned count = send_advice();
    count += tag::send_envelopes(*this);
    count += rendezvous::stage(*this);
    // When both sides have something to receive, each does best to copy its own.
    const unsigned pulled = rendezvous::pull(*this);
    count += pulled != 0 ? pulled : rendezvous::push(*this);
    update_limits();
    if (envelopes.empty() && staged.empty() && pushes.empty() && pulls.empty() &&
        advice_sent == advice_wanted) {
        busy_ = false;
        unlink();
    }
    return count;
}

void Peer::end(Status status, const char* reason) noexcept {
    lane = nullptr;
    end_status_ = status;
    try {
        end_sentence_ = format("no connection to %s: %s%s", name.c_str(), reason, remedy_for(status));
    } catch (const std::bad_alloc&) {
        end_sentence_.clear();
    }
    worker.context.log.write(LogLevel::info, "%s", end_sentence_.c_str());
    if (std::exchange(busy_, false)) unlink();
    update_limits();
    rendezvous::end_transfers(*this);
    tag::end_sends(*this);
    tag::end_assembly(*this, status);
}

Status Peer::report_end() const {
    const bool has_sentence = !end_sentence_.empty() && end_status_ != WEFT_ERR_CANCELED;
    return has_sentence ? report(end_status_, end_sentence_) : report(end_status_);
}

}  // namespace weft::protocol
