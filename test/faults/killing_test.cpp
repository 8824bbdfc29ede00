// Peers that are killed at each step of each protocol, on each transport.
#include "support/child.h"
#include "support/connection.h"
#include "support/descriptors.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

struct Protocol {
    const char* name;
    std::size_t size;
    std::size_t messages;
    std::uint64_t flags;
};

// Sends its messages, and then makes progress once for each word that it hears.
void play_puppet(const Line& line, const Strings& settings, const Protocol& protocol) {
    Node node(settings);
    Buffer message(protocol.size, 2);
    Buffer buffer(protocol.size);
    line.say(node.address());
    weft_endpoint_t* endpoint = node.reach(line.hear());
    wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC));
    for (std::size_t count = 0; count < protocol.messages; count++) {
        node.receive(buffer, exactly(1));
        node.send(endpoint, message, 1, 0, protocol.flags);
    }
    for (line.say("ready"); !line.hear().empty(); line.say("done")) weft_worker_progress(node.worker);
}

class Killing : public testing::TestWithParam<std::string> {
protected:
    static Strings settings() { return {"WEFT_TLS=" + GetParam(), "WEFT_RNDV_THRESH=256k"}; }

    static weft_request_t* receive_from(weft_endpoint_t* endpoint, const Data& data, std::uint64_t tag) {
        const weft_tag_filter_t filter = exactly(tag);
        weft_request_t* request = nullptr;
        EXPECT_GE(weft_tag_recv_from(endpoint, data.buffer, data.count, &filter, nullptr, nullptr, &request),
                  0);
        return request;
    }

    static Status outcome_of(weft_request_t* request) {
        if (request == nullptr) return WEFT_OK;
        progress_until([&] { return weft_request_test(request) != WEFT_IN_PROGRESS; });
        const Status status = weft_request_test(request);
        weft_request_free(request);
        return status;
    }

    static void kill_after(int steps, const Protocol& protocol) {
        Child child([&](const Line& line) { play_puppet(line, settings(), protocol); });
        Node node(settings());
        const std::ptrdiff_t descriptors = open_descriptors();
        const WatchedEndpoint endpoint(node, child.hear());
        child.say(node.address());
        ASSERT_EQ(wait(node.receive({}, exactly(0))), WEFT_OK);
        ASSERT_EQ(child.hear(), "ready");
        Buffer message(protocol.size, 1);
        std::deque<Buffer> buffers;
        std::vector<weft_request_t*> receives;
        std::vector<Operation*> sends;
        for (std::size_t count = 0; count < protocol.messages; count++) {
            receives.push_back(receive_from(endpoint, buffers.emplace_back(protocol.size), 1));
            sends.push_back(&node.send(endpoint, message, 1, 0, protocol.flags));
        }
        auto& never_received = node.send(endpoint, {}, 2, 0, WEFT_OP_SYNC);
        for (int step = 0; step < steps; step++) {
            if (step % 2 == 0) {
                weft_worker_progress(node.worker);
            } else {
                child.say("step");
                child.hear();
            }
        }
        child.kill();
        const Clock::time_point killed = Clock::now();

        EXPECT_EQ(wait(endpoint.failure), WEFT_ERR_PEER_FAILED);
        EXPECT_EQ(wait(never_received), WEFT_ERR_PEER_FAILED);
        for (const Operation* sent : sends)
            EXPECT_TRUE(wait(*sent) == WEFT_OK || sent->status == WEFT_ERR_PEER_FAILED);
        EXPECT_LT(Clock::now() - killed, 1s);
        for (std::size_t index = 0; index < receives.size(); index++) {
            const Status status = outcome_of(receives[index]);
            EXPECT_TRUE(status == WEFT_OK ? buffers[index].holds(2) : status == WEFT_ERR_PEER_FAILED)
                << status;
        }
        EXPECT_EQ(node.close(endpoint).status, WEFT_OK);
        progress_until([&] { return open_descriptors() == descriptors; });
    }
};
INSTANTIATE_TEST_SUITE_P(Transports, Killing, testing::Values("shm", "tcp"),
                         [](const auto& each) { return each.param; });

TEST_P(Killing, AtEachStepOfEachProtocolCompletesEachOperationOnceAndLeaksNothing) {
    for (const Protocol& protocol : {Protocol{"short", 8, 3, 0}, Protocol{"synchronous", 8, 3, WEFT_OP_SYNC},
                                     Protocol{"long", 200 * KiB, 3, 0}, Protocol{"rendezvous", 1 * MiB, 2, 0},
                                     Protocol{"deferred", 2 * KiB, 100, WEFT_OP_DEFER}}) {
        for (int steps = 0; steps < 8 && !HasFailure(); steps++) {
            SCOPED_TRACE(testing::Message() << protocol.name << " after " << steps << " steps");
            kill_after(steps, protocol);
        }
    }
}

TEST_P(Killing, AtEachStepOfConnectingFailsTheEndpointAndLeaksNothing) {
    for (int round = 0; round < 12; round++) {
        SCOPED_TRACE(round);
        Child child([&](const Line& line) {
            Node node(settings());
            line.say(node.address());
            weft_endpoint_t* endpoint = node.reach(line.hear());
            if (round % 2 == 1) node.send(endpoint, {}, 0);
            for (line.say("ready"); !line.hear().empty(); line.say("done")) {
                node.inside().events.set_pending();
                weft_worker_progress(node.worker);
            }
        });
        Node node(settings());
        const std::ptrdiff_t descriptors = open_descriptors();
        const WatchedEndpoint endpoint(node, child.hear());
        auto& sent = node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
        child.say(node.address());
        child.hear();
        for (int step = 0; step < round / 2; step++) {
            if (step % 2 == 0) {
                child.say("step");
                child.hear();
            } else {
                node.inside().events.set_pending();
                weft_worker_progress(node.worker);
            }
        }
        child.kill();
        const Clock::time_point killed = Clock::now();

        EXPECT_TRUE(wait(sent) == WEFT_ERR_PEER_FAILED || sent.status == WEFT_ERR_UNREACHABLE) << sent.error;
        EXPECT_EQ(wait(endpoint.failure), sent.status);
        EXPECT_LT(Clock::now() - killed, 1s);
        ASSERT_TRUE(progress_until([&] { return open_descriptors() == descriptors; }));
    }
}

TEST_P(Killing, IsReportedToAnIdleEndpointAfterTheMessagesThatArrived) {
    constexpr Protocol protocol{"short", 100, 20, 0};
    Child child([&](const Line& line) { play_puppet(line, settings(), protocol); });
    Node node(settings());
    const WatchedEndpoint endpoint(node, child.hear());
    child.say(node.address());
    ASSERT_EQ(wait(node.receive({}, exactly(0))), WEFT_OK);
    child.hear();
    child.kill();
    const Clock::time_point killed = Clock::now();
    std::deque<Buffer> buffers;
    std::vector<weft_request_t*> receives;
    for (std::size_t count = 0; count < protocol.messages; count++)
        receives.push_back(receive_from(endpoint, buffers.emplace_back(protocol.size), 1));

    EXPECT_EQ(outcome_of(receive_from(endpoint, {}, 1)), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(wait(endpoint.failure), WEFT_ERR_PEER_FAILED);
    EXPECT_LT(Clock::now() - killed, 1s);
    EXPECT_PRED2(contains, endpoint.failure.error, "the peer: its process ended");
    for (weft_request_t* request : receives) EXPECT_EQ(outcome_of(request), WEFT_OK);
    for (const Buffer& buffer : buffers) EXPECT_TRUE(buffer.holds(2));
}

TEST_P(Killing, OfAClientWhileItWritesLetsTheOthersGoOn) {
    constexpr std::size_t size = 40 * KiB;
    std::deque<Child> clients;
    for (std::uint64_t client = 0; client < 3; client++) {
        clients.emplace_back([&](const Line& line) {
            Node node(settings());
            weft_endpoint_t* endpoint = node.reach(line.hear());
            Buffer message(size, client + 1);
            for (int count = 1; wait(node.send(endpoint, message, client, 0,
                                               count % 16 == 0 ? WEFT_OP_SYNC : 0)) == WEFT_OK;)
                count++;
        });
    }
    Node server(settings());
    for (const Child& client : clients) client.say(server.address());

    for (std::uint64_t first_alive = 0; first_alive < clients.size(); clients[first_alive++].kill()) {
        for (std::uint64_t count = 0; count < 100; count++) {
            const std::uint64_t client = first_alive + count % (clients.size() - first_alive);
            Buffer buffer(size);
            ASSERT_EQ(wait(server.receive(buffer, exactly(client))), WEFT_OK);
            ASSERT_TRUE(buffer.holds(client + 1));
        }
    }
}

}  // namespace
}  // namespace weft::test
