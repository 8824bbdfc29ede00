// Receives and probes that find their message already there.
#include "protocol/tag/receive.h"

#include "protocol/rendezvous/rendezvous.h"

namespace weft::protocol::tag {
namespace {

using Kind = Unexpected::Kind;

bool is_assembling(const Unexpected& message) { return message.peer->assembly.unexpected == &message; }

// Whether the receive needs nothing more from the sender, and owes it nothing.
bool is_settled(const Unexpected& message) {
    return message.kind == Kind::eager ? !is_assembling(message)
                                       : message.kind == Kind::broken || message.peer->has_ended();
}

Status finish_now(const Unexpected& message, Payload& payload, Status fit) {
    if (message.kind == Kind::broken && message.failure == WEFT_ERR_DATATYPE)
        return report(WEFT_ERR_DATATYPE);
    if (message.kind == Kind::broken || message.kind == Kind::announced) return message.peer->report_end();
    if (!payload.unpack(0, message.data, message.length)) return report(WEFT_ERR_DATATYPE);
    return fit == WEFT_OK ? fit : report(fit);
}

void carry_on(const Unexpected& message, Request& receive) {
    Peer& peer = *message.peer;
    if (message.kind != Kind::eager) {
        const bool attached = message.kind == Kind::attached;
        return rendezvous::accept(peer, receive,
                                  {message.send, message.length, attached ? 0 : message.address},
                                  attached ? message.data : nullptr);
    }
    receive.unpack(0, message.data, peer.assembly.offset);
    receive.peer = &peer;
    peer.assembly.unexpected = nullptr;
    peer.assembly.receive = &receive;
}

}  // namespace

Status receive_message(Worker& worker, Unexpected& message, bool listed, Payload payload,
                       weft_tag_info_t* info, const weft_op_params_t& params, Request** request) {
    Status status = WEFT_IN_PROGRESS;
    if (is_settled(message)) [[likely]] {
        status =
            finish_now(message, payload, describe(info, message.key(), message.length, payload.length()));
    } else {
        if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
        worker.requests.reserve_id();
        Request& receive = worker.requests.start(params, Stage::assembling, request == nullptr);
        receive.payload = payload;
        receive.result = describe(info, message.key(), message.length, payload.length());
        if (request != nullptr) *request = &receive;
        carry_on(message, receive);
    }
    if (listed) worker.unexpected.unlist(message);
    worker.unexpected.free(message);
    worker.flow_control.note_freed();
    return status;
}

Status receive(Worker& worker, Endpoint* from, const Payload& payload, const weft_tag_filter_t& filter,
               weft_tag_info_t* info, const weft_op_params_t& params, Request** request) {
    if (Unexpected* message = worker.unexpected.find(filter)) {
        return receive_message(worker, *message, true, payload, info, params, request);
    }
    if (from != nullptr) from->connect();
    if (from != nullptr && from->has_failed()) return from->status();
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
    Request& posted = worker.requests.start(params, from != nullptr ? Stage::posted_from : Stage::posted,
                                            request == nullptr);
    posted.endpoint = from;
    posted.payload = payload;
    post(worker, posted, filter, info);
    if (request != nullptr) *request = &posted;
    return WEFT_IN_PROGRESS;
}

Unexpected* probe(Worker& worker, const weft_tag_filter_t& filter, weft_tag_info_t* info, bool take) {
    Unexpected* message = worker.unexpected.find(filter);
    if (message == nullptr) return nullptr;
    describe(info, message->key(), message->length, message->length);
    if (take) worker.unexpected.unlist(*message);
    return message;
}

}  // namespace weft::protocol::tag
