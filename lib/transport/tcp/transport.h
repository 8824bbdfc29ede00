// The transport over TCP sockets.
#pragma once

#include "transport/interface.h"

namespace weft::transport::tcp {

extern const Transport transport;

}  // namespace weft::transport::tcp
