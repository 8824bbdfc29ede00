// Finding a context's devices.
#include "protocol/context.h"

#include "wireup/address.h"

namespace weft::protocol {

Context::Context(Settings chosen, transport::Table known)
    : settings(std::move(chosen)), transports(known), host(wireup::this_host()), log(settings) {
    for (const transport::Transport* transport : transport::allowed(known, settings.transports)) {
        for (transport::Device& device : transport->find_devices()) devices.push_back(std::move(device));
    }
}

}  // namespace weft::protocol
