// For tests of TCP between nodes of one thread.
#pragma once

#include "support/connection.h"

namespace weft::test {

inline Strings only_tcp() { return {"WEFT_TLS=tcp", "WEFT_TCP_LINGER=0"}; }

// Does not wait for the helper thread to notice what has come.
inline void take_a_step(const Node& node) {
    node.inside().events.set_pending();
    weft_worker_progress(node.worker);
}

}  // namespace weft::test
