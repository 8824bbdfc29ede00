// Handing active messages to their handlers, in the order sent.
#include "protocol/am/dispatcher.h"

#include "base/text.h"
#include "protocol/worker.h"

namespace weft::protocol::am {
namespace {

using State = Parcel::State;

// Whether it needs nothing more from its sender in order to move on.
bool is_ready(const Parcel& parcel) {
    if (parcel.state == State::fetching)
        return parcel.request->outcome.load(std::memory_order_relaxed) != WEFT_IN_PROGRESS;
    return parcel.state != State::filling || parcel.peer->has_ended();
}

bool is_lost(const Parcel& parcel) {
    if (parcel.state == State::fetching && parcel.request->result != WEFT_OK) return true;
    return parcel.is_dropped || parcel.state == State::filling ||
           (parcel.state == State::announced && parcel.peer->has_ended());
}

// A handler may return any number.
Status for_sender(int status) { return is_result(status) ? static_cast<Status>(status) : WEFT_ERR_REJECTED; }

}  // namespace

void Dispatcher::set_handler(std::uint16_t id, const Handler& handler) {
    if (id >= handlers_.size()) handlers_.resize(id + 1);
    handlers_[id] = handler;
}

[[gnu::always_inline]] inline Status Dispatcher::run(const Handler& handler,
                                                     const weft_am_message_t& message) {
    const Handler copy = handler;  // it may be replaced meanwhile
    if (shared_) thread_ = std::this_thread::get_id();
    phase_ = Phase::running;
    const auto call = [&]() noexcept {
        const Gate::Absence absence(worker_.gate);
        return copy.function(copy.user_data, &message);
    };
    const Status status = call();
    phase_ = Phase::open;
    return status;
}

// Returns false if the message came on a connection that this side has closed.
[[gnu::always_inline]] inline bool Dispatcher::find_reply(Peer& peer, Channel channel, const Handler& handler,
                                                          weft_am_message_t& message) {
    if ((handler.flags & WEFT_HANDLER_REPLY) == 0)
        return !wireup::is_connection(channel) || worker_.endpoints.paired_with(peer, channel) != nullptr;
    message.reply = reinterpret_cast<weft_endpoint_t*>(worker_.endpoints.for_replies(peer, channel));
    return message.reply != nullptr;
}

bool Dispatcher::run_in_place(Peer& peer, transport::Header envelope, const std::byte* header,
                              const std::byte* data, std::size_t length) {
    const wire::Label label{envelope.extra};
    if (phase_ != Phase::open || !peer.inbox.waiting.empty() || label.id() >= handlers_.size()) return false;
    const Handler& handler = handlers_[label.id()];
    if (handler.function == nullptr || (handler.flags & WEFT_HANDLER_KEEP) != 0 || !parcels.is_aligned(data))
        return false;
    weft_am_message_t message{sizeof message,
                              label.id(),
                              0,
                              header,
                              label.header_length(),
                              data,
                              length,
                              parcels.handles.unlisted(),
                              nullptr};
    if (!find_reply(peer, envelope.word, handler, message)) return true;
    in_place_ = &message;
    if (run(handler, message) == WEFT_IN_PROGRESS && in_place_ != nullptr) [[unlikely]] {
        worker_.context.log.warn_once(
            "a handler returned WEFT_IN_PROGRESS for a message that lacks "
            "WEFT_AM_KEEPABLE, so its data is gone; set it with WEFT_HANDLER_KEEP");
    }
    in_place_ = nullptr;
    return true;
}

bool Dispatcher::has_parcels_ready() const {
    for (const Inbox* inbox = parcels.inboxes.first(); inbox != nullptr;
         inbox = parcels.inboxes.after(*inbox)) {
        if (is_ready(inbox->waiting.front())) return true;
    }
    return false;
}

// Nothing arrives meanwhile, and only this takes parcels out of the waiting ones.
[[gnu::noinline]] unsigned Dispatcher::run_parcels() {
    unsigned count = 0;
    for (Inbox* next = parcels.inboxes.first(); next != nullptr;) {
        const List<Parcel>& waiting = std::exchange(next, parcels.inboxes.after(*next))->waiting;
        Peer& peer = *waiting.front().peer;
        for (; !waiting.empty() && is_ready(waiting.front()); count++) serve(waiting.front());
        if (!peer.has_ended()) continue;
        for (Endpoint* endpoint : peer.endpoints) endpoint->tell_of_failure();
    }
    return count;
}

void Dispatcher::serve(Parcel& parcel) {
    if (parcel.state == State::parting) {
        worker_.connections.disconnect(parcel.channel);
        return discard(parcel, WEFT_OK);
    }
    if (is_lost(parcel)) return discard(parcel, WEFT_ERR_PEER_CLOSED);
    if (parcel.state == State::fetching) parcel.state = State::whole;
    const std::uint16_t id = parcel.label.id();
    if (id >= handlers_.size() || handlers_[id].function == nullptr) {
        warn_of_missing_handler(parcel);
        return discard(parcel, WEFT_ERR_NO_HANDLER);
    }
    const Handler& handler = handlers_[id];
    weft_am_message_t message{sizeof message,
                              id,
                              WEFT_AM_KEEPABLE,
                              parcel.header(),
                              parcel.label.header_length(),
                              parcel.data,
                              parcel.length,
                              parcel.handle,
                              nullptr};
    if (!find_reply(*parcel.peer, parcel.channel, handler, message))
        return discard(parcel, WEFT_ERR_PEER_CLOSED);
    if (parcel.state == State::whole) return deliver(parcel, handler, message);
    if (!parcel.label.is_whole() && (handler.flags & WEFT_HANDLER_WHOLE) == 0) {
        message.flags |= WEFT_AM_RENDEZVOUS;
        return deliver(parcel, handler, message);
    }
    try {
        parcels.fetch(parcel);
    } catch (const std::bad_alloc&) {
        discard(parcel, WEFT_ERR_NO_MEMORY);
    }
}

void Dispatcher::deliver(Parcel& parcel, const Handler& handler, weft_am_message_t& message) {
    parcels.hand_over(parcel);
    parcel.is_in_handler = true;
    const int status = run(handler, message);
    parcel.is_in_handler = false;
    if (status != WEFT_IN_PROGRESS || parcel.handle == 0) parcels.release(parcel, for_sender(status));
}

void Dispatcher::discard(Parcel& parcel, Status status) {
    parcels.hand_over(parcel);
    parcels.release(parcel, status);
}

void Dispatcher::warn_of_missing_handler(Parcel& parcel) {
    worker_.context.log.warn_once(
        format("active messages with id %u have no handler, and are dropped; call weft_am_set_handler before "
               "peers send them",
               parcel.label.id())
            .c_str());
    parcel.peer->counters.unexpected.count(parcel.length);
}

Parcel& Dispatcher::kept(weft_handle_t handle) const {
    if (Parcel* parcel = parcels.handles.find(handle)) return *parcel;
    throw Error(WEFT_ERR_INVALID_ARGUMENT,
                "the handle names no message of this worker; a message can be received or released once, and "
                "after its handler only if that kept it");
}

Status Dispatcher::receive(weft_handle_t handle, Payload& payload, const weft_op_params_t& params,
                           Request** request) {
    if (!is_in_place(handle)) return parcels.receive(kept(handle), payload, params, request);
    const weft_am_message_t& message = *std::exchange(in_place_, nullptr);
    return receive_now(payload, static_cast<const std::byte*>(message.data), message.length);
}

void Dispatcher::release(weft_handle_t handle, Status status) {
    if (is_in_place(handle))
        in_place_ = nullptr;
    else
        parcels.release(kept(handle), status);
}

}  // namespace weft::protocol::am
