// The C functions of endpoints.
#include "api/operation.h"

using namespace weft;
using namespace weft::api;

weft_status_t weft_endpoint_create(weft_worker_t* worker, const void* address, size_t length,
                                   const weft_endpoint_params_t* params, weft_endpoint_t** endpoint) {
    return guarded([&] {
        clear_results(endpoint);
        require(worker != nullptr && address != nullptr && endpoint != nullptr,
                "weft_endpoint_create needs a worker, an address and a place for the endpoint");
        const weft_endpoint_params_t given = read(params);
        require(given.channel <= UINT32_MAX, "params->channel must be below 2^32");
        wireup::Address peer({static_cast<const std::byte*>(address), length});
        const std::string name = given.name != nullptr ? given.name : "";
        const Gate::Pass pass(from(worker)->gate);
        from(worker)->station.require_reachable(peer, name);
        auto created =
            std::make_unique<protocol::Endpoint>(*from(worker), std::move(peer), name, given, given.channel);
        if (given.on_error != nullptr) created->connect();
        from(worker)->endpoints.introduce(*created);
        *endpoint = reinterpret_cast<weft_endpoint_t*>(created.release());
        return WEFT_OK;
    });
}

weft_status_t weft_endpoint_status(weft_endpoint_t* endpoint) {
    return guarded([&] {
        require(endpoint != nullptr, "weft_endpoint_status needs an endpoint");
        const Gate::Pass pass(from(endpoint)->worker.gate);
        return from(endpoint)->status();
    });
}

weft_status_t weft_endpoint_watch(weft_endpoint_t* endpoint, weft_callback_t on_error, void* user_data) {
    return guarded([&] {
        require(endpoint != nullptr, "weft_endpoint_watch needs an endpoint");
        const Gate::Pass pass(from(endpoint)->worker.gate);
        from(endpoint)->watch(on_error, user_data);
        return WEFT_OK;
    });
}

void* weft_endpoint_user_data(weft_endpoint_t* endpoint) {
    if (endpoint == nullptr) return nullptr;
    const Gate::Pass pass(from(endpoint)->worker.gate);
    return from(endpoint)->user_data;
}

weft_status_t weft_endpoint_query_counters(weft_endpoint_t* endpoint, size_t lane,
                                           weft_counters_t* counters) {
    return guarded([&] {
        require(endpoint != nullptr, "weft_endpoint_query_counters needs an endpoint");
        const Gate::Pass pass(from(endpoint)->worker.gate);
        const protocol::Peer* peer = from(endpoint)->peer();
        if (peer == nullptr) return WEFT_NONE;
        const std::vector<weft_counters_t> lanes = peer->counters_by_lane();
        return lane < lanes.size() ? write(counters, lanes[lane]) : WEFT_NONE;
    });
}

weft_status_t weft_endpoint_describe(weft_endpoint_t* endpoint, char* text, size_t size, size_t* length) {
    return guarded([&] {
        clear_results(size != 0 ? text : nullptr, length);
        require(endpoint != nullptr, "weft_endpoint_describe needs an endpoint");
        const Gate::Pass pass(from(endpoint)->worker.gate);
        return write_text(from(endpoint)->describe(), text, size, length);
    });
}

weft_status_t weft_endpoint_close(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                                  weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "weft_endpoint_close needs an endpoint");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_FORCE);
        protocol::Worker& worker = from(endpoint)->worker;
        return operate(worker, checked, slot, [&] {
            worker.wakeup.note_work();
            return from(endpoint)->close(checked, slot);
        });
    });
}
