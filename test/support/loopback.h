// For tests of TCP between nodes of one thread.
#pragma once

#include "support/node.h"

namespace weft::test {

inline Strings only_tcp() { return {"WEFT_TLS=tcp", "WEFT_TCP_LINGER=0"}; }

inline void expect_delivery(Node& from, weft_endpoint_t* endpoint, Node& to) {
    to.receive({}, exactly(77));
    auto& sent = from.send(endpoint, {}, 77, 0, WEFT_OP_SYNC);
    EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
}

// Does not wait for the helper thread to notice what has come.
inline void take_a_step(const Node& node) {
    node.inside().events.set_pending();
    weft_worker_progress(node.worker);
}

}  // namespace weft::test
