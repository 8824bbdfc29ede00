// The C functions that order accesses, and wait for them.
#include "api/access.h"
#include "api/operation.h"

using namespace weft;
using namespace weft::api;

namespace {

[[gnu::noinline]] Status flush(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                               weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "weft_endpoint_flush needs an endpoint");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_WITH_MESSAGES);
        protocol::Endpoint& self = *from(endpoint);
        return operate(self.worker, checked, slot, [&] {
            protocol::Peer* peer = self.known_peer();
            if (peer == nullptr) return self.status();
            if ((checked.flags & WEFT_OP_WITH_MESSAGES) != 0 && peer->has_unsent_messages())
                return self.worker.origins.flush(peer, checked, slot);
            return peer->origin.flush(self, checked, slot);
        });
    });
}

}  // namespace

weft_status_t weft_endpoint_fence(weft_endpoint_t* endpoint) {
    return guarded([&] {
        require(endpoint != nullptr, "weft_endpoint_fence needs an endpoint");
        protocol::Endpoint& self = *from(endpoint);
        protocol::rma::fence_mapped();
        const Gate::Pass pass(self.worker.gate);
        protocol::Peer* peer = self.known_peer();
        if (peer == nullptr) return self.status();
        peer->origin.fence();
        return WEFT_OK;
    });
}

weft_status_t weft_worker_fence(weft_worker_t* worker) {
    return guarded([&] {
        require(worker != nullptr, "weft_worker_fence needs a worker");
        protocol::rma::fence_mapped();
        const Gate::Pass pass(from(worker)->gate);
        from(worker)->origins.fence();
        return WEFT_OK;
    });
}

weft_status_t weft_endpoint_flush(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                                  weft_request_t** request) {
    protocol::rma::flush_mapped();
    const bool is_done =
        endpoint != nullptr && try_hot_send<WEFT_OP_WITH_MESSAGES>(*from(endpoint), params, request, [&] {
            const protocol::Peer* peer = from(endpoint)->working_peer();
            return peer != nullptr && peer->origin.has_nothing_to_flush() && !peer->has_unsent_messages();
        });
    return is_done ? WEFT_OK : flush(endpoint, params, request);
}

weft_status_t weft_worker_flush(weft_worker_t* worker, const weft_op_params_t* params,
                                weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr, "weft_worker_flush needs a worker");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_WITH_MESSAGES);
        protocol::rma::flush_mapped();
        return operate(*from(worker), checked, slot,
                       [&] { return from(worker)->origins.flush(nullptr, checked, slot); });
    });
}

weft_status_t weft_worker_wait_memory(weft_worker_t* worker, const void* address, size_t width,
                                      uint64_t value, double timeout) {
    return guarded([&] {
        require(worker != nullptr, "weft_worker_wait_memory needs a worker");
        const protocol::rma::Word word = read_word(address, width, value);
        const std::optional<Seconds> limit = read_timeout(timeout);
        protocol::Worker& self = *from(worker);
        require_host_memory(self.context, address, "a word to wait on");
        if (memory::differs(address, width, value)) return WEFT_OK;
        if (const Gate::Pass pass(self.gate); self.am.is_running_in_this_thread())
            return report(WEFT_ERR_WOULD_BLOCK,
                          "a handler cannot wait for memory; wait after it has returned");
        return protocol::rma::wait_for_change(word, limit, self.wakeup,
                                              [&] { return self.progress_or_yield(); });
    });
}
