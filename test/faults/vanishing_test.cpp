// Hosts that vanish without closing anything, and peers that only look like it.
#include <csignal>

#include "support/child.h"
#include "support/connection.h"
#include "support/hosts.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

Strings impatient() { return {"WEFT_KEEPALIVE_TIME=2s", "WEFT_RNDV_THRESH=inf"}; }

// More than the two kernels hold.
constexpr std::size_t flood_size = 16 * MiB;

class Vanishing : public HostsTest {
protected:
    struct Pair {
        Pair(Resident& near, Resident& far, const std::string& address)
            : node(near), peer(far), endpoint(*near, address) {}

        Resident& node;
        Resident& peer;
        WatchedEndpoint endpoint;
    };

    Pair& calling_pair() {
        Resident& peer = settle(far(), impatient());
        return pairs_.emplace_back(settle(near(), impatient()), peer, peer.address());
    }

    Pair& connected_pair() {
        Pair& pair = calling_pair();
        transfer(pair.node, pair.endpoint, pair.peer);
        return pair;
    }

private:
    std::deque<Pair> pairs_;
};

// One pair for each state, so that all wait out the keepalive time together.
TEST_F(Vanishing, HostIsReportedWithinTheKeepaliveTimeInEveryState) {
    lay_cable(0);
    Buffer flood(flood_size, 1);
    Pair& idle = connected_pair();
    Pair& unacknowledged = connected_pair();
    Pair& closing = connected_pair();
    Pair& window_full = connected_pair();
    Pair& calling = calling_pair();
    window_full.peer.is_busy = calling.peer.is_busy = true;
    auto& stuck = window_full.node->send(window_full.endpoint, flood, 0);
    Resident& called = settle(near(), impatient());
    Resident& caller = settle(far(), impatient());
    caller->send(caller->reach(called.address()), {}, 0);
    called->inside().events.set_pending();
    weft_worker_progress(called->worker);
    called.is_busy = true;
    progress_for(200ms);
    cut(0);
    const Clock::time_point start = Clock::now();
    called.is_busy = false;
    progress_for(50ms);
    const WatchedEndpoint admitted(*called, caller.address());
    auto& unanswered = unacknowledged.node->send(unacknowledged.endpoint, {}, 0, 0, WEFT_OP_SYNC);
    closing.node->send(closing.endpoint, {}, 0);
    auto& closed = closing.node->close(closing.endpoint);

    for (const Operation* operation : std::initializer_list<const Operation*>{
             &idle.endpoint.failure, &unacknowledged.endpoint.failure, &closing.endpoint.failure,
             &window_full.endpoint.failure, &stuck, &unanswered}) {
        EXPECT_EQ(wait(*operation), WEFT_ERR_PEER_FAILED);
        EXPECT_PRED2(contains, operation->error, "WEFT_KEEPALIVE_TIME");
    }
    wait(closed);
    EXPECT_LT(wait(admitted.failure), 0);
    EXPECT_EQ(wait(calling.endpoint.failure), WEFT_ERR_UNREACHABLE);
    EXPECT_LT(Clock::now() - start, 4s);
}

TEST_F(Vanishing, HostWakesAWorkerThatSleeps) {
    lay_cable(0);
    Pair& pair = connected_pair();
    cut(0);
    const Clock::time_point start = Clock::now();
    auto& sent = pair.node->send(pair.endpoint, {}, 0, 0, WEFT_OP_SYNC);
    while (!sent.done() && Clock::now() - start < 10s) {
        if (weft_worker_progress(pair.node->worker) == 0) weft_worker_wait(pair.node->worker, 10);
    }

    EXPECT_EQ(sent.status, WEFT_ERR_PEER_FAILED);
    EXPECT_LT(Clock::now() - start, 4s);
}

TEST_F(Vanishing, HostHoldsUpNeitherAForcedCloseNorTheWorkersEnd) {
    lay_cable(0);
    Buffer flood(flood_size, 1);
    Pair& closing = connected_pair();
    Pair& ending = connected_pair();
    cut(0);
    auto& forced = closing.node->send(closing.endpoint, flood, 0);
    auto& abandoned = ending.node->send(ending.endpoint, flood, 0);
    weft_op_params_t force{};
    force.size = sizeof force;
    force.flags = WEFT_OP_FORCE;
    const Clock::time_point start = Clock::now();

    EXPECT_EQ(weft_endpoint_close(closing.endpoint, &force, nullptr), WEFT_OK);
    ending.node->destroy_worker();
    EXPECT_EQ(wait(forced), WEFT_ERR_CANCELED);
    EXPECT_EQ(abandoned.status, WEFT_ERR_CANCELED);
    EXPECT_LT(Clock::now() - start, 1500ms);
}

TEST_F(Vanishing, StoppedPeerIsAliveBeyondTheKeepaliveTime) {
    lay_cable(0);
    far().enter();
    Child child([](const Line& line) {
        Node node({"WEFT_TLS=tcp", "WEFT_NET_DEVICES=all"});
        line.say(node.address());
        Buffer buffer(flood_size);
        node.receive({}, exactly(0));
        EXPECT_EQ(test::wait(node.receive(buffer, exactly(1))), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
        EXPECT_EQ(test::wait(node.receive({}, exactly(2))), WEFT_OK);
    });
    const std::string address = child.hear();
    Resident& node = settle(near(), impatient());
    Resident& latecomer = settle(near(), impatient());
    weft_endpoint_t* endpoint = node->reach(address);
    ASSERT_EQ(wait(node->send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
    Buffer flood(flood_size, 1);
    child.signal(SIGSTOP);
    auto& sent = node->send(endpoint, flood, 1);
    auto& first = latecomer->send(latecomer->reach(address), {}, 2);
    // The kernel's probes of a full window are then further apart than the keepalive time allows.
    progress_for(5200ms);
    EXPECT_FALSE(sent.done()) << sent.error;
    child.signal(SIGCONT);

    ASSERT_EQ(wait(sent), WEFT_OK) << sent.error;
    ASSERT_EQ(wait(first), WEFT_OK) << first.error;
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace weft::test
