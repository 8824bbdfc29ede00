// The C functions of clients and servers.
#include "api/boundary.h"

using namespace weft;
using namespace weft::api;

namespace {

Status lend_address(const SocketAddress* own, const sockaddr** address, size_t* length) {
    clear_results(address, length);
    require(own != nullptr && address != nullptr && length != nullptr,
            "this call needs a listener or a caller, and places for the address and its length");
    *address = own->get();
    *length = own->length();
    return WEFT_OK;
}

weft_endpoint_params_t read_for_connection(const weft_endpoint_params_t* given) {
    const weft_endpoint_params_t params = read(given);
    require(params.channel == 0, "clients and servers pair by themselves; leave params->channel at 0");
    return params;
}

}  // namespace

weft_status_t weft_listener_create(weft_worker_t* worker, const sockaddr* address, size_t length,
                                   const weft_listener_params_t* params, weft_listener_t** listener) {
    return guarded([&] {
        clear_results(listener);
        require(worker != nullptr && listener != nullptr,
                "weft_listener_create needs a worker and a place for the listener");
        const weft_listener_params_t given = read(params);
        require(given.on_caller != nullptr, "weft_listener_create needs params->on_caller");
        const Gate::Pass pass(from(worker)->gate);
        *listener =
            reinterpret_cast<weft_listener_t*>(&from(worker)->connections.listen({address, length}, given));
        return WEFT_OK;
    });
}

void weft_listener_destroy(weft_listener_t* listener) {
    if (listener == nullptr) return;
    protocol::Worker& worker = from(listener)->worker;
    const Gate::Pass pass(worker.gate);
    worker.connections.stop_listening(*from(listener));
}

weft_status_t weft_listener_address(weft_listener_t* listener, const sockaddr** address, size_t* length) {
    return guarded([&] {
        return lend_address(listener != nullptr ? &from(listener)->address : nullptr, address, length);
    });
}

weft_status_t weft_caller_address(weft_caller_t* caller, const sockaddr** address, size_t* length) {
    return guarded(
        [&] { return lend_address(caller != nullptr ? &from(caller)->origin : nullptr, address, length); });
}

weft_status_t weft_caller_accept(weft_caller_t* caller, weft_worker_t* worker,
                                 const weft_endpoint_params_t* params, weft_endpoint_t** endpoint) {
    const Status status = guarded([&] {
        clear_results(endpoint);
        require(caller != nullptr && worker != nullptr && endpoint != nullptr,
                "weft_caller_accept needs a caller, a worker and a place for the endpoint");
        const Gate::Pass pass(from(worker)->gate);
        *endpoint = reinterpret_cast<weft_endpoint_t*>(
            &from(worker)->connections.accept(*from(caller), read_for_connection(params)));
        return WEFT_OK;
    });
    status == WEFT_OK ? delete from(caller) : weft_caller_reject(caller);
    return status;
}

void weft_caller_reject(weft_caller_t* caller) {
    if (caller != nullptr) from(caller)->reject();
    delete from(caller);
}

weft_status_t weft_endpoint_connect(weft_worker_t* worker, const sockaddr* address, size_t length,
                                    const weft_endpoint_params_t* params, weft_endpoint_t** endpoint) {
    return guarded([&] {
        clear_results(endpoint);
        require(worker != nullptr && endpoint != nullptr,
                "weft_endpoint_connect needs a worker and a place for the endpoint");
        const Gate::Pass pass(from(worker)->gate);
        *endpoint = reinterpret_cast<weft_endpoint_t*>(
            &from(worker)->connections.connect({address, length}, read_for_connection(params)));
        return WEFT_OK;
    });
}
