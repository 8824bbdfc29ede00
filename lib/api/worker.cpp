// The C functions of workers and endpoints.
#include "api/boundary.h"

using namespace weft;
using namespace weft::api;

weft_status_t weft_worker_create(weft_context_t* context, const weft_worker_params_t* params,
                                 weft_worker_t** worker) {
    return guarded([&] {
        require(context != nullptr && worker != nullptr,
                "weft_worker_create needs a context and a place for the worker");
        *worker = nullptr;
        const std::uint64_t mode = read(params).thread_mode;
        require(mode <= WEFT_THREAD_MULTI, "params->thread_mode must be one of WEFT_THREAD_*");
        auto* created = new protocol::Worker(*from(context), static_cast<weft_thread_mode_t>(mode));
        *worker = reinterpret_cast<weft_worker_t*>(created);
        return WEFT_OK;
    });
}

void weft_worker_destroy(weft_worker_t* worker) { delete from(worker); }

weft_status_t weft_worker_address(weft_worker_t* worker, const void** address, size_t* length) {
    return guarded([&] {
        require(worker != nullptr && address != nullptr && length != nullptr,
                "weft_worker_address needs a worker, and places for the address and its length");
        *address = from(worker)->address.bytes().data();
        *length = from(worker)->address.bytes().size();
        return WEFT_OK;
    });
}

unsigned weft_worker_progress(weft_worker_t* worker) {
    return worker != nullptr ? from(worker)->progress() : 0;
}

unsigned weft_worker_progress_or_yield(weft_worker_t* worker) {
    return worker != nullptr ? from(worker)->progress_or_yield() : 0;
}

weft_status_t weft_endpoint_create(weft_worker_t* worker, const void* address, size_t length,
                                   const weft_endpoint_params_t* params, weft_endpoint_t** endpoint) {
    return guarded([&] {
        require(worker != nullptr && address != nullptr && endpoint != nullptr,
                "weft_endpoint_create needs a worker, an address and a place for the endpoint");
        *endpoint = nullptr;
        const Gate::Pass pass(from(worker)->gate);
        auto* created = new protocol::Endpoint(
            *from(worker), {static_cast<const std::byte*>(address), length}, read(params).name);
        *endpoint = reinterpret_cast<weft_endpoint_t*>(created);
        return WEFT_OK;
    });
}

weft_status_t weft_endpoint_close(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                                  weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "weft_endpoint_close needs an endpoint");
        const Gate::Pass pass(from(endpoint)->worker.gate);
        return from(endpoint)->close(read_operation(params, WEFT_OP_IMMEDIATE), slot);
    });
}
