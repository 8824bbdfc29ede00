// Closing an endpoint. A graceful close waits for its sends, tells the other end of a connection, and waits
// until all of that is at the peer's host. A forced one waits for nothing.
#include "protocol/envelopes.h"
#include "protocol/worker.h"

namespace weft::protocol {

Status Endpoint::close(const weft_op_params_t& params, Request** request) {
    const bool forced = (params.flags & WEFT_OP_FORCE) != 0;
    // That may need memory, and a close that fails must leave the endpoint open.
    Endpoint* heir = find_heir(forced);
    if (peer_ != nullptr && forced) {
        force_close(heir);
        return WEFT_OK;
    }
    if (!has_to_wait()) {
        stop_receiving(heir);
        delete this;
        return WEFT_OK;
    }
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
    closing_ = &worker.requests.start(params, Stage::closing, request == nullptr);
    if (request != nullptr) *request = closing_;
    stop_receiving(heir);
    tell_of_failure();
    if (sends_ == 0) has_failed() ? finish_closing() : go_on_closing();
    return WEFT_IN_PROGRESS;
}

bool Endpoint::has_to_wait() const {
    if (peer_ == nullptr) return false;
    if (sends_ != 0) return true;
    if (!has_failed()) return has_connection() || !peer_->has_delivered_all();
    return is_error_due() || (on_error_ != nullptr && on_error_->stage == Stage::watching);
}

// Messages may have come for an endpoint that was never used.
Peer* Endpoint::sending_peer() const { return peer_ != nullptr ? peer_ : worker.peers.find(remote_worker()); }

// The endpoint that pairs with the peer's once this one has closed, if there is anything to leave to it.
// An unused one joins the connection, unless a forced close may be about to break that off.
Endpoint* Endpoint::find_heir(bool forced) {
    Peer* peer = sending_peer();
    if (peer == nullptr || (stream == nullptr && peer->inbox.empty())) return nullptr;
    return forced ? worker.endpoints.find(*peer, channel_, this)
                  : worker.endpoints.paired_with(*peer, channel_, this);
}

void Endpoint::stop_receiving(Endpoint* heir) {
    is_closing_ = true;
    end_receives(WEFT_ERR_CANCELED, unknown_cause);
    if (stream != nullptr) worker.streams.stop_reading(*this, heir);
    if (Peer* peer = sending_peer(); peer != nullptr && heir == nullptr)
        worker.am.parcels.drop_unfinished(*peer, channel_);
}

void Endpoint::go_on_closing() {
    closing_->endpoint = this;
    if (!has_connection() || disconnected_ || peer_->has_ended()) return peer_->await_delivery(*closing_);
    closing_->set_notice(wire::disconnect, {remote_channel(), 0});
    peer_->enqueue(peer_->envelopes, *closing_, Stage::telling);
}

// An error callback that is due still runs: it is all that tells of sends that were lost.
void Endpoint::finish_closing() {
    if (is_error_due()) std::exchange(on_error_, nullptr)->detached = true;
    worker.requests.complete(*closing_);
    delete this;
}

// A send that has begun is the peer's too, and only the end of all lanes gets it back without the peer's
// help.
void Endpoint::force_close(Endpoint* heir) {
    Request& last = worker.requests.start({}, Stage::closing, true);
    // An acceptance may be on its way, and then the server must hear of the close.
    const bool may_be_accepted = has_connection() && worker.connections.withdraw(*this);
    silence();
    stop_receiving(heir);
    end_queued_sends(WEFT_ERR_CANCELED, unknown_cause);
    if (sends_ != 0) complete_lent(*peer_);
    if (!may_be_accepted && (sends_ != 0 || peer_->is_stand_in()))
        peer_->break_off("an endpoint to it was closed by force");
    // It stays unseen until the server has answered, or until the handler that closed it has returned.
    if (may_be_accepted || sends_ != 0) {
        closing_ = &last;
        if (sends_ == 0) go_on_closing();
        return;
    }
    if (has_connection() && !has_failed())
        peer_->tell(last, wire::disconnect, {remote_channel(), 0});
    else
        worker.requests.release(last);
    delete this;
}

}  // namespace weft::protocol
