// Active messages and streams on workers that several threads share.
#include <thread>

#include "support/connection.h"

namespace weft::test {
namespace {

constexpr std::uint16_t threads = 3;
constexpr std::uint32_t rounds = 150;

// Node's own operations are for one thread.
class AmThreadTest : public TransportTest {
protected:
    void progress() const {
        weft_worker_progress(client.worker);
        weft_worker_progress_or_yield(server.worker);
    }

    void drive_until(const std::function<bool()>& condition) const {
        while (!condition()) {
            ASSERT_LT(Clock::now(), deadline);
            progress();
        }
    }

    void finish(Status status, weft_request_t* request) const {
        if (status == WEFT_IN_PROGRESS)
            drive_until([&] { return (status = weft_request_test(request)) != WEFT_IN_PROGRESS; });
        EXPECT_EQ(status, WEFT_OK);
        weft_request_free(request);
    }

    static void in_each_thread(const std::function<void(std::uint16_t)>& body) {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (std::uint16_t thread = 0; thread < threads; thread++) running.emplace_back(body, thread);
    }

    static std::size_t size_of(std::uint32_t round) {
        return std::array{8, 3000, 0, 20'000, 300'000}[round % 5];
    }

    static Status on_question(void* self, const weft_am_message_t* message) {
        auto& test = *static_cast<AmThreadTest*>(self);
        EXPECT_EQ(test.handlers_running++, 0);
        const std::uint32_t round = test.questions[message->id]++;
        EXPECT_EQ(std::memcmp(message->header, &round, sizeof round), 0);
        EXPECT_TRUE(std::string_view(static_cast<const char*>(message->data), message->length) ==
                    test.data.bytes().substr(0, size_of(round)));
        EXPECT_GE(weft_am_send(message->reply, message->id, nullptr, 0, nullptr, 0, nullptr, nullptr), 0);
        std::this_thread::yield();
        test.handlers_running--;
        return WEFT_OK;
    }

    static Status on_answer(void* self, const weft_am_message_t* message) {
        static_cast<AmThreadTest*>(self)->answers[message->id]++;
        return WEFT_OK;
    }

    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(120);
    const Buffer data{300'000, 1};
    std::atomic<int> handlers_running = 0;
    std::array<std::uint32_t, threads> questions{};  // handlers run one at a time
    std::array<std::atomic<std::uint32_t>, threads> answers{};
    Node client{settings(), transport::table(), WEFT_THREAD_MULTI};
    Node server{settings(), transport::table(), WEFT_THREAD_MULTI};
};
ON_TRANSPORTS(AmThreadTest);

TEST_P(AmThreadTest, HandlersRunOneAtATimeAndInOrderWhileThreadsSendAndMakeProgress) {
    weft_endpoint_t* shared = client.reach(server.address());
    in_each_thread([&](std::uint16_t thread) {
        const weft_handler_params_t params{sizeof params, WEFT_HANDLER_REPLY | WEFT_HANDLER_WHOLE, this};
        weft_am_set_handler(server.worker, thread, on_question, &params);
        weft_am_set_handler(client.worker, thread, on_answer, &params);
        weft_endpoint_t* endpoint = thread == 0 ? client.reach_on(1, server.address()) : shared;
        for (std::uint32_t round = 0; round < rounds; round++) {
            weft_request_t* request = nullptr;
            const Status status = weft_am_send(endpoint, thread, &round, sizeof round, data.bytes().data(),
                                               size_of(round), nullptr, &request);
            finish(status, request);
        }
        drive_until([&] { return answers[thread] == rounds; });
    });
    for (const std::uint32_t count : questions) EXPECT_EQ(count, rounds);
}

TEST_P(AmThreadTest, AnotherThreadMaySendAndWaitWhileAHandlerRuns) {
    enum Step { idle, entered, sent };
    std::atomic<Step> step = idle;
    const auto linger = [](void* user_data, const weft_am_message_t* /*message*/) {
        auto& reached = *static_cast<std::atomic<Step>*>(user_data);
        reached = entered;
        while (reached != sent) std::this_thread::yield();
        return WEFT_OK;
    };
    const weft_handler_params_t params{sizeof params, 0, &step};
    weft_am_set_handler(server.worker, 0, linger, &params);
    weft_am_send(client.reach(server.address()), 0, nullptr, 0, nullptr, 0, nullptr, nullptr);
    const std::jthread handling([&] { drive_until([&] { return step == sent; }); });
    while (step != entered) std::this_thread::yield();

    weft_request_t* request = nullptr;
    weft_tag_recv(server.worker, nullptr, 0, &anything, nullptr, nullptr, &request);
    EXPECT_GE(weft_tag_send(server.reach(server.address()), nullptr, 0, 0, 0, nullptr, nullptr), 0);
    EXPECT_EQ(weft_worker_progress(server.worker), 0);
    const std::jthread releasing([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        step = sent;
    });
    EXPECT_EQ(weft_request_wait(request), WEFT_OK);
    weft_request_free(request);
}

TEST_P(AmThreadTest, EachThreadHasAStreamOfItsOwn) {
    in_each_thread([&](std::uint16_t thread) {
        weft_endpoint_t* near = client.reach_on(thread, server.address());
        weft_endpoint_t* far = server.reach_on(thread, client.address());
        const weft_op_params_t all{sizeof all, WEFT_OP_WAIT_ALL, nullptr, nullptr, nullptr, nullptr};
        for (std::uint32_t round = 0; round < rounds; round++) {
            const std::string_view bytes = data.bytes().substr(thread + round, size_of(round));
            std::string buffer(bytes.size(), 0);
            std::array<weft_request_t*, 2> requests{};
            const Status sent = weft_stream_send(near, bytes.data(), bytes.size(), nullptr, &requests[0]);
            const Status received =
                weft_stream_recv(far, buffer.data(), buffer.size(), nullptr, &all, &requests[1]);
            finish(sent, requests[0]);
            finish(received, requests[1]);
            ASSERT_TRUE(buffer == bytes);
        }
    });
}

}  // namespace
}  // namespace weft::test
