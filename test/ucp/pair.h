// Two UCP workers with an endpoint each way. The tests know nothing of weft, so that they also run on UCX
// itself.
#pragma once

#include <gtest/gtest.h>
#include <ucp/api/ucp.h>

#include <chrono>
#include <functional>
#include <string>

namespace weft::test {

// The program's bytes in each request.
struct Extra {
    int mark;
    int callbacks;
};

// What a callback has been told.
struct Told {
    int calls = 0;
    ucs_status_t status = UCS_INPROGRESS;
    std::size_t length = 0;
    ucp_tag_t tag = 0;
};

template <class Struct>
Struct with_fields(std::uint64_t fields) {
    Struct made{};
    made.field_mask = fields;
    return made;
}

inline ucp_request_param_t with_mask(std::uint32_t mask) {
    ucp_request_param_t param{};
    param.op_attr_mask = mask;
    return param;
}

inline const ucp_request_param_t plain{};

inline std::string text_of(std::size_t size, char seed) {
    std::string text(size, seed);
    for (std::size_t at = 0; at < size; at += 7) text[at] = static_cast<char>(seed + at / 7);
    return text;
}

class UcpTest : public testing::Test {
protected:
    static constexpr int mark = 0x5eed;
    static constexpr std::size_t large = 3 << 20;
    static inline int live_requests = 0;

    void SetUp() override { open(UCS_THREAD_MODE_SINGLE); }
    void TearDown() override { close(); }

    void open(ucs_thread_mode_t mode) {
        auto params =
            with_fields<ucp_params_t>(UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                                      UCP_PARAM_FIELD_REQUEST_INIT | UCP_PARAM_FIELD_REQUEST_CLEANUP);
        params.features = 2 * UCP_FEATURE_AM - 1;
        params.request_size = sizeof(Extra);
        params.request_init = [](void* request) {
            *static_cast<Extra*>(request) = {mark, 0};
            live_requests++;
        };
        params.request_cleanup = [](void* /*request*/) { live_requests--; };
        ASSERT_EQ(ucp_init(&params, nullptr, &context), UCS_OK);
        auto worker = with_fields<ucp_worker_params_t>(UCP_WORKER_PARAM_FIELD_THREAD_MODE);
        worker.thread_mode = mode;
        ASSERT_EQ(ucp_worker_create(context, &worker, &near), UCS_OK);
        ASSERT_EQ(ucp_worker_create(context, &worker, &far), UCS_OK);
        there = reach(near, far);
        back = reach(far, near);
    }

    // Every request has then been freed, and so cleaned up.
    void close() {
        for (ucp_ep_h endpoint : {there, back}) EXPECT_EQ(wait(ucp_ep_close_nbx(endpoint, &plain)), UCS_OK);
        ucp_worker_destroy(near);
        ucp_worker_destroy(far);
        ucp_cleanup(context);
        EXPECT_EQ(std::exchange(live_requests, 0), 0);
    }

    static ucp_ep_h reach(ucp_worker_h from, ucp_worker_h to) {
        ucp_address_t* address = nullptr;
        std::size_t length = 0;
        EXPECT_EQ(ucp_worker_get_address(to, &address, &length), UCS_OK);
        auto params = with_fields<ucp_ep_params_t>(UCP_EP_PARAM_FIELD_REMOTE_ADDRESS);
        params.address = address;
        ucp_ep_h endpoint = nullptr;
        EXPECT_EQ(ucp_ep_create(from, &params, &endpoint), UCS_OK);
        ucp_worker_release_address(to, address);
        return endpoint;
    }

    void progress_until(const std::function<bool()>& condition) const {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
        while (!condition()) {
            ucp_worker_progress(near);
            ucp_worker_progress(far);
            ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "no progress";
        }
    }

    ucs_status_t wait(ucs_status_ptr_t result) const {
        if (!UCS_PTR_IS_PTR(result)) return UCS_PTR_RAW_STATUS(result);
        progress_until([&] { return ucp_request_check_status(result) != UCS_INPROGRESS; });
        const ucs_status_t status = ucp_request_check_status(result);
        ucp_request_free(result);
        return status;
    }

    ucp_context_h context = nullptr;
    ucp_worker_h near = nullptr;
    ucp_worker_h far = nullptr;
    ucp_ep_h there = nullptr;
    ucp_ep_h back = nullptr;
};

}  // namespace weft::test
