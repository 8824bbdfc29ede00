// Two processes that make progress only when they are woken.
#include <sched.h>

#include <random>

#include "support/child.h"
#include "support/connection.h"

namespace weft::test {
namespace {

struct Surroundings {
    const char* name;
    Strings settings;
    int namespaces = 0;
    bool is_rdma = false;
};

std::ostream& operator<<(std::ostream& out, const Surroundings& each) { return out << each.name; }

// No timer ends a sleep here, so one that runs out has lost its wake-up.
Status sleep_for(const Node& node, const Operation& operation) {
    while (!operation.done()) {
        if (weft_worker_progress(node.worker) == 0 && weft_worker_wait(node.worker, 20) != WEFT_OK)
            throw std::runtime_error("a wake-up was lost");
    }
    return operation.status;
}

class SleepingTest : public testing::TestWithParam<Surroundings> {
protected:
    using Play = std::function<void(Node& node, weft_endpoint_t* endpoint, bool is_parent)>;

    // The child then dies while the parent sleeps. On RDMA it leaves, since only a timer would find a death.
    static void play(const Play& body) {
        Strings settings = GetParam().settings;
        settings.emplace_back("WEFT_KEEPALIVE_TIME=600m");
        Child child([&](const Line& line) {
            if (unshare(GetParam().namespaces) != 0) return line.say("no");
            Node node(settings);
            line.say(node.address());
            body(node, node.reach(line.hear()), false);
            sleep_for(node, node.receive({}, exactly(last_tag)));
            usleep(20'000);
            if (GetParam().is_rdma) node.destroy_worker();
            std::ignore = std::fflush(nullptr);
            _exit(HasFailure() ? 1 : 0);
        });
        const std::string address = child.hear();
        if (address == "no") GTEST_SKIP() << "this process may not create namespaces";
        Node node(settings);
        child.say(node.address());
        weft_endpoint_t* endpoint = node.reach(address);
        body(node, endpoint, true);
        node.send(endpoint, {}, last_tag);
        EXPECT_EQ(sleep_for(node, node.receive_from(endpoint, {}, anything)),
                  GetParam().is_rdma ? WEFT_ERR_PEER_CLOSED : WEFT_ERR_PEER_FAILED);
        EXPECT_TRUE(child.succeeds());
    }

private:
    static constexpr std::uint64_t last_tag = UINT64_MAX;
};

INSTANTIATE_TEST_SUITE_P(On, SleepingTest,
                         testing::ValuesIn(and_on_rdma<Surroundings>(
                             {Surroundings{"shm", {}}, Surroundings{"staged", {"WEFT_RNDV_COPY=staged"}},
                              Surroundings{"both", {"WEFT_RNDV_COPY=both"}},
                              Surroundings{"no_pool", {"WEFT_SHM_POOL_SIZE=0", "WEFT_RNDV_COPY=staged"}},
                              Surroundings{"through_proc", {"WEFT_TLS=shm"}, CLONE_NEWNET},
                              Surroundings{"tcp", {"WEFT_TLS=tcp"}}},
                             {{"rc", {"WEFT_TLS=rc"}, 0, true},
                              {"rc_ring", {"WEFT_TLS=rc", "WEFT_RC_RING=y"}, 0, true},
                              {"ud", {"WEFT_TLS=ud"}, 0, true}})),
                         testing::PrintToStringParamName());

TEST_P(SleepingTest, NoWakeUpIsLostWhateverTheTiming) {
    play([](Node& node, weft_endpoint_t* endpoint, bool is_parent) {
        std::minstd_rand random(is_parent ? 1 : 2);
        for (std::uint64_t turn = 0; turn < 3000; turn++) {
            const auto until = Clock::now() + std::chrono::nanoseconds(random() % 60'000);
            while (Clock::now() < until) {
            }
            const bool sends = (turn % 2 == 0) == is_parent;
            ASSERT_EQ(
                sleep_for(node, sends ? node.send(endpoint, {}, turn) : node.receive({}, exactly(turn))),
                WEFT_OK);
        }
    });
}

TEST_P(SleepingTest, LargeMessagesAndLongQueuesFinish) {
    play([](Node& node, weft_endpoint_t* endpoint, bool is_parent) {
        for (const auto& [size, count] : {std::pair(3 * MiB, 2), {40 * KiB, 30}, {900, 500}}) {
            Buffer message(size, size);
            Buffer buffer(size);
            std::vector<Operation*> sends(count);
            for (Operation*& send : sends) send = &node.send(endpoint, message, size);
            if (is_parent) usleep(5000);
            for (int i = 0; i < count; i++)
                ASSERT_EQ(sleep_for(node, node.receive(buffer, exactly(size))), WEFT_OK);
            for (const Operation* send : sends) ASSERT_EQ(sleep_for(node, *send), WEFT_OK);
            ASSERT_TRUE(buffer.holds(size));
        }
    });
}

}  // namespace
}  // namespace weft::test
