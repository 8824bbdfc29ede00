// Creating and connecting endpoints, and their failure.
#include "protocol/endpoint.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/stream/send.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

Request* error_request(Worker& worker, weft_callback_t on_error, void* user_data) {
    weft_op_params_t params{};
    params.callback = on_error;
    params.user_data = user_data;
    return on_error != nullptr ? &worker.requests.start(params, Stage::watching, false) : nullptr;
}

}  // namespace

Endpoint::Endpoint(Worker& owner, wireup::Address address, std::string_view name,
                   const weft_endpoint_params_t& params, Channel channel)
    : ListNode(),
      worker(owner),
      user_data(params.user_data),
      is_for_replies_(!address && !wireup::is_connection(channel)),
      channel_(channel),
      address_(std::move(address)),
      name_(name.empty() ? nullptr : std::make_unique<char[]>(name.size() + 1)) {
    std::ranges::copy(name, name_.get());
    on_error_ = error_request(owner, params.on_error, params.user_data);
    if (is_unused()) owner.endpoints.add_unused(*this);
    owner.endpoints.all.push_back(*this);
}

Endpoint::~Endpoint() {
    unlink();
    silence();
    if (peer_ != nullptr) std::erase(peer_->endpoints, this);
    if (is_unused()) worker.endpoints.remove_unused(*this);
    if (stream != nullptr) worker.streams.release(*this);
    if (has_connection()) worker.connections.forget(*this);
}

void Endpoint::watch(weft_callback_t on_error, void* data) {
    if (on_error != nullptr) connect();
    const Cause closed = disconnected_ ? worker.causes.add(closed_sentence()) : unknown_cause;
    Request* request = error_request(worker, on_error, data);
    silence();
    on_error_ = request;
    user_data = data;
    if (request == nullptr || !has_failed()) return;
    request->cause = disconnected_ ? closed : peer_->end_cause();
    request->result = disconnected_ ? WEFT_ERR_PEER_CLOSED : peer_->end_status();
    tell_of_failure();
    worker.wakeup.note_work();
}

bool Endpoint::is_error_due() const {
    return on_error_ != nullptr && on_error_->stage == Stage::finished &&
           on_error_->outcome.load(std::memory_order_relaxed) == WEFT_IN_PROGRESS;
}

void Endpoint::silence() {
    if (is_error_due()) on_error_->unlink();
    if (on_error_ != nullptr) worker.requests.release(*std::exchange(on_error_, nullptr));
}

std::uint64_t Endpoint::remote_worker() const {
    if (peer_ != nullptr) return peer_->id;
    return address_ ? address_.identity().worker : 0;
}

Peer* Endpoint::known_peer() {
    if (is_unused() && worker.peers.find(remote_worker()) != nullptr) connect();
    return working_peer_;
}

Peer& Endpoint::connect_first() {
    Peer& peer = address_ ? worker.peers.of_worker(remote_worker()) : worker.peers.stand_in();
    bind(peer);
    peer.connect();
    return peer;
}

void Endpoint::bind(Peer& peer) {
    if (address_) peer.wiring.aim_at(address_, has_connection());
    attach(peer);
    if (address_) worker.endpoints.remove_unused(*this);
    address_ = {};
    if (!peer.is_connected() && !peer.has_ended()) peer.wake();
}

void Endpoint::attach(Peer& peer) {
    if (name_) peer.name = name_.get();
    // The first of a channel is the one that pairs, and the program's own go before weft's.
    peer.endpoints.insert(std::ranges::find_if(peer.endpoints, &Endpoint::is_for_replies), this);
    if (peer_ != nullptr) std::erase(peer_->endpoints, this);
    peer_ = &peer;
    if (!disconnected_ && !peer.has_ended()) working_peer_ = &peer;
}

void Endpoint::move_to(const wireup::Address& address) {
    Peer& stand_in = *peer_;
    Peer& peer = worker.peers.of_worker(address.identity().worker);
    peer.wiring.aim_at(address, true);
    attach(peer);
    while (!stand_in.envelopes.empty()) {
        Request& send = stand_in.envelopes.pop_front();
        send.peer = &peer;
        peer.enqueue(peer.envelopes, send, send.stage);
    }
    peer.origin.take_queue_of(stand_in.origin);
    close_for_mapped();
    peer.wake();
}

std::string Endpoint::closed_sentence() const {
    return std::string(name_ ? name_.get() : "the peer") +
           " has closed its endpoint; close this one, and connect again if need be";
}

Status Endpoint::status() const {
    if (disconnected_) return report(WEFT_ERR_PEER_CLOSED, closed_sentence());
    if (peer_ == nullptr) return WEFT_OK;
    if (peer_->has_ended()) return peer_->report_end();
    return peer_->is_connected() ? WEFT_OK : WEFT_IN_PROGRESS;
}

std::string Endpoint::describe() const {
    const bool with_gpu = worker.context.gpus.detects();
    if (peer_ != nullptr) {
        if (peer_->is_stand_in()) return "  no lanes before the server accepts\n";
        return peer_->wiring.is_aimed() ? peer_->wiring.describe(with_gpu)
                                        : "  the lanes that the peer has opened\n";
    }
    wireup::Wiring planned(worker.station);
    planned.aim_at(address_, false);
    return planned.describe(with_gpu);
}

void Endpoint::complete_send(Request& send, Status result) {
    if (disconnected_ && result == WEFT_ERR_CANCELED && send.result == WEFT_ERR_PEER_CLOSED)
        result = send.result;
    if (send.own_prefix != nullptr) worker.buffers.give_back(send.own_prefix, send.prefix.size());
    worker.requests.complete(send, result);
    if (--sends_ != 0) return;
    tell_of_failure();
    if (closing_ != nullptr) go_on_closing();
}

void Endpoint::fail(Status status, Cause cause) noexcept {
    if (std::exchange(working_peer_, nullptr) == nullptr) return;
    close_for_mapped();
    end_receives(status, cause);
    if (stream != nullptr) worker.streams.fail(*stream, status, cause);
    if (on_error_ == nullptr) return;
    on_error_->cause = cause;
    on_error_->result = status;
    tell_of_failure();
}

// The callback is likely to close the endpoint, which the peer's last active messages still need.
void Endpoint::tell_of_failure() {
    if (!has_failed() || sends_ != 0 || on_error_ == nullptr || on_error_->stage != Stage::watching) return;
    if (is_closing_ || !peer_->has_ended() || peer_->inbox.waiting.empty())
        worker.requests.complete(*on_error_);
}

void Endpoint::end_receives(Status status, Cause cause) {
    for (Request* next = worker.posted.take_all_from(*this); next != nullptr;) {
        Request& receive = *std::exchange(next, next->next_taken);
        receive.cause = cause;
        worker.requests.complete(receive, status);
    }
}

void Endpoint::end_queued_sends(Status status, Cause cause) {
    if (stream != nullptr) stream::resume(*stream);
    peer_->origin.cancel_unbegun(*this, status, cause);
    List<Request> ended;
    for (Request* next = peer_->envelopes.first(); next != nullptr;) {
        Request& send = *std::exchange(next, peer_->envelopes.after(*next));
        if (send.stage == Stage::queued && send.endpoint == this) ended.move_to_back(send);
    }
    while (!ended.empty()) {
        Request& send = ended.pop_front();
        send.cause = cause;
        complete_send(send, status);
    }
}

// Nobody is likely to receive what was announced, but only the peer can give such a send back.
void Endpoint::disconnect() {
    if (has_failed()) return;
    const Cause cause = worker.causes.add(closed_sentence());
    disconnected_ = true;
    worker.requests.for_each_with_id([&](Request& send) {
        if (send.stage != Stage::announced || send.endpoint != this) return;
        send.cause = cause;
        send.result = WEFT_ERR_PEER_CLOSED;
        rendezvous::ask_to_revoke(send);
    });
    end_queued_sends(WEFT_ERR_PEER_CLOSED, cause);
    fail(WEFT_ERR_PEER_CLOSED, cause);
}

}  // namespace weft::protocol
