// Which function takes which of the messages in wire.h.
#pragma once

#include "transport/interface.h"

namespace weft::protocol {

// A lane's owner must be its Peer.
void install_handlers(transport::Sink& sink, bool with_trace);

}  // namespace weft::protocol
