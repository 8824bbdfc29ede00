// What the C functions of weft/transport.h share.
#pragma once

#include "api/boundary.h"
#include "protocol/raw/interface.h"

namespace weft::api {

namespace raw = protocol::raw;

inline raw::Interface& interface_of(weft_interface_t* handle) {
    require(handle != nullptr, "the interface is NULL; pass one from weft_interface_open");
    return *reinterpret_cast<raw::Interface*>(handle);
}

inline raw::Lane& lane_of(weft_lane_t* handle) {
    require(handle != nullptr, "the lane is NULL; pass one from weft_lane_connect or from a packet");
    return raw::Lane::of(handle);
}

// Runs `call` on the interface, inside its gate.
template <class Call>
Status inside(weft_interface_t* interface, Call call) noexcept {
    return guarded([&] {
        raw::Interface& self = interface_of(interface);
        return self.access.enter([&] { return call(self); });
    });
}

// Runs `call` on the lane, inside its interface's gate.
template <class Call>
Status inside(weft_lane_t* lane, Call call) noexcept {
    return guarded([&] {
        raw::Lane& self = lane_of(lane);
        return self.interface.access.enter([&] { return call(self); });
    });
}

[[gnu::always_inline]] inline transport::Bytes read_span(const raw::Lane& lane, const void* bytes,
                                                         std::size_t length) {
    require(bytes != nullptr || length == 0, "a buffer or a prefix is NULL, but its length is not 0");
    if (length != 0) require_host_memory(lane.interface.context, bytes, "a buffer of the transport level");
    return {static_cast<const std::byte*>(bytes), length};
}

inline void require_id(unsigned id) {
    require(id < raw::packet_ids, "the id is too large; keep it below message_ids from weft_interface_query");
}

inline void require_helper(const raw::Interface& interface) {
    require(interface.wakeup.is_enabled(),
            "asynchronous callbacks need an interface that was opened without WEFT_INTERFACE_NO_WAKEUP");
}

inline raw::Completion read_flush(const weft_send_params_t* params) {
    const weft_send_params_t given = read(params);
    require_flags(given.flags, 0);
    return {given.callback, given.user_data};
}

}  // namespace weft::api
