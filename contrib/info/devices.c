/* -d: the host, and each device with its capabilities. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "info.h"

static const struct {
    uint64_t flag;
    const char* name;
} capabilities[] = {{WEFT_DEVICE_MESSAGES, "messages"},
                    {WEFT_DEVICE_DIRECT_COPY, "direct copy"},
                    {WEFT_DEVICE_SHARED_COPY, "shared copy"},
                    {WEFT_DEVICE_ZERO_COPY, "zero-copy"},
                    {WEFT_DEVICE_RDMA, "rdma"}};

enum { CAPABILITIES = sizeof capabilities / sizeof *capabilities };

bool next_device(const Info* info, size_t* index, weft_device_info_t* device) {
    *device = (weft_device_info_t){.size = sizeof *device};
    for (; weft_context_query_device(info->context, *index, device) == WEFT_OK; ++*index) {
        if (info->transport == NULL || strcasecmp(info->transport, device->transport) == 0) return true;
    }
    return false;
}

static void print_host(const weft_host_info_t* host) {
    printf("host\n  CPU            %s\n  packages       %u\n  cores          %u\n  NUMA nodes     %u\n",
           host->cpu_model, host->packages, host->cores, host->numa_nodes);
    if (host->home_node >= 0) printf("  bound to node  %d\n", host->home_node);
}

static void print_device(const weft_device_info_t* device) {
    const char* separator = "";
    printf("\n%s/%s\n  capabilities   ", device->transport, device->name);
    for (size_t i = 0; i < CAPABILITIES; i++) {
        if ((device->capabilities & capabilities[i].flag) == 0) continue;
        printf("%s%s", separator, capabilities[i].name);
        separator = ", ";
    }
    printf("\n  memory         host%s", device->memory_types & WEFT_MEMORY_CUDA ? ", cuda" : "");
    printf("\n  short          up to %zu bytes\n", device->max_short);
    printf("  buffered       up to %zu bytes\n", device->max_buffered);
    printf("  rendezvous     from %zu bytes\n", device->rendezvous_threshold);
    printf("  estimated      latency %.0f ns, overhead %.0f ns, %.3g GB/s\n", device->latency * 1e9,
           device->overhead * 1e9, device->bandwidth / 1e9);
    if (device->numa_node >= 0) printf("  NUMA node      %d\n", device->numa_node);
    if (device->numa_distance != 0) printf("  NUMA distance  %u\n", device->numa_distance);
}

static json_t* number_if(bool is_known, json_int_t number) {
    return is_known ? json_integer(number) : json_null();
}

static json_t* size_or_null(size_t size) { return number_if(size <= INT64_MAX, (json_int_t)size); }

static json_t* describe_device(const weft_device_info_t* device) {
    json_t* names = need(json_array());
    for (size_t i = 0; i < CAPABILITIES; i++) {
        if (device->capabilities & capabilities[i].flag) json_add(names, json_string(capabilities[i].name));
    }
    json_t* memory = json_pack(device->memory_types & WEFT_MEMORY_CUDA ? "[ss]" : "[s]", "host", "cuda");
    return json_pack("{ss ss so so so so so sf sf sf so so}", "transport", device->transport, "name",
                     device->name, "capabilities", names, "memory", memory, "max_short",
                     size_or_null(device->max_short), "max_buffered", size_or_null(device->max_buffered),
                     "rendezvous_threshold", size_or_null(device->rendezvous_threshold), "latency_s",
                     device->latency, "overhead_s", device->overhead, "bytes_per_s", device->bandwidth,
                     "numa_node", number_if(device->numa_node >= 0, device->numa_node), "numa_distance",
                     number_if(device->numa_distance != 0, device->numa_distance));
}

void show_devices(const Info* info) {
    weft_host_info_t host = {.size = sizeof host};
    weft_device_info_t device;
    require(weft_context_query_host(info->context, &host));
    if (info->report == NULL) {
        print_host(&host);
        show_gpus(info);
        for (size_t i = 0; next_device(info, &i, &device); i++) print_device(&device);
        return;
    }
    json_t* devices = need(json_array());
    for (size_t i = 0; next_device(info, &i, &device); i++) json_add(devices, describe_device(&device));
    json_put(info->report, "host",
             json_pack("{ss si si si so}", "cpu", host.cpu_model, "packages", (int)host.packages, "cores",
                       (int)host.cores, "numa_nodes", (int)host.numa_nodes, "bound_to_node",
                       number_if(host.home_node >= 0, host.home_node)));
    show_gpus(info);
    json_put(info->report, "devices", devices);
}

size_t count_cores(const Info* info) {
    weft_host_info_t host = {.size = sizeof host};
    require(weft_context_query_host(info->context, &host));
    return host.cores > 0 ? host.cores : 1;
}

size_t count_devices(const Info* info, const char* transport, bool with_loopback) {
    const Info only = {.context = info->context, .transport = transport};
    weft_device_info_t device;
    size_t count = 0;
    for (size_t i = 0; next_device(&only, &i, &device); i++)
        count += with_loopback || strcmp(device.name, "lo") != 0;
    return count;
}
