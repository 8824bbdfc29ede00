// The C functions of active messages.
#include "api/operation.h"
#include "protocol/sending.h"

using namespace weft;
using namespace weft::api;
using protocol::Demand;
using protocol::Service;

namespace {

namespace wire = protocol::wire;

Demand demand_of(std::uint64_t flags) {
    if ((flags & WEFT_OP_RENDEZVOUS) == 0) return (flags & WEFT_OP_EAGER) != 0 ? Demand::eager : Demand::none;
    require((flags & WEFT_OP_EAGER) == 0,
            "WEFT_OP_EAGER and WEFT_OP_RENDEZVOUS exclude each other; pass one");
    return Demand::rendezvous;
}

[[gnu::noinline]] Status send(weft_endpoint_t* endpoint, uint16_t id, const void* header,
                              size_t header_length, const void* buffer, size_t count,
                              const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr && (header != nullptr || header_length == 0),
                "weft_am_send needs an endpoint, and a header unless its length is 0");
        require(
            header_length <= wire::most_prefix,
            "the header is longer than weft_worker_query's max_am_header; move some of it to the payload");
        const weft_op_params_t checked =
            read_operation(params, WEFT_OP_DEFER | WEFT_OP_EAGER | WEFT_OP_RENDEZVOUS | memory_flags);
        if (header_length != 0)
            require_host_memory(from(endpoint)->worker.context, header, "an active message's header");
        protocol::Payload payload =
            read_payload(from(endpoint)->worker, buffer, count, checked, Direction::send);
        const protocol::Envelope envelope{
            Service::am,
            demand_of(checked.flags),
            {from(endpoint)->remote_channel(), wire::Label::of(id, header_length).bits},
            {static_cast<const std::byte*>(header), header_length}};
        return operate(from(endpoint)->worker, checked, slot,
                       [&] { return protocol::send(*from(endpoint), payload, envelope, checked, slot); });
    });
}

}  // namespace

weft_status_t weft_am_set_handler(weft_worker_t* worker, uint16_t id, weft_am_handler_t handler,
                                  const weft_handler_params_t* params) {
    return guarded([&] {
        require(worker != nullptr, "weft_am_set_handler needs a worker");
        const weft_handler_params_t given = read(params);
        require_flags(given.flags, WEFT_HANDLER_KEEP | WEFT_HANDLER_REPLY | WEFT_HANDLER_WHOLE);
        const Gate::Pass pass(from(worker)->gate);
        from(worker)->am.set_handler(id, {handler, given.user_data, given.flags});
        return WEFT_OK;
    });
}

weft_status_t weft_am_send(weft_endpoint_t* endpoint, uint16_t id, const void* header, size_t header_length,
                           const void* buffer, size_t count, const weft_op_params_t* params,
                           weft_request_t** request) {
    if (endpoint != nullptr && buffer != nullptr && header_length == 0 &&
        try_hot_send(*from(endpoint), params, request, [&] {
            return protocol::try_send_whole(*from(endpoint), Service::am,
                                            {from(endpoint)->remote_channel(), wire::Label::of(id, 0).bits},
                                            buffer, count);
        })) [[likely]]
        return WEFT_OK;
    return send(endpoint, id, header, header_length, buffer, count, params, request);
}

weft_status_t weft_am_recv(weft_worker_t* worker, weft_handle_t handle, void* buffer, size_t count,
                           const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr, "weft_am_recv needs a worker");
        const weft_op_params_t checked = read_operation(params, memory_flags);
        protocol::Payload payload = read_payload(*from(worker), buffer, count, checked, Direction::receive);
        return operate(*from(worker), checked, slot,
                       [&] { return from(worker)->am.receive(handle, payload, checked, slot); });
    });
}

weft_status_t weft_am_release(weft_worker_t* worker, weft_handle_t handle, weft_status_t status) {
    const int number = status;
    return guarded([&] {
        require(worker != nullptr && is_result(number),
                "weft_am_release needs a worker, and WEFT_OK or one of WEFT_ERR_* for the sender");
        const Gate::Pass pass(from(worker)->gate);
        from(worker)->am.release(handle, status);
        return WEFT_OK;
    });
}
