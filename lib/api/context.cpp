// The C functions of the library itself and of contexts.
#include <unistd.h>

#include "api/boundary.h"
#include "base/build.h"

using namespace weft;
using namespace weft::api;

const char* weft_status_string(weft_status_t status) { return name_of(status); }

const char* weft_last_error() { return last_error(); }

const char* weft_version() { return WEFT_VERSION_TEXT; }

const char* weft_build_info() { return "compiler: " __VERSION__ "\nflags: " WEFT_BUILD_FLAGS; }

weft_status_t weft_context_create(const weft_context_params_t* params, weft_context_t** context) {
    return guarded([&] {
        clear_results(context);
        require(context != nullptr, "weft_context_create needs a place for the context");
        const weft_context_params_t given = read(params);
        auto* created = new protocol::Context(load_settings(environ, given.settings), transport::table(),
                                              given.expected_endpoints);
        *context = reinterpret_cast<weft_context_t*>(created);
        return WEFT_OK;
    });
}

void weft_context_destroy(weft_context_t* context) { delete from(context); }

weft_status_t weft_context_query_setting(weft_context_t* context, size_t index, weft_setting_info_t* info) {
    return guarded([&] {
        require(context != nullptr, "weft_context_query_setting needs a context");
        if (index >= setting_table().size()) return WEFT_NONE;
        const SettingDefinition& setting = setting_table()[index];
        return write(info, {.size = 0,
                            .name = setting.name,
                            .value = from(context)->settings.texts[index].c_str(),
                            .default_value = setting.default_value,
                            .syntax = setting.syntax,
                            .help = setting.help});
    });
}

weft_status_t weft_context_query_device(weft_context_t* context, size_t index, weft_device_info_t* info) {
    return guarded([&] {
        require(context != nullptr, "weft_context_query_device needs a context");
        if (index >= from(context)->inventory.devices.size()) return WEFT_NONE;
        const transport::Device& device = from(context)->inventory.devices[index];
        const auto& allowed = from(context)->inventory.allowed;
        return write(info, {.size = 0,
                            .transport = device.transport->name,
                            .name = device.name.c_str(),
                            .capabilities = static_cast<std::uint64_t>(device.profile.capabilities &
                                                                       transport::can::shown_to_users),
                            .max_short = device.profile.max_short,
                            .max_buffered = device.profile.max_buffered,
                            .rendezvous_threshold =
                                wireup::size_limits(device.profile, from(context)->settings).fragmented_eager,
                            .latency = device.profile.costs.latency.count(),
                            .overhead = device.profile.costs.overhead.count(),
                            .bandwidth = device.profile.costs.bandwidth,
                            .numa_node = device.numa_node,
                            .numa_distance = device.numa_distance,
                            .domain = static_cast<std::size_t>(std::ranges::find(allowed, device.transport) -
                                                               allowed.begin()),
                            .memory_types = device.profile.memory_types});
    });
}

weft_status_t weft_context_query_host(weft_context_t* context, weft_host_info_t* info) {
    return guarded([&] {
        require(context != nullptr, "weft_context_query_host needs a context");
        Topology& topology = from(context)->topology;
        const Topology::Summary summary = topology.summary();
        return write(info, {0, summary.cpu_model, summary.packages, summary.cores, summary.numa_nodes,
                            topology.home_node()});
    });
}

weft_status_t weft_context_invalidate(weft_context_t* context, const void* address, size_t length) {
    return guarded([&] {
        require(context != nullptr, "weft_context_invalidate needs a context");
        const auto begin = reinterpret_cast<std::uintptr_t>(address);
        if (length != 0)
            from(context)->pins.invalidate({begin, begin + std::min(length, UINT64_MAX - begin)});
        return WEFT_OK;
    });
}

weft_status_t weft_context_query_memory(weft_context_t* context, const void* address,
                                        weft_memory_info_t* info) {
    return guarded([&] {
        require(context != nullptr, "weft_context_query_memory needs a context");
        const memory::Allocation found = from(context)->gpus.detect(address);
        const memory::Gpu* gpu = memory::Gpus::copier_of(found);
        const std::uint64_t types =
            WEFT_MEMORY_HOST |
            (from(context)->gpus.detects() ? WEFT_MEMORY_CUDA | WEFT_MEMORY_CUDA_MANAGED : 0);
        if (gpu == nullptr) return write(info, {0, WEFT_MEMORY_HOST, -1, nullptr, 0, types});
        return write(info, {0, static_cast<std::uint64_t>(found.type), gpu->ordinal,
                            reinterpret_cast<void*>(found.range.begin), found.range.size(), types});
    });
}
