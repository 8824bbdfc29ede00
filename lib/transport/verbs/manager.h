// Connections by socket address through rdmacm. A worker's address is too long for its private data, so each
// line has a queue pair for its two notes.
#pragma once

#include "transport/connection_manager.h"

namespace weft::transport::verbs {

extern const ConnectionManager rdmacm;

}  // namespace weft::transport::verbs
