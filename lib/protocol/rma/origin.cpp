// The start of an access, its time in the queue, and its end.
#include "protocol/rma/origin.h"

#include "protocol/worker.h"

namespace weft::protocol::rma {
namespace {

using Kind = Access::Kind;

// As for messages: only a burst of deferrable accesses is batched, and only where that saves system calls.
bool joins_batch(const Peer& peer, bool deferrable) {
    return deferrable && peer.batches && peer.burst.has_begun();
}

void note_burst(Peer& peer, bool deferrable) {
    if (deferrable && peer.batches) peer.extend_burst();
}

void let_go_of_keys(Access& access) {
    if (!std::exchange(access.holds_keys, false)) return;
    access.place.key->let_go();
    if (access.signal.key != nullptr) access.signal.key->let_go();
}

}  // namespace

[[gnu::always_inline]] inline bool Origin::is_clear() const {
    return queue_.empty() && peer_.is_connected() && (!barrier_holds_all_ || confirmed_ >= barrier_);
}

template <class Send>
[[gnu::always_inline]] inline bool Origin::try_send(bool deferrable, Send send) {
    const bool asking = should_ask();
    {
        const Hold hold(joins_batch(peer_, deferrable) ? peer_.lane : nullptr);
        if (!send(asking)) return false;
    }
    note_sent(asking);
    note_burst(peer_, deferrable);
    return true;
}

bool Origin::try_put(Place place, const void* bytes, std::size_t length, bool deferrable) {
    // A short put that follows a fence need not wait for the messages ahead of it if it is one too.
    if (place.key->is_pinned() && confirmed_ >= barrier_) {
        if (const auto remote = remote_of(place))
            return is_clear() && try_put_by_adapter(*remote, {static_cast<const std::byte*>(bytes), length});
    }
    return is_clear() && length <= peer_.profile->max_short && try_send(deferrable, [&](bool asking) {
               return peer_.lane->send_short(asking ? wire::rma_put_asking : wire::rma_put,
                                             {place.address, place.key->extent.number}, bytes, length);
           });
}

bool Origin::try_update(Place place, const weft_atomic_t& atomic, bool deferrable) {
    using Reply = wire::Update::Reply;
    if (place.key->is_pinned() && is_clear()) {
        if (const auto direct = word_update_for(place, atomic))
            return update_by_adapter(*direct, nullptr, place);
    }
    return is_clear() && try_send(deferrable, [&](bool asking) {
               const wire::Update body{memory::Update::of(atomic.op, atomic.element),
                                       asking ? Reply::ack : Reply::none, 0, 1, 0};
               return wire::send_update(*peer_.lane, {place.address, place.key->extent.number}, body,
                                        memory::operands_of(atomic)) != 0;
           });
}

Status Origin::start(Endpoint& endpoint, Payload& payload, const Access& access,
                     const weft_op_params_t& params, Request** request) {
    const bool is_mapped = access.place.key->is_mapped();
    const bool is_free = is_mapped && !is_fenced();
    if (is_free) endpoint.open_for_mapped();
    const bool deferrable = (params.flags & WEFT_OP_DEFER) != 0;
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0 &&
        !(is_free && (access.signal.key == nullptr || access.signal.key->is_mapped()))) {
        const bool is_simple = !is_mapped && !access.fetches && access.signal.key == nullptr;
        const bool sent =
            is_simple &&
            (access.kind == Kind::put
                 ? payload.is_contiguous() &&
                       try_put(access.place, payload.bytes(), access.length, deferrable)
                 : access.operands == nullptr && try_update(access.place, access.atomic, deferrable));
        return sent ? WEFT_OK : report(WEFT_ERR_WOULD_BLOCK);
    }
    if (access.fetches && !is_free) expected_.make_room();
    Requests& requests = endpoint.worker.requests;
    Request& started = requests.start(params, Stage::accessing, request == nullptr);
    started.payload = payload;
    started.access = access;
    started.endpoint = &endpoint;
    started.own_prefix = nullptr;

    Step first = Step::blocked;
    if (is_free) first = access_mapped(started);
    if (first != Step::finished && queue_.empty()) {
        const bool defer = joins_batch(peer_, deferrable);
        if (defer) {
            const Hold hold = peer_.hold();
            first = step(started);
        } else {
            const Gathering batch = peer_.gather();
            first = step(started);
        }
        if (started.access.has_lent && !defer && peer_.lane->flush() >= peer_.lane->latest_ticket())
            started.access.has_lent = false;
        note_burst(peer_, deferrable);
    }
    if (first == Step::finished && started.access.unanswered == 0 && !started.access.has_lent) {
        const Status result = started.result;
        requests.release(started);
        return result == WEFT_OK ? result : report(result);
    }
    endpoint.send_started();
    if (request != nullptr) *request = &started;
    if (first == Step::finished) {
        pass_on(started);
    } else {
        started.access.holds_keys = true;
        access.place.key->hold();
        if (access.signal.key != nullptr) access.signal.key->hold();
        enqueue(started, is_mapped && !is_free);
    }
    return WEFT_IN_PROGRESS;
}

void Origin::list() {
    if (!std::exchange(is_listed_, true)) peer_.worker.origins.listed_.push_back(*this);
}

void Origin::unlist() {
    if (std::exchange(is_listed_, false)) unlink();
}

void Origin::enqueue(Request& request, bool is_fence) {
    request.peer = &peer_;
    queue_.push_back(request);
    queue_is_fenced_ = queue_is_fenced_ || is_fence;
    list();
    peer_.wake();
}

unsigned Origin::advance() {
    // The peer's replies must not wait for a long queue.
    constexpr unsigned most_per_turn = 64;
    unsigned count = 0;
    for (; !queue_.empty() && count < most_per_turn; count++) {
        if (queue_.front().access.fetches) expected_.make_room();
        const Step result = step(queue_.front());
        if (result == Step::blocked) break;
        if (result == Step::advanced) return count + 1;
        pass_on(queue_.pop_front());
    }
    if (queue_.empty()) queue_is_fenced_ = false;
    return count;
}

// For a request that is in no queue, and has nothing more to send.
void Origin::pass_on(Request& request) {
    Access& access = request.access;
    let_go_of_keys(access);
    if (access.kind == Kind::fence) {
        passed_fence_ = std::max(passed_fence_, access.sequence);
        return peer_.worker.requests.release(request);
    }
    if (access.kind == Kind::flush) return begin_flush(request);
    if (access.unanswered != 0) {
        request.stage = Stage::fetching;
    } else if (access.has_lent && !peer_.has_ended()) {
        request.ticket = lent_ = peer_.lane->latest_ticket();
        peer_.enqueue(peer_.lent, request, Stage::lent);
    } else {
        // Nobody else would hear of it.
        if (request.result != WEFT_OK && request.detached && request.callback == nullptr &&
            request.result != WEFT_ERR_CANCELED)
            note_failure(request.result, request.cause);
        request.endpoint->complete_send(request, request.result);
    }
}

void Origin::drop(Request& request, Status status, Cause cause) {
    request.unlink();
    request.result = status;
    request.cause = cause;
    request.access.kind == Kind::flush ? finish_flush(request) : pass_on(request);
    if (queue_.empty()) queue_is_fenced_ = false;
}

void Origin::cancel(Request& request) {
    if (request.access.has_begun || request.endpoint == nullptr) return;
    drop(request, WEFT_ERR_CANCELED, unknown_cause);
    pass_on_markers();
}

// A flush has begun once it has asked, but needs nothing of the peer to be given up.
void Origin::cancel_unbegun(const Endpoint& endpoint, Status status, Cause cause) {
    List<Request> dropped;
    for (List<Request>* list : {&queue_, &flushes_}) {
        for (Request* next = list->first(); next != nullptr;) {
            Request& request = *std::exchange(next, list->after(*next));
            if (request.endpoint == &endpoint && !request.access.has_begun) dropped.move_to_back(request);
        }
    }
    while (!dropped.empty()) drop(dropped.front(), status, cause);
    pass_on_markers();
}

// A flush must not wait for a connection that nothing needs any more.
void Origin::pass_on_markers() {
    while (sent_ == 0 && by_adapter_ == 0 && !queue_.empty() && queue_.front().access.kind >= Kind::fence)
        pass_on(queue_.pop_front());
    if (queue_.empty()) queue_is_fenced_ = false;
}

void Origin::take_queue_of(Origin& stand_in) {
    const bool is_fenced = std::exchange(stand_in.queue_is_fenced_, false);
    while (!stand_in.queue_.empty()) enqueue(stand_in.queue_.pop_front(), is_fenced);
    queued_fence_ = std::max(queued_fence_, stand_in.queued_fence_);
    passed_fence_ = std::max(passed_fence_, stand_in.passed_fence_);
    has_new_fence_ = has_new_fence_ || stand_in.has_new_fence_;
    peer_.update_limits();
    stand_in.unlist();
}

void Origin::end() {
    const Status status = peer_.end_status();
    const Cause cause = peer_.end_cause();
    if (std::exchange(by_adapter_, 0) != 0 || confirmed_ != sent_) note_failure(status, cause);
    while (!expected_.empty()) {
        expected_.front().request->result = status;
        expected_.front().request->cause = cause;
        settle_result();
    }
    while (!flushes_.empty()) drop(flushes_.front(), status, cause);
    while (!queue_.empty()) drop(queue_.front(), status, cause);
    confirmed_ = asked_ = sent_;
}

}  // namespace weft::protocol::rma
