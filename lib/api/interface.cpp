// The C functions of memory domains and interfaces.
#include <bit>

#include "api/transport_level.h"

using namespace weft;
using namespace weft::api;

namespace {

raw::Options read_options(const weft_interface_params_t* params) {
    const weft_interface_params_t given = read(params);
    require(given.thread_mode <= WEFT_THREAD_MULTI, "params->thread_mode must be one of WEFT_THREAD_*");
    require_flags(given.flags, WEFT_INTERFACE_NO_WAKEUP);
    const raw::Placement placement{given.headroom, std::max<std::size_t>(given.alignment, 1),
                                   given.alignment_offset};
    static_assert(raw::Placement::most_headroom == 4096 && raw::Placement::most_alignment == 4096);
    require(placement.headroom <= raw::Placement::most_headroom, "params->headroom must be at most 4096");
    require(std::has_single_bit(placement.alignment) && placement.alignment <= raw::Placement::most_alignment,
            "params->alignment must be 0 or a power of two up to 4096");
    require(placement.offset < placement.alignment,
            "params->alignment_offset must be below params->alignment");
    return {.is_shared = given.thread_mode == WEFT_THREAD_MULTI,
            .may_sleep = given.flags == 0,
            .placement = placement,
            .most_send_buffers = given.max_send_buffers != 0 ? given.max_send_buffers : SIZE_MAX,
            .most_receive_buffers = given.max_receive_buffers};
}

protocol::Wakeup& wakeup_of(weft_interface_t* interface) {
    protocol::Wakeup& wakeup = interface_of(interface).wakeup;
    require(wakeup.is_enabled(),
            "this call needs an interface that was opened without WEFT_INTERFACE_NO_WAKEUP");
    return wakeup;
}

protocol::Wakeup& wakeup_for_sleeping(weft_interface_t* interface) {
    require(!interface_of(interface).access.is_in_callback(),
            "a callback cannot arm or wait on its own interface; return from it first");
    return wakeup_of(interface);
}

}  // namespace

weft_status_t weft_context_query_domain(weft_context_t* context, size_t index, weft_domain_info_t* info) {
    return guarded([&] {
        require(context != nullptr, "weft_context_query_domain needs a context");
        const wireup::Inventory& inventory = from(context)->inventory;
        if (index >= inventory.allowed.size()) return WEFT_NONE;
        const transport::Transport* transport = inventory.allowed[index];
        weft_domain_info_t domain{0, transport->name, transport->name, 0, 0};
        for (const transport::Device& device : inventory.devices) {
            if (device.transport != transport) continue;
            domain.memory_types = WEFT_MEMORY_HOST;
            domain.devices++;
        }
        return write(info, domain);
    });
}

weft_status_t weft_interface_open(weft_context_t* context, size_t device,
                                  const weft_interface_params_t* params, weft_interface_t** interface) {
    return guarded([&] {
        clear_results(interface);
        require(context != nullptr && interface != nullptr,
                "weft_interface_open needs a context and a place for the interface");
        const auto& devices = from(context)->inventory.devices;
        require(device < devices.size(),
                "there is no device with this index; list them with weft_context_query_device");
        *interface = reinterpret_cast<weft_interface_t*>(
            new raw::Interface(*from(context), devices[device], read_options(params)));
        return WEFT_OK;
    });
}

void weft_interface_close(weft_interface_t* interface) {
    auto* self = reinterpret_cast<raw::Interface*>(interface);
    if (self != nullptr && self->access.is_in_callback())
        return self->context.log.warn_once(
            "a callback cannot close its own interface, which stays open; return from it first");
    delete self;
}

weft_status_t weft_interface_query(weft_interface_t* interface, weft_interface_info_t* info) {
    return guarded([&] {
        const raw::Interface& self = interface_of(interface);
        const transport::Profile& profile = self.device.profile;
        return write(info, {.size = 0,
                            .transport = self.device.transport->name,
                            .device = self.device.name.c_str(),
                            .capabilities = static_cast<std::uint64_t>(profile.capabilities &
                                                                       transport::can::shown_to_users),
                            .message_ids = raw::packet_ids,
                            .max_short = self.limits.most_short,
                            .max_buffered = self.limits.most_buffered,
                            .max_zero_copy = self.limits.most_buffered,
                            .max_prefix = raw::Limits::most_prefix,
                            .max_headroom = raw::Placement::most_headroom,
                            .max_alignment = raw::Placement::most_alignment,
                            .latency = profile.costs.latency.count(),
                            .overhead = profile.costs.overhead.count(),
                            .bandwidth = profile.costs.bandwidth});
    });
}

weft_status_t weft_interface_query_counters(weft_interface_t* interface, weft_counters_t* counters) {
    return inside(interface, [&](raw::Interface& self) { return write(counters, self.links.counters()); });
}

weft_status_t weft_interface_address(weft_interface_t* interface, const void** address, size_t* length) {
    return guarded([&] {
        clear_results(address, length);
        return hand_out(interface_of(interface).published_address, address, length);
    });
}

unsigned weft_interface_progress(weft_interface_t* interface) {
    return interface != nullptr ? reinterpret_cast<raw::Interface*>(interface)->progress() : 0;
}

weft_status_t weft_interface_descriptor(weft_interface_t* interface, int* descriptor) {
    return guarded([&] {
        require(descriptor != nullptr, "weft_interface_descriptor needs a place for the descriptor");
        *descriptor = wakeup_of(interface).descriptor();
        return WEFT_OK;
    });
}

weft_status_t weft_interface_arm(weft_interface_t* interface) {
    return guarded([&] { return wakeup_for_sleeping(interface).arm() ? WEFT_OK : WEFT_IN_PROGRESS; });
}

weft_status_t weft_interface_wait(weft_interface_t* interface, double timeout) {
    return guarded([&] { return wakeup_for_sleeping(interface).wait(read_timeout(timeout)); });
}

weft_status_t weft_interface_signal(weft_interface_t* interface) {
    return guarded([&] {
        wakeup_of(interface).signal();
        return WEFT_OK;
    });
}

weft_status_t weft_interface_flush(weft_interface_t* interface, const weft_send_params_t* params) {
    protocol::rma::flush_mapped();
    return inside(interface,
                  [&](raw::Interface& self) { return self.links.flush(nullptr, read_flush(params)); });
}

weft_status_t weft_interface_fence(weft_interface_t* interface) {
    protocol::rma::fence_mapped();
    return inside(interface, [](raw::Interface& self) {
        self.links.fence();
        return WEFT_OK;
    });
}

weft_status_t weft_interface_set_handler(weft_interface_t* interface, unsigned id,
                                         weft_packet_handler_t handler, const weft_handler_params_t* params) {
    return inside(interface, [&](raw::Interface& self) {
        const weft_handler_params_t given = read(params);
        require_id(id);
        require_flags(given.flags, WEFT_HANDLER_KEEP | WEFT_HANDLER_ASYNC);
        if ((given.flags & WEFT_HANDLER_ASYNC) != 0) require_helper(self);
        self.receiver.set_handler(id, handler, given);
        return WEFT_OK;
    });
}

weft_status_t weft_interface_release(weft_interface_t* interface, void* data) {
    return inside(interface, [&](raw::Interface& self) { return self.receiver.release(data); });
}

weft_status_t weft_interface_set_tracer(weft_interface_t* interface, weft_tracer_t tracer, void* user_data) {
    return inside(interface, [&](raw::Interface& self) {
        self.tracer.set(tracer, user_data);
        return WEFT_OK;
    });
}
