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
    weft_status_t answer = WEFT_OK;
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

    static weft_status_t report(void* user_data, const weft_perftest_result_t* result) {
        Party& self = *static_cast<Party*>(user_data);
        if (result->is_final != 0) self.finals.push_back(result->iterations);
        return self.answer;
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
        client.inbox = server.inbox = {};
        const std::jthread serving([&] { server.run(WEFT_PERFTEST_SERVER, params_for(nullptr)); });
        for (const auto& params : tests) client.run(WEFT_PERFTEST_CLIENT, params);
    }

    // Makes the server's plan differ from the client's.
    void replace_in_plan(const std::string& from, const std::string& to) {
        client.tamper = [=](std::string& note) {
            if (const std::size_t at = note.find(from); at != std::string::npos)
                note.replace(at, to.size(), to);
        };
    }

    void expect_both_to_say(const std::string& words) {
        for (const Party* party : {&client, &server}) {
            EXPECT_LT(party->status, 0) << words;
            EXPECT_NE(std::string(party->reason.data()).find(words), std::string::npos)
                << party->reason.data();
        }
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

std::string words(const std::vector<std::uint64_t>& numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]};
}

// The server learns other lengths for the entries than the client has, so it expects other bytes.
TEST_F(EngineTest, VerificationFindsAWrongByte) {
    const std::array<std::size_t, 2> lengths{101, 102};
    replace_in_plan(words({101, 102}), words({102, 101}));
    for (const std::string test :
         {"tag_lat", "ucp_am_bw", "stream_bw", "ucp_put_lat", "ucp_put_bw", "am_bw"}) {
        auto params = params_for(test.c_str());
        params.lengths = lengths.data();
        params.entries = 2;
        params.stride = 2000;
        params.transport = "shm";
        params.device = "memory";
        if (test == "am_bw") {
            params.layout = WEFT_PERFTEST_SHORT_VECTOR;
        } else {
            params.flags |= WEFT_PERFTEST_SEND_VECTOR;
        }
        run({params});
        EXPECT_EQ(server.status, WEFT_ERR_PROTOCOL) << test;
        expect_both_to_say(test == "am_bw" ? "byte 93 of message 1 is 0x" : "byte 101 of message 0 is 0x");
    }
    EXPECT_TRUE(client.finals.empty());
}

TEST_F(EngineTest, VerificationFindsAWrongHeader) {
    auto params = params_for("ucp_am_bw");
    params.header = 77;
    replace_in_plan(words({77}), words({78}));
    run({params});
    expect_both_to_say("message 0 has 77 bytes in place of 78");
}

// The server prepares its memory for another test.
TEST_F(EngineTest, VerificationFindsWrongMemory) {
    for (const auto& [test, other, complaint] :
         {std::array{"ucp_get", "ucp_add", "of message 0 is 0x00"},
          {"ucp_fadd", "ucp_get", "an atomic's result is "},
          {"ucp_put_bw", "ucp_add", "the target of the atomics is "}}) {
        auto params = params_for(test);
        params.outstanding = 1;
        replace_in_plan(test, std::string(other) + '\0');
        run({params});
        expect_both_to_say(complaint);
    }
}

TEST_F(EngineTest, ReportCancelsAnEndlessTest) {
    auto params = params_for("tag_bw");
    params.iterations = 0;
    params.interval = 0.001;
    client.answer = WEFT_ERR_CANCELED;
    run({params});
    EXPECT_EQ(client.status, WEFT_ERR_CANCELED);
    expect_both_to_say("the test was canceled");
}

TEST_F(EngineTest, WrongSizeOfAStructStopsBothSides) {
    auto params = params_for("tag_bw");
    for (const std::size_t size : {sizeof(void*), std::size_t{4097}}) {
        params.size = size;
        run({params});
        expect_both_to_say("sizeof");
        weft_perftest_test_t test{size, nullptr, nullptr, 0};
        EXPECT_EQ(weft_perftest_query_test(0, &test), WEFT_ERR_INVALID_ARGUMENT);
    }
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
