// What every extern "C" function needs: handles, sized structs, and a stop for exceptions.
#pragma once

#include <cstring>

#include "memory/key.h"
#include "protocol/worker.h"

namespace weft::api {

// The C types are never defined: a handle is a pointer to the C++ object.
inline protocol::Context* from(weft_context_t* handle) {
    return reinterpret_cast<protocol::Context*>(handle);
}
inline protocol::Worker* from(weft_worker_t* handle) { return reinterpret_cast<protocol::Worker*>(handle); }
inline protocol::Endpoint* from(weft_endpoint_t* handle) {
    return reinterpret_cast<protocol::Endpoint*>(handle);
}
inline protocol::Request* from(weft_request_t* handle) {
    return reinterpret_cast<protocol::Request*>(handle);
}
inline protocol::Unexpected* from(weft_message_t* handle) {
    return reinterpret_cast<protocol::Unexpected*>(handle);
}

inline protocol::Listener* from(weft_listener_t* handle) {
    return reinterpret_cast<protocol::Listener*>(handle);
}
inline wireup::Caller* from(weft_caller_t* handle) { return reinterpret_cast<wireup::Caller*>(handle); }
inline const memory::Key* from(const weft_key_t* handle) {
    return reinterpret_cast<const memory::Key*>(handle);
}

template <class Call>
[[gnu::always_inline]] inline Status guarded(Call call) noexcept {
    try {
        return call();
    } catch (...) {
        return report_current_exception();
    }
}

[[noreturn, gnu::cold]] void reject(const char* sentence);

inline void require(bool holds, const char* sentence) {
    if (!holds) [[unlikely]]
        reject(sentence);
}

// Comes before a call's checks, so that no failure leaves an earlier value in a result.
template <class... Results>
void clear_results(Results*... places) {
    ((places != nullptr ? void(*places = {}) : void()), ...);
}

inline std::span<const weft_iov_t> read_entries(const weft_iov_t* vector, std::size_t count) {
    constexpr std::size_t most_entries = std::size_t{1} << 30;
    require(vector != nullptr || count == 0, "the vector is NULL, but count is not 0");
    require(count <= most_entries,
            "a vector has at most 2^30 entries; check count, or use a generic datatype");
    return {vector, count};
}

inline const memory::Key& key_of(const weft_key_t* handle) {
    require(handle != nullptr, "the key is NULL; pass one from weft_key_unpack");
    return *from(handle);
}

[[noreturn, gnu::cold]] void reject_flags();

inline void require_flags(std::uint64_t given, std::uint64_t taken) {
    if ((given & ~taken) != 0) [[unlikely]]
        reject_flags();
}

// For bytes that the CPU has to touch. `what` begins the sentence.
[[gnu::cold]] void reject_gpu_memory(memory::Gpus& gpus, const void* address, const char* what);

inline void require_host_memory(protocol::Context& context, const void* address, const char* what) {
    if (context.gpus.may_be_in_use()) [[unlikely]]
        reject_gpu_memory(context.gpus, address, what);
}

// Gives the caller bytes that stay weft's.
Status hand_out(std::span<const std::byte> own, const void** bytes, std::size_t* length);

// Cuts the text to `size` bytes with the final 0. `length` may be nullptr.
Status write_text(const std::string& whole, char* text, std::size_t size, std::size_t* length);

// Nothing for no limit.
std::optional<Seconds> read_timeout(double seconds);

// Anything larger is a size member that was never set.
constexpr std::size_t most_struct_size = 4 * KiB;

// A struct's size in the first release that had it.
template <class Struct>
inline constexpr std::size_t first_size = sizeof(Struct);
template <>
inline constexpr std::size_t first_size<weft_context_params_t> = offsetof(weft_context_params_t,
                                                                          expected_endpoints);
template <>
inline constexpr std::size_t first_size<weft_device_info_t> = offsetof(weft_device_info_t, numa_node);
template <>
inline constexpr std::size_t first_size<weft_counters_t> = offsetof(weft_counters_t, gpu_direct);
template <>
inline constexpr std::size_t first_size<weft_worker_params_t> = offsetof(weft_worker_params_t, flags);
template <>
inline constexpr std::size_t first_size<weft_endpoint_params_t> = offsetof(weft_endpoint_params_t, on_error);

// Copies a struct of parameters whose size is not this release's.
[[gnu::cold]] void read_other_size(const void* given, void* known, std::size_t known_size,
                                   std::size_t least_size);

template <class Params>
[[gnu::always_inline]] inline Params read(const Params* given) {
    if (given == nullptr) return {};
    if (given->size == sizeof(Params)) [[likely]]
        return *given;
    Params known{};
    read_other_size(given, &known, sizeof known, first_size<Params>);
    return known;
}

// Members that this release does not know become zero.
template <class Info>
Status write(Info* to, Info info) {
    require(to != nullptr && to->size >= first_size<Info> && to->size <= most_struct_size,
            "info must point at a struct whose size member is its sizeof");
    info.size = to->size;
    std::memset(to, 0, info.size);
    std::memcpy(to, &info, std::min(info.size, sizeof info));
    return WEFT_OK;
}

}  // namespace weft::api
