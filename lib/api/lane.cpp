// The C functions of lanes.
#include "api/transport_level.h"
#include "protocol/raw/send.h"

using namespace weft;
using namespace weft::api;

namespace {

[[gnu::always_inline]] inline raw::Envelope read_envelope(unsigned id, std::uint64_t header,
                                                          std::uint64_t flags) {
    require_id(id);
    require_flags(flags, WEFT_SEND_MORE);
    return {header, id, flags != 0};
}

// Reading the whole struct would cost each send a copy.
[[gnu::always_inline]] inline std::uint64_t flags_of(const weft_send_params_t* params) {
    if (params == nullptr) return 0;
    return params->size == sizeof *params ? params->flags : read(params).flags;
}

constexpr const char* too_long_for_short =
    "the payload is longer than max_short from weft_interface_query; use weft_lane_send_buffered";

[[gnu::noinline]] Status send_any_short(weft_lane_t* lane, unsigned id, uint64_t header, const void* payload,
                                        size_t length, const weft_send_params_t* params) noexcept {
    return inside(lane, [&](raw::Lane& self) {
        const raw::Envelope envelope = read_envelope(id, header, flags_of(params));
        read_span(self, payload, length);
        require(length <= self.interface.limits.most_short, too_long_for_short);
        return raw::send_short(self, envelope, payload, length, self.sent.sent_short);
    });
}

}  // namespace

weft_status_t weft_lane_connect(weft_interface_t* interface, const void* address, size_t length,
                                const weft_lane_params_t* params, weft_lane_t** lane) {
    return guarded([&] {
        clear_results(lane);
        require(lane != nullptr, "weft_lane_connect needs a place for the lane");
        raw::Interface& self = interface_of(interface);
        require(address != nullptr, "weft_lane_connect needs an address");
        raw::Address peer = raw::Address::read({static_cast<const std::byte*>(address), length});
        return self.access.enter([&] {
            *lane = self.links.connect(std::move(peer), read(params)).handle();
            return WEFT_OK;
        });
    });
}

weft_status_t weft_lane_clone(weft_lane_t* original, const weft_lane_params_t* params, weft_lane_t** lane) {
    clear_results(lane);
    return inside(original, [&](raw::Lane& self) {
        require(lane != nullptr, "weft_lane_clone needs a place for the lane");
        if (self.link->has_failed()) return self.link->report_end();
        *lane = self.link->add_lane(read(params)).handle();
        return WEFT_OK;
    });
}

weft_status_t weft_lane_status(weft_lane_t* lane) {
    return inside(lane, [](raw::Lane& self) { return self.link->status(); });
}

weft_status_t weft_lane_query_counters(weft_lane_t* lane, weft_counters_t* counters) {
    return inside(lane, [&](raw::Lane& self) { return write(counters, self.link->counters_of(self)); });
}

void weft_lane_close(weft_lane_t* lane) {
    if (lane == nullptr) return;
    Log& log = raw::Lane::of(lane).interface.context.log;
    const Status status = inside(lane, [](raw::Lane& self) {
        self.link->close(self);
        return WEFT_OK;
    });
    if (status != WEFT_OK) log.warn_once(last_error());
}

// The usual case keeps little across its one call: each register saved is a store that queues behind the
// ring's.
weft_status_t weft_lane_send_short(weft_lane_t* lane, unsigned id, uint64_t header, const void* payload,
                                   size_t length, const weft_send_params_t* params) {
    const bool is_usual =
        lane != nullptr && id < raw::packet_ids && (payload != nullptr || length == 0) &&
        (params == nullptr || (params->size == sizeof *params && params->flags <= WEFT_SEND_MORE));
    if (is_usual) [[likely]] {
        raw::Lane& self = raw::Lane::of(lane);
        raw::Interface& interface = self.interface;
        const raw::Envelope envelope{header, id, params != nullptr && params->flags != 0};
        if (length <= interface.limits.most_short && !interface.context.gpus.may_be_in_use() &&
            interface.access.try_enter()) [[likely]] {
            if (raw::is_prepared(self, envelope) && !interface.tracer.is_on()) [[likely]] {
                const Status status = raw::put_short(self, envelope, payload, length, self.sent.sent_short);
                self.interface.access.gate.leave();
                return status;
            }
            interface.access.gate.leave();
        }
    }
    return send_any_short(lane, id, header, payload, length, params);
}

weft_status_t weft_lane_send_vector(weft_lane_t* lane, unsigned id, uint64_t header, const weft_iov_t* vector,
                                    size_t count, const weft_send_params_t* params) {
    return inside(lane, [&](raw::Lane& self) {
        const raw::Envelope envelope = read_envelope(id, header, flags_of(params));
        std::size_t length = 0;
        for (const weft_iov_t& entry : read_entries(vector, count)) {
            require(entry.length <= self.interface.limits.most_short - length, too_long_for_short);
            length += read_span(self, entry.base, entry.length).size();
        }
        return raw::send_vector(self, envelope, {vector, count}, length);
    });
}

weft_status_t weft_lane_send_buffered(weft_lane_t* lane, unsigned id, uint64_t header, weft_pack_t pack,
                                      const void* state, size_t length, const weft_send_params_t* params) {
    return guarded([&] {
        raw::Lane* self = &lane_of(lane);
        const raw::Envelope envelope = read_envelope(id, header, flags_of(params));
        require(length <= self->interface.limits.most_buffered,
                "the payload is longer than max_buffered from weft_interface_query; send it in parts");
        if (pack == nullptr) read_span(*self, state, length);
        return self->interface.access.enter([=] {
            return pack == nullptr
                       ? raw::send_copied(*self, envelope, state, length)
                       : raw::send_packed(*self, envelope, pack, const_cast<void*>(state), length);
        });
    });
}

weft_status_t weft_lane_send_zero_copy(weft_lane_t* lane, unsigned id, uint64_t header, const void* prefix,
                                       size_t prefix_length, const void* payload, size_t length,
                                       const weft_send_params_t* params) {
    return inside(lane, [&](raw::Lane& self) {
        const weft_send_params_t given = read(params);
        const raw::Envelope envelope = read_envelope(id, header, given.flags);
        require(
            prefix_length <= raw::Limits::most_prefix,
            "the prefix is longer than max_prefix from weft_interface_query; move some of it to the payload");
        require(
            length <= self.interface.limits.most_buffered - prefix_length,
            "prefix and payload are longer than max_zero_copy from weft_interface_query; send them in parts");
        return raw::send_lent(self, envelope, read_span(self, prefix, prefix_length),
                              read_span(self, payload, length), {given.callback, given.user_data});
    });
}

weft_status_t weft_lane_flush(weft_lane_t* lane, const weft_send_params_t* params) {
    protocol::rma::flush_mapped();
    return inside(lane,
                  [&](raw::Lane& self) { return self.interface.links.flush(self.link, read_flush(params)); });
}

weft_status_t weft_lane_fence(weft_lane_t* lane) {
    protocol::rma::fence_mapped();
    return inside(lane, [](raw::Lane& self) {
        if (self.link->has_failed()) return self.link->report_end();
        self.link->fence();
        return WEFT_OK;
    });
}

weft_status_t weft_lane_enqueue(weft_lane_t* lane, weft_pending_t pending, void* user_data, uint64_t flags) {
    return inside(lane, [&](raw::Lane& self) {
        require(pending != nullptr, "weft_lane_enqueue needs a callback");
        require_flags(flags, WEFT_PENDING_ASYNC);
        if (flags != 0) require_helper(self.interface);
        return self.interface.turns.enqueue(self, {pending, user_data, flags != 0});
    });
}
