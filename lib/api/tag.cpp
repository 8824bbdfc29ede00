// The C functions of tagged messages.
#include "api/boundary.h"
#include "protocol/tag/receive.h"
#include "protocol/tag/send.h"

using namespace weft;
using namespace weft::api;

namespace {

// Whether the parameters leave a send of plain bytes free to complete at once.
bool is_plain(const weft_op_params_t* params) {
    return params == nullptr || (params->size == sizeof *params && (params->flags & ~WEFT_OP_IMMEDIATE) == 0 &&
                                 params->datatype == nullptr);
}

[[gnu::noinline]] Status send(weft_endpoint_t* endpoint, const void* buffer, size_t count, transport::Header envelope,
                              const weft_op_params_t* given, protocol::Request** slot) {
    return guarded([&] {
        require(endpoint != nullptr, "weft_tag_send needs an endpoint");
        const weft_op_params_t params = read_operation(given, WEFT_OP_SYNC | WEFT_OP_IMMEDIATE);
        const protocol::Payload payload = read_payload(buffer, count, params, Direction::send);
        const Gate::Pass pass(from(endpoint)->worker.gate);
        return protocol::tag::send(*from(endpoint), payload, envelope, params, slot);
    });
}

}  // namespace

weft_status_t weft_tag_send(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t tag, uint32_t source,
                            const weft_op_params_t* params, weft_request_t** request) {
    protocol::Request** slot = request_slot(request);
    if (endpoint != nullptr && (buffer != nullptr || count == 0) && is_plain(params)) [[likely]] {
        const Gate::Pass pass(from(endpoint)->worker.gate);
        if (protocol::tag::try_send_short(*from(endpoint), buffer, count, {tag, source})) [[likely]] return WEFT_OK;
    }
    return send(endpoint, buffer, count, {tag, source}, params, slot);
}

weft_status_t weft_tag_recv(weft_worker_t* worker, void* buffer, size_t count, const weft_tag_filter_t* filter,
                            weft_tag_info_t* info, const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr && filter != nullptr, "weft_tag_recv needs a worker and a filter");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_IMMEDIATE);
        const protocol::Payload payload = read_payload(buffer, count, checked, Direction::receive);
        const Gate::Pass pass(from(worker)->gate);
        return protocol::tag::receive(*from(worker), payload, *filter, info, checked, slot);
    });
}

weft_status_t weft_tag_probe(weft_worker_t* worker, const weft_tag_filter_t* filter, weft_tag_info_t* info,
                             weft_message_t** message) {
    return guarded([&] {
        require(worker != nullptr && filter != nullptr, "weft_tag_probe needs a worker and a filter");
        const Gate::Pass pass(from(worker)->gate);
        protocol::Unexpected* found = protocol::tag::probe(*from(worker), *filter, info, message != nullptr);
        if (message != nullptr) *message = reinterpret_cast<weft_message_t*>(found);
        return found != nullptr ? WEFT_OK : WEFT_NONE;
    });
}

weft_status_t weft_tag_recv_message(weft_worker_t* worker, void* buffer, size_t count, weft_message_t* message,
                                    weft_tag_info_t* info, const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr && message != nullptr, "weft_tag_recv_message needs a worker and a message");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_IMMEDIATE);
        const protocol::Payload payload = read_payload(buffer, count, checked, Direction::receive);
        const Gate::Pass pass(from(worker)->gate);
        require(from(message)->kind != protocol::Unexpected::Kind::unused && &from(message)->peer->worker == from(worker),
                "a message can be received once, on the worker whose probe gave it");
        return protocol::tag::receive_message(*from(worker), *from(message), false, payload, info, checked, slot);
    });
}
