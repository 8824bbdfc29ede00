// The transport between the workers of one host.
#pragma once

#include "transport/interface.h"

namespace weft::transport::shm {

extern const Transport transport;

}  // namespace weft::transport::shm
