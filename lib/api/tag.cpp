// The C functions of tagged messages.
#include "api/operation.h"
#include "protocol/sending.h"
#include "protocol/tag/receive.h"

using namespace weft;
using namespace weft::api;

namespace {

// The hot calls try their common case with as few stores as can be, and leave all else, bad arguments
// included, to these two.
[[gnu::noinline]] Status send(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t tag,
                              uint32_t source, const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(endpoint != nullptr, "weft_tag_send needs an endpoint");
        const weft_op_params_t checked = read_operation(params, WEFT_OP_SYNC | WEFT_OP_DEFER | memory_flags);
        protocol::Payload payload =
            read_payload(from(endpoint)->worker, buffer, count, checked, Direction::send);
        const protocol::Envelope envelope{.demand = (checked.flags & WEFT_OP_SYNC) != 0
                                                        ? protocol::Demand::rendezvous
                                                        : protocol::Demand::none,
                                          .header = {tag, source}};
        return operate(from(endpoint)->worker, checked, slot,
                       [&] { return protocol::send(*from(endpoint), payload, envelope, checked, slot); });
    });
}

[[gnu::noinline]] Status receive(protocol::Worker* worker, protocol::Endpoint* sender, void* buffer,
                                 size_t count, const weft_tag_filter_t* filter, weft_tag_info_t* info,
                                 const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr && filter != nullptr,
                "a receive needs a worker or an endpoint, and a filter");
        const weft_op_params_t checked = read_operation(params, memory_flags);
        const protocol::Payload payload = read_payload(*worker, buffer, count, checked, Direction::receive);
        return operate(*worker, checked, slot, [&] {
            return protocol::tag::receive(*worker, sender, payload, *filter, info, checked, slot);
        });
    });
}

// Posts a receive of plain bytes while no message is stored. The `barest` form makes no call, and for that
// needs the caller's memory for the request, and a place for its handle.
template <bool barest>
[[gnu::always_inline]] inline bool try_post(protocol::Worker* worker, protocol::Endpoint* sender,
                                            void* buffer, size_t count, const weft_tag_filter_t* filter,
                                            weft_tag_info_t* info, const weft_op_params_t* params,
                                            weft_request_t** request) {
    if (worker == nullptr || buffer == nullptr || filter == nullptr || params == nullptr ||
        !is_plain(*params, WEFT_OP_NOT_IMMEDIATE) || !is_aligned(params->request_memory) ||
        (barest && (request == nullptr || params->request_memory == nullptr)) ||
        !is_surely_host(*worker, params) || !worker->gate.try_enter()) [[unlikely]]
        return false;
    protocol::Requests& requests = worker->requests;
    if (!worker->unexpected.empty() || (sender != nullptr && sender->working_peer() == nullptr) ||
        (!barest && params->request_memory == nullptr && !requests.has_spare())) [[unlikely]] {
        worker->gate.leave();
        return false;
    }
    const protocol::Stage stage = sender != nullptr ? protocol::Stage::posted_from : protocol::Stage::posted;
    protocol::Request& posted = barest ? requests.start_at(params->request_memory, *params, stage)
                                       : requests.start(*params, stage, request == nullptr);
    posted.payload.set_bytes(buffer, count);
    if (sender != nullptr) posted.endpoint = sender;
    protocol::tag::post(*worker, posted, *filter, info);
    if (request != nullptr) *request = reinterpret_cast<weft_request_t*>(&posted);
    worker->gate.leave();
    return true;
}

[[gnu::noinline]] Status post_or_receive(protocol::Worker* worker, protocol::Endpoint* sender, void* buffer,
                                         size_t count, const weft_tag_filter_t* filter, weft_tag_info_t* info,
                                         const weft_op_params_t* params, weft_request_t** request) {
    static constexpr weft_op_params_t defaults{sizeof defaults, 0, nullptr, nullptr, nullptr, nullptr};
    if (try_post<false>(worker, sender, buffer, count, filter, info, params != nullptr ? params : &defaults,
                        request))
        return WEFT_IN_PROGRESS;
    return receive(worker, sender, buffer, count, filter, info, params, request);
}

}  // namespace

weft_status_t weft_tag_send(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t tag,
                            uint32_t source, const weft_op_params_t* params, weft_request_t** request) {
    if (endpoint != nullptr && buffer != nullptr && try_hot_send(*from(endpoint), params, request, [&] {
            return protocol::try_send_whole(*from(endpoint), protocol::Service::tag, {tag, source}, buffer,
                                            count);
        })) [[likely]]
        return WEFT_OK;
    return send(endpoint, buffer, count, tag, source, params, request);
}

weft_status_t weft_tag_recv(weft_worker_t* worker, void* buffer, size_t count,
                            const weft_tag_filter_t* filter, weft_tag_info_t* info,
                            const weft_op_params_t* params, weft_request_t** request) {
    if (try_post<true>(from(worker), nullptr, buffer, count, filter, info, params, request)) [[likely]]
        return WEFT_IN_PROGRESS;
    return post_or_receive(from(worker), nullptr, buffer, count, filter, info, params, request);
}

weft_status_t weft_tag_recv_from(weft_endpoint_t* endpoint, void* buffer, size_t count,
                                 const weft_tag_filter_t* filter, weft_tag_info_t* info,
                                 const weft_op_params_t* params, weft_request_t** request) {
    protocol::Worker* worker = endpoint != nullptr ? &from(endpoint)->worker : nullptr;
    if (try_post<true>(worker, from(endpoint), buffer, count, filter, info, params, request)) [[likely]]
        return WEFT_IN_PROGRESS;
    return post_or_receive(worker, from(endpoint), buffer, count, filter, info, params, request);
}

weft_status_t weft_tag_probe(weft_worker_t* worker, const weft_tag_filter_t* filter, weft_tag_info_t* info,
                             weft_message_t** message) {
    return guarded([&] {
        clear_results(message);
        require(worker != nullptr && filter != nullptr, "weft_tag_probe needs a worker and a filter");
        const Gate::Pass pass(from(worker)->gate);
        protocol::Unexpected* found = protocol::tag::probe(*from(worker), *filter, info, message != nullptr);
        if (message != nullptr) *message = reinterpret_cast<weft_message_t*>(found);
        return found != nullptr ? WEFT_OK : WEFT_NONE;
    });
}

weft_status_t weft_tag_recv_message(weft_worker_t* worker, void* buffer, size_t count,
                                    weft_message_t* message, weft_tag_info_t* info,
                                    const weft_op_params_t* params, weft_request_t** request) {
    return guarded([&] {
        protocol::Request** slot = request_slot(request);
        require(worker != nullptr && message != nullptr,
                "weft_tag_recv_message needs a worker and a message");
        const weft_op_params_t checked = read_operation(params, memory_flags);
        const protocol::Payload payload =
            read_payload(*from(worker), buffer, count, checked, Direction::receive);
        return operate(*from(worker), checked, slot, [&] {
            require(from(message)->kind != protocol::Unexpected::Kind::unused &&
                        &from(message)->peer->worker == from(worker),
                    "a message can be received once, on the worker whose probe gave it");
            return protocol::tag::receive_message(*from(worker), *from(message), false, payload, info,
                                                  checked, slot);
        });
    });
}
