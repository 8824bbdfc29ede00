// Closing an endpoint. A graceful close waits for its sends, tells the other end of a connection, and waits
// until all of that is at the peer's host. A forced one waits for nothing.
#include "protocol/tag/send.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

void enqueue_parting(Peer& peer, Request& request, wireup::ConnectionId connection) {
    request.transfer.remote_id = wireup::other_end(connection);
    peer.enqueue(peer.envelopes, request, Stage::parting);
}

}  // namespace

Status Endpoint::close(const weft_op_params_t& params, Request** request) {
    if (peer_ == nullptr) {
        delete this;
        return WEFT_OK;
    }
    if ((params.flags & WEFT_OP_FORCE) != 0) {
        if (!force_close()) return WEFT_OK;
    } else if (sends_ != 0 ||
               (has_failed() ? is_error_due() : connection_ != 0 || !peer_->has_delivered_all())) {
        if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
        closing_ = &worker.requests.start(params, Stage::closing, request == nullptr);
        closing_->endpoint = this;
        if (request != nullptr) *request = closing_;
        end_receives(WEFT_ERR_CANCELED, unknown_cause);
        if (sends_ == 0) has_failed() ? finish_closing() : go_on_closing();
        return WEFT_IN_PROGRESS;
    }
    end_receives(WEFT_ERR_CANCELED, unknown_cause);
    delete this;
    return WEFT_OK;
}

void Endpoint::go_on_closing() {
    if (connection_ != 0 && !disconnected_ && !peer_->has_ended())
        return enqueue_parting(*peer_, *closing_, connection_);
    peer_->await_delivery(*closing_);
}

// An error callback that is due still runs: it is all that tells of sends that were lost.
void Endpoint::finish_closing() {
    if (is_error_due()) std::exchange(on_error_, nullptr)->detached = true;
    worker.requests.complete(*closing_);
    delete this;
}

// A send that has begun is the peer's too, and only the end of all lanes gets it back without the peer's
// help. Returns whether the endpoint can be freed now.
bool Endpoint::force_close() {
    if (connection_ != 0 && worker.connections.withdraw(*this)) {
        // An acceptance may be on its way, and then the server must hear of the close.
        Request& closing = worker.requests.start({}, Stage::closing, true);
        closing.endpoint = this;
        silence();
        end_queued_sends(WEFT_ERR_CANCELED, unknown_cause);
        end_receives(WEFT_ERR_CANCELED, unknown_cause);
        closing_ = &closing;
        go_on_closing();
        return false;
    }
    Request* parting = connection_ != 0 ? &worker.requests.start({}, Stage::parting, true) : nullptr;
    end_queued_sends(WEFT_ERR_CANCELED, unknown_cause);
    if (sends_ != 0) tag::complete_lent(*peer_);
    if (sends_ != 0 || !peer_->wiring.is_aimed())
        peer_->end(WEFT_ERR_CANCELED, "an endpoint to it was closed by force");
    if (parting == nullptr) return true;
    if (has_failed()) {
        worker.requests.release(*parting);
        return true;
    }
    parting->endpoint = nullptr;
    enqueue_parting(*peer_, *parting, connection_);
    // The program may not make progress again.
    if (peer_->envelopes.first() == parting && peer_->is_connected() && tag::send_parting(*peer_, *parting))
        worker.requests.complete(peer_->envelopes.pop_front());
    return true;
}

}  // namespace weft::protocol
