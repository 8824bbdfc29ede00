// An endpoint that remembers the calls of its error callback.
#pragma once

#include "support/node.h"

namespace weft::test {

struct WatchedEndpoint {
    WatchedEndpoint(const Node& node, const std::string& address) {
        const weft_endpoint_params_t params{sizeof params, "the peer", note_failure, &failure};
        EXPECT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), &params, &endpoint),
                  WEFT_OK);
    }
    WatchedEndpoint(const WatchedEndpoint&) = delete;
    WatchedEndpoint& operator=(const WatchedEndpoint&) = delete;
    ~WatchedEndpoint() { EXPECT_LE(failure.callbacks, 1); }

    operator weft_endpoint_t*() const { return endpoint; }

    weft_endpoint_t* endpoint = nullptr;
    Operation failure;

private:
    static void note_failure(void* user_data, Status status) {
        auto& failure = *static_cast<Operation*>(user_data);
        failure.status = status;
        failure.error = weft_last_error();
        failure.callbacks++;
    }
};

}  // namespace weft::test
