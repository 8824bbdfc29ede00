// What the shared-memory transport can do, and at what cost.
#include "transport/shm/transport.h"

#include "transport/shm/interface.h"

namespace weft::transport::shm {
namespace {

using namespace std::chrono_literals;

std::vector<Device> find_devices(Search& search) {
    return {{.transport = &transport,
             .name = "memory",
             .profile = {
                 .capabilities = can::stand_alone | can::copy_directly | can::share_copy | can::map_memory,
                 .memory_types = host_and(search.settings.shares_gpu_memory),
                 .max_short = max_short,
                 .max_buffered = block_size,
                 .costs = {.latency = 150ns,
                           .overhead = 20ns,
                           .bandwidth = 10e9,
                           .direct_overhead = 1us,
                           .direct_bandwidth = 20e9}}}};
}

const char* obstacle(const Identity& local, const Identity& peer) {
    return local.host == peer.host ? nullptr : "the peer is on another host";
}

std::unique_ptr<transport::Interface> open(const Device& device, const Surroundings& surroundings) {
    return std::make_unique<Interface>(device, surroundings);
}

}  // namespace

constinit const Transport transport{"shm", "sm", 1, find_devices, obstacle, nullptr, open};

}  // namespace weft::transport::shm
