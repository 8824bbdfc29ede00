// The transport from a worker to itself.
#pragma once

#include "transport/interface.h"

namespace weft::transport::self {

extern const Transport transport;

}  // namespace weft::transport::self
