// The benchmark engine, as a runtime embeds it: here, on two threads with queues between them.
#include <gtest/gtest.h>
#include <weft/perftest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace weft::test {
namespace {

constexpr std::array<const char*, 3> settings{"WEFT_CONFIG_FILE=", "WEFT_TLS=shm", nullptr};

struct Party {
    Party* peer = nullptr;
    std::mutex mutex;
    std::deque<char> inbox;
    std::function<void(std::string&)> tamper = [](std::string&) {};
    std::vector<std::uint64_t> finals;
    weft_status_t status = WEFT_OK;
    std::array<char, 256> reason{};

    static const char* send(void* user_data, const void* data, std::size_t length) {
        Party& self = *static_cast<Party*>(user_data);
        std::string bytes(static_cast<const char*>(data), length);
        self.tamper(bytes);
        const std::lock_guard lock(self.peer->mutex);
        self.peer->inbox.insert(self.peer->inbox.end(), bytes.begin(), bytes.end());
        return nullptr;
    }

    static const char* receive(void* user_data, void* data, std::size_t length, void (*idle)(void*),
                               void* argument) {
        Party& self = *static_cast<Party*>(user_data);
        for (;; std::this_thread::yield()) {
            if (idle != nullptr) idle(argument);
            const std::lock_guard lock(self.mutex);
            if (self.inbox.size() < length) continue;
            std::copy_n(self.inbox.begin(), length, static_cast<char*>(data));
            self.inbox.erase(self.inbox.begin(), self.inbox.begin() + length);
            return nullptr;
        }
    }

    static void report(void* user_data, const weft_perftest_result_t* result) {
        if (result->is_final != 0) static_cast<Party*>(user_data)->finals.push_back(result->iterations);
    }

    void run(weft_perftest_role_t role, const weft_perftest_params_t& params) {
        const weft_perftest_job_t job{sizeof job, role, send, receive, report, this};
        status = weft_perftest_run(&job, &params, reason.data(), reason.size());
    }
};

weft_perftest_params_t params_for(const char* test) {
    weft_perftest_params_t params{};
    params.size = sizeof params;
    params.test = test;
    params.flags = WEFT_PERFTEST_VERIFY;
    params.iterations = 20;
    params.settings = settings.data();
    return params;
}

class EngineTest : public testing::Test {
protected:
    void run(const std::vector<weft_perftest_params_t>& tests) {
        client.peer = &server;
        server.peer = &client;
        const std::jthread serving([&] { server.run(WEFT_PERFTEST_SERVER, params_for(nullptr)); });
        for (const auto& params : tests) client.run(WEFT_PERFTEST_CLIENT, params);
    }

    Party client;
    Party server;
};

TEST_F(EngineTest, ServerStaysWhileTheClientHasMore) {
    std::vector<weft_perftest_params_t> tests;
    for (const char* test : {"tag_bw", "ucp_am_bw", "stream_lat", "ucp_get"}) {
        tests.push_back(params_for(test));
        tests.back().flags |= WEFT_PERFTEST_MORE | WEFT_PERFTEST_ONE_WORKER;
        tests.back().threads = 2;
    }
    tests.push_back(params_for("ucp_fadd"));
    run(tests);
    EXPECT_EQ(server.status, WEFT_OK) << server.reason.data();
    EXPECT_EQ(client.finals, (std::vector<std::uint64_t>{40, 40, 40, 40, 20}));
    EXPECT_TRUE(server.finals.empty());
}

// The server learns other lengths for the entries than the client has, so it expects other bytes.
TEST_F(EngineTest, VerificationFindsAWrongByte) {
    const std::array<std::size_t, 2> lengths{1001, 1002};
    client.tamper = [&](std::string& note) {
        const std::size_t at =
            note.find(std::string(reinterpret_cast<const char*>(lengths.data()), sizeof lengths));
        if (at != std::string::npos) std::swap_ranges(&note[at], &note[at + 8], &note[at + 8]);
    };
    auto params = params_for("tag_lat");
    params.flags |= WEFT_PERFTEST_SEND_VECTOR;
    params.lengths = lengths.data();
    params.entries = 2;
    params.stride = 2000;
    run({params});
    EXPECT_EQ(server.status, WEFT_ERR_PROTOCOL);
    EXPECT_TRUE(
        std::string(client.reason.data()).starts_with("the server says: byte 1001 of message 0 is 0x"))
        << client.reason.data();
    EXPECT_TRUE(client.finals.empty());
}

TEST_F(EngineTest, BadArgumentsAreRefusedWithAReason) {
    auto params = params_for("tag_fast");
    client.run(WEFT_PERFTEST_ALONE, params);
    EXPECT_EQ(client.status, WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_STREQ(client.reason.data(), "there is no test \"tag_fast\"");

    params = params_for("tag_lat");
    const weft_perftest_job_t mute{sizeof mute, WEFT_PERFTEST_CLIENT, nullptr, nullptr, nullptr, nullptr};
    EXPECT_EQ(weft_perftest_run(&mute, &params, nullptr, 0), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_perftest_run(nullptr, nullptr, nullptr, 0), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_perftest_query_test(0, nullptr), WEFT_ERR_INVALID_ARGUMENT);
}

TEST_F(EngineTest, StructOfANewerReleaseIsTakenWhileItsNewMembersAreZero) {
    struct {
        weft_perftest_params_t known = params_for("tag_lat");
        std::uint64_t unknown = 0;
    } params;
    params.known.size = sizeof params;
    EXPECT_EQ(weft_perftest_run(nullptr, &params.known, nullptr, 0), WEFT_OK);
    params.unknown = 1;
    EXPECT_EQ(weft_perftest_run(nullptr, &params.known, nullptr, 0), WEFT_ERR_UNSUPPORTED);
}

}  // namespace
}  // namespace weft::test
