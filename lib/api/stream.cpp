// The C functions of streams.
#include "api/operation.h"
#include "protocol/stream/receive.h"
#include "protocol/stream/send.h"

using namespace weft;
using namespace weft::api;

namespace stream = protocol::stream;

namespace {

[[gnu::noinline]] Status send(weft_endpoint_t* endpoint, const void* buffer, size_t count,
                              const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "weft_stream_send needs an endpoint");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_DEFER | memory_flags);
        protocol::Payload payload =
            read_payload(from(endpoint)->worker, buffer, count, checked, Direction::send);
        return operate(from(endpoint)->worker, checked, slot,
                       [&] { return stream::send(*from(endpoint), payload, checked, slot); });
    });
}

}  // namespace

weft_status_t weft_stream_send(weft_endpoint_t* endpoint, const void* buffer, size_t count,
                               const weft_op_params_t* params, weft_request_t** request) {
    if (endpoint != nullptr && buffer != nullptr && try_hot_send(*from(endpoint), params, request, [&] {
            return stream::try_send_whole(*from(endpoint), buffer, count);
        })) [[likely]]
        return WEFT_OK;
    return send(endpoint, buffer, count, params, request);
}

weft_status_t weft_stream_recv(weft_endpoint_t* endpoint, void* buffer, size_t count, size_t* length,
                               const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        clear_results(length);
        require(endpoint != nullptr, "weft_stream_recv needs an endpoint");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_WAIT_ALL | memory_flags);
        protocol::Payload payload =
            read_payload(from(endpoint)->worker, buffer, count, checked, Direction::receive);
        return operate(from(endpoint)->worker, checked, slot,
                       [&] { return stream::receive(*from(endpoint), payload, length, checked, slot); });
    });
}

weft_status_t weft_stream_recv_in_place(weft_endpoint_t* endpoint, const void** data, size_t* length,
                                        weft_handle_t* handle) {
    return guarded([&] {
        clear_results(data, length, handle);
        require(
            endpoint != nullptr && data != nullptr && length != nullptr && handle != nullptr,
            "weft_stream_recv_in_place needs an endpoint, and places for the data, its length and a handle");
        transport::Bytes bytes;
        const Gate::Pass pass(from(endpoint)->worker.gate);
        const Status status = stream::receive_in_place(*from(endpoint), bytes, *handle);
        *data = bytes.data();
        *length = bytes.size();
        return status;
    });
}

weft_status_t weft_stream_release(weft_worker_t* worker, weft_handle_t handle) {
    return guarded([&] {
        require(worker != nullptr, "weft_stream_release needs a worker");
        const Gate::Pass pass(from(worker)->gate);
        stream::release(*from(worker), handle);
        return WEFT_OK;
    });
}

weft_status_t weft_stream_poll(weft_worker_t* worker, weft_endpoint_t** endpoints, size_t capacity,
                               size_t* count) {
    return guarded([&] {
        clear_results(count);
        require(
            worker != nullptr && endpoints != nullptr && capacity != 0 && count != nullptr,
            "weft_stream_poll needs a worker, room for an endpoint or more, and a place for their number");
        const Gate::Pass pass(from(worker)->gate);
        *count = from(worker)->streams.poll({reinterpret_cast<protocol::Endpoint**>(endpoints), capacity});
        return *count != 0 ? WEFT_OK : WEFT_NONE;
    });
}
