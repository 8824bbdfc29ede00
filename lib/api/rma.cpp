// The C functions of accesses.
#include "api/access.h"
#include "api/operation.h"

using namespace weft;
using namespace weft::api;

namespace {

using protocol::Payload;
using protocol::rma::Access;

// `describe` checks the arguments, and fills in the access and its local buffer.
template <class Describe>
[[gnu::always_inline]] inline Status start(weft_endpoint_t* endpoint, uint64_t address, const weft_key_t* key,
                                           const weft_op_params_t* params, weft_request_t** request,
                                           Access::Kind kind, Describe describe) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "an access needs an endpoint");
        const weft_op_params_t checked =
            read_operation(params, WEFT_OP_DEFER | (kind != Access::Kind::update ? memory_flags : 0));
        Access access{.kind = kind, .place = {&key_of(key), address}};
        Payload payload = describe(access, checked);
        protocol::Endpoint& self = *from(endpoint);
        return operate(self.worker, checked, slot, [&] {
            protocol::Peer& peer = self.connect();
            if (self.has_failed()) return self.status();
            if (access.length == 0 && access.signal.key == nullptr) return WEFT_OK;
            return peer.origin.start(self, payload, access, checked, slot);
        });
    });
}

Payload describe_transfer(weft_endpoint_t* endpoint, Access& access, const void* buffer, size_t count,
                          const weft_op_params_t& params) {
    access.fetches = access.kind == Access::Kind::get;
    const Payload payload = read_payload(from(endpoint)->worker, buffer, count, params,
                                         access.fetches ? Direction::receive : Direction::send);
    access.length = payload.length();
    access.place.key->check(access.fetches ? memory::may_get : memory::may_put, access.place.address,
                            access.length);
    return payload;
}

Payload describe_update(weft_endpoint_t* endpoint, Access& access, void* results, size_t count,
                        const weft_op_params_t& params) {
    require(params.datatype == nullptr,
            "atomics and accumulates take no datatype; leave params->datatype NULL");
    access.length = check_update(access.atomic, count, access.place.address, *access.place.key);
    if (protocol::Worker& worker = from(endpoint)->worker; !is_surely_host(worker, &params)) {
        require_host_memory(worker.context, access.operands, "the operands of an accumulate");
        require_host_memory(worker.context, results, "the result of an atomic or an accumulate");
    }
    access.fetches = results != nullptr;
    return {results, access.fetches ? access.length : 0};
}

// The hot calls try their common cases, and leave all else, bad arguments included, to these two.
[[gnu::noinline]] Status transfer(weft_endpoint_t* endpoint, const void* buffer, size_t count,
                                  uint64_t address, const weft_key_t* key, const weft_op_params_t* params,
                                  weft_request_t** request, Access::Kind kind) {
    return start(endpoint, address, key, params, request, kind,
                 [&](Access& access, const weft_op_params_t& checked) {
                     return describe_transfer(endpoint, access, buffer, count, checked);
                 });
}

[[gnu::noinline]] Status any_atomic(weft_endpoint_t* endpoint, const weft_atomic_t* atomic, void* result,
                                    uint64_t address, const weft_key_t* key, const weft_op_params_t* params,
                                    weft_request_t** request) {
    return start(endpoint, address, key, params, request, Access::Kind::update,
                 [&](Access& access, const weft_op_params_t& checked) {
                     require(atomic != nullptr, "weft_atomic needs an atomic");
                     access.atomic = *atomic;
                     return describe_update(endpoint, access, result, 1, checked);
                 });
}

// The mapped bytes, if the access can go ahead without entering the worker.
[[gnu::always_inline]] inline std::byte* reach(weft_endpoint_t* endpoint, const weft_key_t* key,
                                               memory::Right right, uint64_t address, size_t length,
                                               const weft_op_params_t* params) {
    return from(endpoint)->is_open_for_mapped() && is_usual_send(*from(endpoint), params)
               ? from(key)->reach(right, address, length)
               : nullptr;
}

// Runs `send` on the endpoint's origin, if the access is emulated and allowed. Returns whether it has sent.
template <class Send>
[[gnu::always_inline]] inline bool try_emulated(weft_endpoint_t* endpoint, protocol::rma::Place place,
                                                memory::Right right, size_t length,
                                                const weft_op_params_t* params, weft_request_t** request,
                                                Send send) {
    return !place.key->is_mapped() && length != 0 && place.key->extent.allows(right, place.address, length) &&
           try_hot_send(*from(endpoint), params, request, [&] {
               protocol::Peer* peer = from(endpoint)->working_peer();
               return peer != nullptr &&
                      send(peer->origin, params != nullptr && (params->flags & WEFT_OP_DEFER) != 0);
           });
}

}  // namespace

weft_status_t weft_put(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t address,
                       const weft_key_t* key, const weft_op_params_t* params, weft_request_t** request) {
    if (endpoint != nullptr && buffer != nullptr && key != nullptr) [[likely]] {
        if (std::byte* bytes = reach(endpoint, key, memory::may_put, address, count, params)) {
            request_slot(request);
            memory::transfer_mapped(bytes, buffer, count);
            return WEFT_OK;
        }
        const protocol::rma::Place place{from(key), address};
        if (try_emulated(endpoint, place, memory::may_put, count, params, request,
                         [&](protocol::rma::Origin& origin, bool deferrable) {
                             return origin.try_put(place, buffer, count, deferrable);
                         }))
            return WEFT_OK;
    }
    return transfer(endpoint, buffer, count, address, key, params, request, Access::Kind::put);
}

weft_status_t weft_get(weft_endpoint_t* endpoint, void* buffer, size_t count, uint64_t address,
                       const weft_key_t* key, const weft_op_params_t* params, weft_request_t** request) {
    if (endpoint != nullptr && buffer != nullptr && key != nullptr) [[likely]] {
        if (const std::byte* bytes = reach(endpoint, key, memory::may_get, address, count, params)) {
            request_slot(request);
            memory::transfer_mapped(buffer, bytes, count);
            return WEFT_OK;
        }
    }
    return transfer(endpoint, buffer, count, address, key, params, request, Access::Kind::get);
}

weft_status_t weft_atomic(weft_endpoint_t* endpoint, const weft_atomic_t* atomic, void* result,
                          uint64_t address, const weft_key_t* key, const weft_op_params_t* params,
                          weft_request_t** request) {
    const size_t width =
        endpoint != nullptr && atomic != nullptr && key != nullptr ? width_if_valid(*atomic, address) : 0;
    if (width != 0) [[likely]] {
        if (std::byte* element = reach(endpoint, key, memory::may_update, address, width, params)) {
            memory::Update::of(atomic->op, atomic->element)
                .apply(from(key)->guard(), element, memory::operands_of(*atomic), result, 1);
            request_slot(request);
            return WEFT_OK;
        }
        const protocol::rma::Place place{from(key), address};
        if (result == nullptr && try_emulated(endpoint, place, memory::may_update, width, params, request,
                                              [&](protocol::rma::Origin& origin, bool deferrable) {
                                                  return origin.try_update(place, *atomic, deferrable);
                                              }))
            return WEFT_OK;
    }
    return any_atomic(endpoint, atomic, result, address, key, params, request);
}

weft_status_t weft_accumulate(weft_endpoint_t* endpoint, weft_atomic_op_t op, weft_element_t element,
                              const void* operands, void* results, size_t count, uint64_t address,
                              const weft_key_t* key, const weft_op_params_t* params,
                              weft_request_t** request) {
    return start(endpoint, address, key, params, request, Access::Kind::update,
                 [&](Access& access, const weft_op_params_t& checked) {
                     // A C program may pass any number, which C++ could not load as an enumeration.
                     std::memcpy(&access.atomic.op, &op, sizeof op);
                     std::memcpy(&access.atomic.element, &element, sizeof element);
                     require(access.atomic.op != WEFT_ATOMIC_COMPARE_SWAP,
                             "an accumulate cannot compare and swap; use weft_atomic");
                     const bool reads = access.atomic.op == WEFT_ATOMIC_READ;
                     require(operands != nullptr || count == 0 || reads,
                             "operands is NULL, but count is not 0");
                     access.operands = static_cast<const std::byte*>(reads ? results : operands);
                     return describe_update(endpoint, access, results, count, checked);
                 });
}

weft_status_t weft_put_signal(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t address,
                              const weft_key_t* key, const weft_signal_t* signal,
                              const weft_op_params_t* params, weft_request_t** request) {
    return start(endpoint, address, key, params, request, Access::Kind::put,
                 [&](Access& access, const weft_op_params_t& checked) {
                     require(signal != nullptr, "weft_put_signal needs a signal");
                     access.atomic = signal->atomic;
                     access.signal = {&key_of(signal->key), signal->address};
                     check_update(access.atomic, 1, signal->address, *access.signal.key);
                     return describe_transfer(endpoint, access, buffer, count, checked);
                 });
}
