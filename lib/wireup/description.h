// A selection in words, for WEFT_PROTO_INFO and weft_endpoint_describe.
#pragma once

#include "wireup/selection.h"
#include "wireup/sizes.h"

namespace weft::wireup {

// Indented lines that each end with a newline: the lanes with their roles and costs, the roles that are
// emulated, and the protocol for each range of sizes with its estimated time. It does not name the peer.
std::string describe(const Machine& machine, const Selection& selection, const Needs& needs,
                     const Settings& settings);

// The same for the protocols of GPU memory.
std::string describe_gpu(const Selection& selection, const Settings& settings);

}  // namespace weft::wireup
