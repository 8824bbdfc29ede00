// The orderly end of all lanes of an interface.
#pragma once

#include <map>

#include "transport/tcp/lane.h"

namespace weft::transport::tcp {

// Says goodbye, half-closes, and waits until the peers' hosts have what was sent before. Closing earlier
// could lose that: the kernel answers anything that still arrives with a reset, and throws its own queue
// away. Returns false if nothing has moved for `patience`.
bool say_farewell(std::map<LaneKey, Lane>& lanes, Clock::duration patience) noexcept;

}  // namespace weft::transport::tcp
