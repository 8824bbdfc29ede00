// InfiniBand and RoCE, through rdma-core. Each port is a device of both transports.
#pragma once

#include "transport/device.h"

namespace weft::transport::verbs {

extern const Transport rc;  // a reliable queue pair for each peer, and RDMA
extern const Transport ud;  // one queue pair for all peers, and weft's own reliability

}  // namespace weft::transport::verbs
