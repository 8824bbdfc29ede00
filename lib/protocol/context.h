// What a program's workers share. Nothing in it is touched on the hot path.
#pragma once

#include "transport/table.h"

namespace weft::protocol {

struct Context {
    Context(Settings chosen, transport::Table known);

    const Settings settings;
    const transport::Table transports;
    const std::uint64_t host;
    Log log;
    Topology topology;
    Helper helper;
    std::vector<transport::Device> devices;  // those that the settings allow
};

}  // namespace weft::protocol
