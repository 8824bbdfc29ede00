// The transports of this build.
#pragma once

#include "base/settings.h"
#include "transport/device.h"

namespace weft::transport {

using Table = std::span<const Transport* const>;

Table table();

// Those that WEFT_TLS allows. Throws if it names an unknown transport, or allows none.
std::vector<const Transport*> allowed(Table known, const NameFilter& filter);

}  // namespace weft::transport
