// The three thread modes. These tests are what ThreadSanitizer looks at.
#include <mutex>
#include <thread>

#include "support/node.h"

namespace weft::test {
namespace {

constexpr int rounds = 150;

// Sends to `to`, and receives as much from whoever sends with the same tag. `around` wraps each call.
template <class Around>
void exchange(weft_worker_t* worker, weft_endpoint_t* to, std::uint64_t tag, Around around) {
    for (std::uint64_t round = 1; round <= rounds; round++) {
        const std::size_t size = std::size_t{1} << (round % 19);
        Buffer message(size, tag + round);
        Buffer buffer(size);
        const Data out = message;
        const Data in = buffer;
        const weft_tag_filter_t filter = exactly(tag);
        std::atomic<int> open = 2;
        const weft_callback_t count = [](void* counter, Status status) {
            EXPECT_EQ(status, WEFT_OK);
            --*static_cast<std::atomic<int>*>(counter);
        };
        const weft_op_params_t params{sizeof params, 0, nullptr, count, &open, nullptr};
        around([&] {
            for (const Status status :
                 {weft_tag_recv(worker, in.buffer, size, &filter, nullptr, &params, nullptr),
                  weft_tag_send(to, out.buffer, size, tag, 0, &params, nullptr)}) {
                if (status != WEFT_IN_PROGRESS) count(&open, status);
            }
        });
        while (open != 0) around([&] { weft_worker_progress_or_yield(worker); });
        ASSERT_TRUE(buffer.holds(tag + round));
    }
}

const auto directly = [](auto call) { call(); };

// Shared memory has two addresses in one process, so the sanitizer cannot follow a direct copy's ordering.
const Strings staged{"WEFT_RNDV_COPY=staged"};

TEST(Threads, ManyUseOneWorkerAtOnce) {
    const Node left(staged, transport::table(), WEFT_THREAD_MULTI);
    const Node right(staged, transport::table(), WEFT_THREAD_MULTI);
    std::vector<std::jthread> threads;
    for (std::uint64_t tag = 0; tag < 3000; tag += 1000) {
        threads.emplace_back([&, tag] { exchange(left.worker, left.reach(right.address()), tag, directly); });
        threads.emplace_back(
            [&, tag] { exchange(right.worker, right.reach(left.address()), tag, directly); });
    }
}

TEST(Threads, ManyTakeTurnsOnASerializedWorker) {
    const Node node({}, transport::table(), WEFT_THREAD_SERIALIZED);
    weft_endpoint_t* endpoint = node.reach(node.address());
    std::mutex mutex;
    const auto locked = [&](auto call) {
        const std::lock_guard lock(mutex);
        call();
    };
    std::vector<std::jthread> threads;
    for (std::uint64_t tag = 0; tag < 3000; tag += 1000) {
        threads.emplace_back([&, tag] { exchange(node.worker, endpoint, tag, locked); });
    }
}

TEST(Threads, EachHasAWorkerOfOneContext) {
    const Node node(staged);
    weft_worker_t* second = nullptr;
    ASSERT_EQ(weft_worker_create(node.context, nullptr, &second), WEFT_OK);
    const void* address = nullptr;
    std::size_t length = 0;
    ASSERT_EQ(weft_worker_address(second, &address, &length), WEFT_OK);
    weft_endpoint_t* back = nullptr;
    ASSERT_EQ(weft_endpoint_create(second, node.address().data(), node.address().size(), nullptr, &back),
              WEFT_OK);
    {
        const std::jthread other([&] { exchange(second, back, 0, directly); });
        exchange(node.worker, node.reach({static_cast<const char*>(address), length}), 0, directly);
    }
    weft_worker_destroy(second);
}

TEST(Threads, CallbackMayCallIntoItsWorker) {
    Node node({}, transport::table(), WEFT_THREAD_MULTI);
    struct State {
        weft_worker_t* worker;
        weft_endpoint_t* endpoint;
        Status nested;
    } state{node.worker, node.reach(node.address()), WEFT_IN_PROGRESS};
    const weft_callback_t send_and_wait = [](void* user_data, Status /*status*/) {
        auto& inner = *static_cast<State*>(user_data);
        weft_request_t* request = nullptr;
        ASSERT_EQ(weft_tag_recv(inner.worker, nullptr, 0, &anything, nullptr, nullptr, &request),
                  WEFT_IN_PROGRESS);
        ASSERT_EQ(weft_tag_send(inner.endpoint, nullptr, 0, 2, 0, nullptr, nullptr), WEFT_OK);
        inner.nested = weft_request_wait(request);
        weft_request_free(request);
    };
    const weft_op_params_t params{sizeof params, 0, nullptr, send_and_wait, &state, nullptr};
    ASSERT_EQ(weft_tag_recv(node.worker, nullptr, 0, &anything, nullptr, &params, nullptr), WEFT_IN_PROGRESS);
    node.send(state.endpoint, {}, 1);

    progress_until([&] { return state.nested != WEFT_IN_PROGRESS; });
    EXPECT_EQ(state.nested, WEFT_OK);
}

}  // namespace
}  // namespace weft::test
