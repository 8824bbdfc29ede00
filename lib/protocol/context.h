// What a program's workers share. Nothing in it is written on the hot path.
#pragma once

#include "memory/regions.h"
#include "wireup/station.h"

namespace weft::protocol {

struct Context {
    Context(Settings chosen, transport::Table known, std::size_t endpoints = 0,
            std::unique_ptr<memory::Driver> gpu_driver = nullptr)
        : settings(std::move(chosen)),
          expected_endpoints(endpoints),
          log(settings),
          pins(settings.pin_cache_size, log),
          inventory(known, {settings, topology, log, pins}),
          gpus(settings, log, std::move(gpu_driver)),
          regions(host, topology, inventory.has_any(transport::can::map_memory),
                  {pins, log, inventory.adapters()}, gpus) {}

    const Settings settings;
    const std::size_t expected_endpoints;
    const std::uint64_t host = wireup::this_host();
    Log log;
    Topology topology;
    Helper helper;
    memory::PinCache pins;
    const wireup::Inventory inventory;
    memory::Gpus gpus;
    memory::Regions regions;
};

}  // namespace weft::protocol
