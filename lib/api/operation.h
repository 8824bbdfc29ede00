// What the calls that may give a request share: their parameters, their datatypes, and their three outcomes.
#pragma once

#include "api/boundary.h"

namespace weft::api {

inline bool is_aligned(const void* request_memory) {
    return reinterpret_cast<std::uintptr_t>(request_memory) % alignof(protocol::Request) == 0;
}

constexpr std::uint64_t memory_flags =
    WEFT_OP_HOST_MEMORY | WEFT_OP_CUDA_MEMORY | WEFT_OP_CUDA_MANAGED_MEMORY;

// Whether a buffer is host memory without asking the driver. `params` has been checked.
[[gnu::always_inline]] inline bool is_surely_host(const protocol::Worker& worker,
                                                  const weft_op_params_t* params) {
    if (!worker.detects_gpu_memory) [[likely]]
        return true;
    return (params != nullptr && (params->flags & WEFT_OP_HOST_MEMORY) != 0) ||
           !worker.context.gpus.may_be_in_use();
}

// For the hot paths, which leave all else to the general ones, bad arguments included.
inline bool is_plain(const weft_op_params_t& params, std::uint64_t flags) {
    return params.size == sizeof params && (params.flags & ~(flags | WEFT_OP_HOST_MEMORY)) == 0 &&
           params.datatype == nullptr;
}

// An operation's parameters, checked. `flags` are those that it takes beyond the three that all do.
[[gnu::always_inline]] inline weft_op_params_t read_operation(const weft_op_params_t* given,
                                                              std::uint64_t flags) {
    constexpr std::uint64_t opposites = WEFT_OP_IMMEDIATE | WEFT_OP_NOT_IMMEDIATE;
    const weft_op_params_t params = read(given);
    require_flags(params.flags, flags | opposites | WEFT_OP_HOST_MEMORY);
    require((params.flags & opposites) != opposites,
            "WEFT_OP_IMMEDIATE and WEFT_OP_NOT_IMMEDIATE exclude each other; pass one");
    require(is_aligned(params.request_memory), "params->request_memory must be aligned to 8 bytes");
    return params;
}

enum class Direction { send, receive };

protocol::Payload read_vector(const weft_iov_t* vector, std::size_t count);
protocol::Payload read_datatype(const void* buffer, std::size_t count, const weft_datatype_t* given,
                                Direction direction);

inline protocol::Payload read_bytes(const void* buffer, std::size_t count) {
    require(buffer != nullptr || count == 0, "buffer is NULL, but count is not 0");
    return {buffer, count};
}

// Hands the payload to the GPU that it lies on, if any.
void locate(memory::Gpus& gpus, protocol::Payload& payload, std::uint64_t flags);

[[gnu::always_inline]] inline protocol::Payload read_payload(const protocol::Worker& worker,
                                                             const void* buffer, std::size_t count,
                                                             const weft_op_params_t& params,
                                                             Direction direction) {
    protocol::Payload payload = params.datatype == nullptr
                                    ? read_bytes(buffer, count)
                                    : read_datatype(buffer, count, params.datatype, direction);
    if ((params.flags & memory_flags & ~WEFT_OP_HOST_MEMORY) != 0 || !is_surely_host(worker, &params))
        [[unlikely]]
        locate(worker.context.gpus, payload, params.flags & memory_flags);
    return payload;
}

// Clears the caller's handle, and passes it on as the place for the request.
inline protocol::Request** request_slot(weft_request_t** handle) {
    if (handle != nullptr) *handle = nullptr;
    return reinterpret_cast<protocol::Request**>(handle);
}

[[gnu::always_inline]] inline bool is_usual_send(const protocol::Endpoint& endpoint,
                                                 const weft_op_params_t* params,
                                                 std::uint64_t flags = WEFT_OP_IMMEDIATE | WEFT_OP_DEFER) {
    return (params == nullptr || (is_plain(*params, flags) && is_aligned(params->request_memory))) &&
           is_surely_host(endpoint.worker, params);
}

// Runs `send` inside the gate, if the parameters ask for nothing special. Returns whether it has sent.
template <std::uint64_t flags = WEFT_OP_IMMEDIATE | WEFT_OP_DEFER, class Send>
[[gnu::always_inline]] inline bool try_hot_send(protocol::Endpoint& endpoint, const weft_op_params_t* params,
                                                weft_request_t** request, Send send) {
    if (!is_usual_send(endpoint, params, flags) || !endpoint.worker.gate.try_enter()) [[unlikely]]
        return false;
    const bool sent = send();
    endpoint.worker.gate.leave();
    if (sent) request_slot(request);
    return sent;
}

[[gnu::cold]] Status operate_with_completion(protocol::Worker& worker, const weft_op_params_t& params,
                                             protocol::Request** slot, const std::function<Status()>& start);

// Starts an operation inside the gate.
template <class Start>
[[gnu::always_inline]] inline Status operate(protocol::Worker& worker, const weft_op_params_t& params,
                                             protocol::Request** slot, Start start) {
    const Gate::Pass pass(worker.gate);
    if ((params.flags & WEFT_OP_NOT_IMMEDIATE) != 0) [[unlikely]]
        return operate_with_completion(worker, params, slot, std::ref(start));
    return start();
}

}  // namespace weft::api
