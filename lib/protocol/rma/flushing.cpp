// Fences and flushes, for one peer and for a worker.
#include "protocol/envelopes.h"
#include "protocol/rma/origin.h"
#include "protocol/worker.h"

namespace weft::protocol::rma {
namespace {

using Kind = Access::Kind;

Request& start_marker(Worker& worker, Kind kind, const weft_op_params_t& params, bool detached) {
    Request& request = worker.requests.start(params, Stage::accessing, detached);
    request.access = {kind};
    request.endpoint = nullptr;
    request.own_prefix = nullptr;
    return request;
}

// It finishes once the messages ahead of it have left, and the fence of that number has taken effect.
Request& mark_messages(Peer& peer, std::uint64_t fence) {
    Request& mark = start_marker(peer.worker, Kind::fence, {}, true);
    mark.access.sequence = fence;
    peer.enqueue(peer.envelopes, mark, Stage::marking);
    return mark;
}

bool covers(const Peer* only, const Peer& peer) { return only == nullptr || only == &peer; }

}  // namespace

// The lane keeps the order of emulated accesses, so a fence sends nothing unless an access has to wait for
// it.
void Origin::fence() {
    if (is_flushed()) return;
    if (queue_.empty()) {
        raise_barrier();
    } else if (queue_.last()->access.kind != Kind::fence) {
        Request& marker = start_marker(peer_.worker, Kind::fence, {}, true);
        marker.access.sequence = queued_fence_ = ++peer_.worker.origins.fences_;
        enqueue(marker, true);
    }
    for (Endpoint* endpoint : peer_.endpoints) endpoint->close_for_mapped();
    if (may_be_overtaken()) {
        has_new_fence_ = true;
        peer_.update_limits();
    }
}

void Origin::raise_barrier() {
    peer_.lane->fence();
    barrier_ = sent_;
    barrier_holds_all_ = gets_ != 0;
}

void Origin::fence_messages() {
    if (may_be_overtaken()) mark_messages(peer_, queued_fence_);
    has_new_fence_ = false;
    peer_.update_limits();
}

bool Origin::lets_pass(const Request& mark) const {
    return mark.access.whole != nullptr || (passed_fence_ >= mark.access.sequence &&
                                            (!barrier_holds_all_ || confirmed_ >= barrier_ || gets_ == 0));
}

Status Origin::flush(Endpoint& endpoint, const weft_op_params_t& params, Request** request) {
    settle_adapter();
    if (is_flushed()) {
        note_flush();
        Cause cause = unknown_cause;
        const Status status = take_failure(cause);
        return status == WEFT_OK ? status : report_failure(peer_.worker, status, cause);
    }
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) {
        ask();  // so that a later attempt succeeds
        return report(WEFT_ERR_WOULD_BLOCK);
    }
    Request& flush = start_marker(peer_.worker, Kind::flush, params, request == nullptr);
    flush.endpoint = &endpoint;
    endpoint.send_started();
    if (request != nullptr) *request = &flush;
    add_flush(flush);
    return WEFT_IN_PROGRESS;
}

void Origin::add_flush(Request& request) {
    queue_.empty() && ask() && by_adapter_ == 0 ? begin_flush(request) : enqueue(request, false);
}

void Origin::note_flush() {
    if (flushed_at_ != sent_) flushes_singly_ = sent_ - flushed_at_ == 1;
    flushed_at_ = sent_;
}

// Returns whether a reply will confirm all that has been sent.
bool Origin::ask() {
    if (asked_ != sent_ && !peer_.send(wire::rma_ask, {sent_, 0})) return false;
    asked_ = sent_;
    return true;
}

void Origin::begin_flush(Request& request) {
    note_flush();
    request.access.sequence = sent_;
    request.ticket = lent_;
    request.peer = &peer_;
    flushes_.push_back(request);
    if (confirmed_ != sent_) return;
    // Mapped accesses may have been queued ahead of it.
    flush_mapped();
    confirm(sent_);
}

void Origin::confirm(std::uint64_t sequence) {
    confirmed_ = sequence;
    while (!flushes_.empty() && flushes_.front().access.sequence <= sequence) {
        Request& flush = flushes_.pop_front();
        // The reply shows that the lane has written them.
        if (!peer_.lent.empty()) complete_lent(peer_, flush.ticket);
        flush.result = take_failure(flush.cause);
        finish_flush(flush);
    }
}

void Origin::finish_flush(Request& request) {
    if (request.result == failure_) failure_ = WEFT_OK;
    if (request.endpoint != nullptr) return request.endpoint->complete_send(request, request.result);
    finish_part(request, request.result);
}

void finish_part(Request& part, Status result) {
    Requests& requests = part.worker->requests;
    Request* whole = part.access.whole;
    if (whole != nullptr && whole->result == WEFT_OK) {
        whole->result = result;
        whole->cause = part.cause;
    }
    requests.release(part);
    if (whole != nullptr && --whole->access.unanswered == 0) requests.complete(*whole);
}

void Origin::note_failure(Status status, Cause cause) {
    if (failure_ != WEFT_OK) return;
    failure_ = status;
    failure_cause_ = cause;
    list();
}

Status Origin::take_failure(Cause& cause) {
    cause = failure_cause_;
    return std::exchange(failure_, WEFT_OK);
}

void Origins::fence() {
    for (Origin* origin = listed_.first(); origin != nullptr; origin = listed_.after(*origin))
        origin->fence();
}

// Of the origins that have nothing left to wait for. One stands for all.
Status Origins::take_failures(const Peer* only, Cause& cause) {
    Status status = WEFT_OK;
    for (Origin* origin = listed_.first(); origin != nullptr; origin = listed_.after(*origin)) {
        if (covers(only, origin->peer_) && origin->is_flushed() && origin->failure_ != WEFT_OK)
            status = origin->take_failure(cause);
    }
    return status;
}

Status Origins::flush(const Peer* only, const weft_op_params_t& params, Request** request) {
    const bool is_immediate = (params.flags & WEFT_OP_IMMEDIATE) != 0;
    const auto for_each_with_messages = [&](auto visit) {
        List<Peer>& busy = worker_.busy_peers;
        for (Peer* peer = busy.first(); peer != nullptr; peer = busy.after(*peer)) {
            if ((params.flags & WEFT_OP_WITH_MESSAGES) != 0 && covers(only, *peer) &&
                peer->has_unsent_messages())
                visit(*peer);
        }
    };
    std::size_t waiting = 0;
    for_each_with_messages([&](Peer& /*peer*/) { waiting++; });
    for (Origin* next = listed_.first(); next != nullptr;) {
        Origin& origin = *std::exchange(next, listed_.after(*next));
        if (!covers(only, origin.peer_)) continue;
        // With its last endpoint the program has let go of a peer that has ended.
        if (origin.peer_.has_ended() && origin.peer_.endpoints.empty()) origin.failure_ = WEFT_OK;
        origin.settle_adapter();
        if (!origin.is_flushed()) {
            waiting++;
            if (is_immediate) origin.ask();
        } else if (origin.failure_ == WEFT_OK) {
            origin.note_flush();
            origin.unlist();
        }
    }
    Cause cause = unknown_cause;
    if (waiting == 0) {
        const Status status = take_failures(only, cause);
        return status == WEFT_OK ? status : report_failure(worker_, status, cause);
    }
    if (is_immediate) return report(WEFT_ERR_WOULD_BLOCK);
    worker_.requests.reserve(waiting + 1);
    Request& whole = start_marker(worker_, Kind::flush, params, request == nullptr);
    whole.stage = Stage::fetching;
    whole.access.unanswered = waiting;
    whole.result = take_failures(only, whole.cause);
    if (request != nullptr) *request = &whole;
    for_each_with_messages([&](Peer& peer) { mark_messages(peer, 0).access.whole = &whole; });
    for (Origin* origin = listed_.first(); origin != nullptr; origin = listed_.after(*origin)) {
        if (!covers(only, origin->peer_) || origin->is_flushed()) continue;
        Request& part = start_marker(worker_, Kind::flush, {}, true);
        part.access.whole = &whole;
        origin->add_flush(part);
    }
    return WEFT_IN_PROGRESS;
}

}  // namespace weft::protocol::rma
