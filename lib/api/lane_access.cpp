// The C functions of the transport level's accesses.
#include "api/access.h"
#include "api/operation.h"
#include "api/transport_level.h"

using namespace weft;
using namespace weft::api;

namespace {

using protocol::Payload;

// `call` gets the lane, inside its gate, and the order, which it has yet to check against the key.
template <class Call>
[[gnu::always_inline]] inline Status start(weft_lane_t* lane, uint64_t address, const weft_key_t* key,
                                           const weft_send_params_t* params, Call call) {
    return inside(lane, [&](raw::Lane& self) {
        const weft_send_params_t given = read(params);
        require_flags(given.flags, WEFT_SEND_MORE);
        return call(self,
                    raw::Order{{&key_of(key), address}, given.flags != 0, {given.callback, given.user_data}});
    });
}

Payload read_lane_vector(const raw::Lane& lane, const weft_iov_t* vector, size_t count) {
    const Payload payload = read_vector(vector, count);
    if (lane.interface.context.gpus.may_be_in_use()) [[unlikely]] {
        for (const weft_iov_t& entry : std::span(vector, count)) read_span(lane, entry.base, entry.length);
    }
    return payload;
}

Status put(raw::Lane& lane, const raw::Order& order, weft_pack_t pack, const void* state, size_t length) {
    if (pack == nullptr) read_span(lane, state, length);
    order.place.key->check(memory::may_put, order.place.address, length);
    return lane.link->origin.put(lane, order, pack, state, length);
}

Status get(raw::Lane& lane, const raw::Order& order, const Payload& payload) {
    order.place.key->check(memory::may_get, order.place.address, payload.length());
    return lane.link->origin.get(lane, order, payload);
}

}  // namespace

weft_status_t weft_lane_put_short(weft_lane_t* lane, const void* payload, size_t length, uint64_t address,
                                  const weft_key_t* key, const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        require(length <= self.interface.limits.most_short,
                "the payload is longer than max_short from weft_interface_query; use weft_lane_put_buffered");
        return put(self, order, nullptr, payload, length);
    });
}

weft_status_t weft_lane_put_buffered(weft_lane_t* lane, weft_pack_t pack, const void* state, size_t length,
                                     uint64_t address, const weft_key_t* key,
                                     const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        require(
            length <= self.interface.limits.most_buffered,
            "the payload is longer than max_buffered from weft_interface_query; use weft_lane_put_zero_copy");
        return put(self, order, pack, state, length);
    });
}

weft_status_t weft_lane_put_zero_copy(weft_lane_t* lane, const weft_iov_t* vector, size_t count,
                                      uint64_t address, const weft_key_t* key,
                                      const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        const Payload payload = read_lane_vector(self, vector, count);
        order.place.key->check(memory::may_put, address, payload.length());
        return self.link->origin.put_lent(self, order, payload);
    });
}

weft_status_t weft_lane_get_short(weft_lane_t* lane, void* buffer, size_t length, uint64_t address,
                                  const weft_key_t* key, const weft_send_params_t* params) {
    return weft_lane_get_buffered(lane, nullptr, buffer, length, address, key, params);
}

weft_status_t weft_lane_get_buffered(weft_lane_t* lane, weft_unpack_t unpack, void* state, size_t length,
                                     uint64_t address, const weft_key_t* key,
                                     const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        if (unpack == nullptr) read_span(self, state, length);
        return get(self, order, unpack != nullptr ? Payload(state, length, unpack) : Payload(state, length));
    });
}

weft_status_t weft_lane_get_zero_copy(weft_lane_t* lane, const weft_iov_t* vector, size_t count,
                                      uint64_t address, const weft_key_t* key,
                                      const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        return get(self, order, read_lane_vector(self, vector, count));
    });
}

weft_status_t weft_lane_atomic(weft_lane_t* lane, const weft_atomic_t* atomic, void* result, uint64_t address,
                               const weft_key_t* key, const weft_send_params_t* params) {
    return start(lane, address, key, params, [&](raw::Lane& self, const raw::Order& order) {
        require(atomic != nullptr, "weft_lane_atomic needs an atomic");
        check_update(*atomic, 1, address, *order.place.key);
        require_host_memory(self.interface.context, result, "the result of an atomic");
        return self.link->origin.update(self, order, *atomic, result);
    });
}

weft_status_t weft_interface_wait_memory(weft_interface_t* interface, const void* address, size_t width,
                                         uint64_t value, double timeout) {
    return guarded([&] {
        raw::Interface& self = interface_of(interface);
        const protocol::rma::Word word = read_word(address, width, value);
        const std::optional<Seconds> limit = read_timeout(timeout);
        require_host_memory(self.context, address, "a word to wait on");
        if (memory::differs(address, width, value)) return WEFT_OK;
        if (self.access.is_in_callback())
            return report(WEFT_ERR_WOULD_BLOCK,
                          "a callback cannot wait for memory; wait after it has returned");
        return protocol::rma::wait_for_change(word, limit, self.wakeup, [&] {
            const unsigned count = self.progress();
            count != 0 ? self.backoff.note_work() : self.backoff.note_idle();
            return count;
        });
    });
}
