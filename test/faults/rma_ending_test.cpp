// Accesses whose peer, endpoint or worker ends, or has yet to begin.
#include <sys/wait.h>

#include <csignal>

#include "support/child.h"
#include "support/connection.h"
#include "support/rma.h"

namespace weft::test {
namespace {

// Accesses at each stage, towards a target that does not answer: awaiting a result, half sent, queued, and
// held by a fence, with flushes between them.
struct Backlog {
    Backlog(const Accessor& origin, Spot emulated, Spot mapped) {
        const Data large{bytes.data(), bytes.size()};
        operations = {&origin.get(data_of(fetched[0]), emulated),
                      &origin.atomic(adding(0), &fetched[1], emulated),
                      &origin.flush(),
                      &origin.put(large, emulated),
                      &origin.put_signal(data_of(word), emulated, adding(1), mapped),
                      &origin.flush()};
        origin.fence();
        operations.push_back(&origin.atomic(adding(1), nullptr, mapped));
        operations.push_back(&origin.get(data_of(fetched[2]), emulated));
        EXPECT_EQ(origin.bare_put(data_of(word), emulated), WEFT_IN_PROGRESS);
        operations.push_back(&origin.flush());
        whole = &origin.flush_worker();
        for (const Operation* each : operations) EXPECT_EQ(each->status, WEFT_IN_PROGRESS);
    }

    void expect_all(Status status) const {
        for (std::size_t each = 0; each < operations.size(); each++)
            EXPECT_EQ(wait(*operations[each]), status) << each;
        EXPECT_EQ(wait(*whole), status);
    }

    std::string bytes = std::string(beyond_any_lane, 'b');
    std::uint64_t word = 0x6262'6262'6262'6262;
    std::array<std::uint64_t, 3> fetched{};
    std::vector<const Operation*> operations;
    const Operation* whole;
};

class AccessEndingTest : public TransportTest {
protected:
    Node target{settings()};
    Node node;
    Accessor origin{node, target.address()};
    Window emulated{node, target, Backing::registered, beyond_any_lane};
    Window mapped{node, target, Backing::allocated, 8};
    std::uint64_t word = 1;

    std::unique_ptr<Backlog> pile_up(const Accessor& accessor) {
        const Stall stall(target);
        auto backlog = std::make_unique<Backlog>(accessor, emulated.at(0), mapped.at(0));
        progress_alone_a_while(node);
        return backlog;
    }
};
ON_TRANSPORTS(AccessEndingTest);

TEST_P(AccessEndingTest, GracefulCloseWaitsForAllOfThem) {
    origin.warm_up(emulated.at(0));
    const auto backlog = pile_up(origin);

    EXPECT_EQ(wait(node.close(origin.endpoint)), WEFT_OK);
    backlog->expect_all(WEFT_OK);
    EXPECT_TRUE(emulated.contents() == backlog->bytes);
    EXPECT_EQ(mapped.word(), 2);
    EXPECT_EQ(backlog->fetched[2], backlog->word);
}

TEST_P(AccessEndingTest, WorkerFlushCoversThePutsOfAClosedEndpoint) {
    origin.put(data_of(word), emulated.at(0));
    EXPECT_EQ(wait(node.close(origin.endpoint)), WEFT_OK);
    EXPECT_EQ(wait(origin.flush_worker()), WEFT_OK);
    EXPECT_EQ(emulated.word(), 1);
}

TEST_P(AccessEndingTest, ForcedCloseCancelsAllOfThem) {
    origin.warm_up(emulated.at(0));
    Stall stall(target);
    const Backlog backlog(origin, emulated.at(0), mapped.at(0));
    progress_alone_a_while(node);

    EXPECT_EQ(node.close(origin.endpoint, WEFT_OP_FORCE).status, WEFT_OK);
    stall.end();
    backlog.expect_all(WEFT_ERR_CANCELED);
    EXPECT_EQ(mapped.word(), 0);
    EXPECT_EQ(origin.flush_worker().status, WEFT_OK);
    Accessor(node, target.address()).warm_up(emulated.at(0));
}

TEST_P(AccessEndingTest, ForcedCloseOfAnEndpointWhoseAccessesOnlyWaitSparesTheOthers) {
    const Accessor second(node, target.address());
    origin.warm_up(emulated.at(0));
    Stall stall(target);
    const Backlog backlog(origin, emulated.at(0), mapped.at(0));
    const std::array waiting{&second.atomic(adding(9), nullptr, mapped.at(0)),
                             &second.get(data_of(word), emulated.at(0)), &second.flush()};
    EXPECT_EQ(node.close(second.endpoint, WEFT_OP_FORCE).status, WEFT_OK);
    stall.end();

    for (const Operation* each : waiting) EXPECT_EQ(wait(*each), WEFT_ERR_CANCELED);
    backlog.expect_all(WEFT_OK);
    EXPECT_EQ(mapped.word(), 2);
}

TEST_P(AccessEndingTest, DestroyingTheWorkerCancelsAllOfThem) {
    origin.warm_up(emulated.at(0));
    Stall stall(target);
    const Backlog backlog(origin, emulated.at(0), mapped.at(0));
    progress_alone_a_while(node);
    node.destroy_worker();
    stall.end();

    backlog.expect_all(WEFT_ERR_CANCELED);
    Node other;
    Accessor(other, target.address()).warm_up(UnpackedKey(other, emulated.packed).at(0));
    EXPECT_EQ(mapped.word(), 0);
}

TEST_P(AccessEndingTest, TargetThatIsDestroyedInTheMiddleOfAGetFailsIt) {
    std::string result(beyond_any_lane, 'x');
    const Operation& got = origin.get({result.data(), result.size()}, emulated.at(0));
    progress_until([&] { return result[0] == 0; });
    target.destroy_worker();

    EXPECT_TRUE(wait(got) == WEFT_ERR_PEER_CLOSED || got.status == WEFT_ERR_PEER_FAILED) << got.error;
    EXPECT_EQ(origin.put(data_of(word), mapped.at(0)).status, got.status);
}

TEST_P(AccessEndingTest, ClientsAccessesWaitUntilItIsAccepted) {
    Server server(target);
    const Accessor client(node, dial(node, server.address));
    weft_caller_t* caller = server.next_caller();
    const auto backlog = pile_up(client);
    progress_a_while();
    EXPECT_EQ(emulated.word() + mapped.word(), 0);

    const Accessor back(target, accept(target, caller));
    backlog->expect_all(WEFT_OK);
    EXPECT_TRUE(emulated.contents() == backlog->bytes);
    EXPECT_EQ(mapped.word(), 2);
    back.warm_up(Window(target, node, Backing::registered, 8).at(0));
}

TEST_P(AccessEndingTest, ClientsAccessesFailIfItIsRejected) {
    Server server(target);
    const Accessor client(node, dial(node, server.address));
    const auto backlog = pile_up(client);
    weft_caller_reject(server.next_caller());

    backlog->expect_all(WEFT_ERR_REJECTED);
    EXPECT_EQ(emulated.word() + mapped.word(), 0);
}

TEST_P(AccessEndingTest, ClientThatIsClosedByForceBeforeItIsAcceptedTouchesNothing) {
    Server server(target);
    const Accessor client(node, dial(node, server.address));
    weft_caller_t* caller = server.next_caller();
    const auto backlog = pile_up(client);
    EXPECT_EQ(node.close(client.endpoint, WEFT_OP_FORCE).status, WEFT_OK);
    for (const Operation* each : backlog->operations) EXPECT_EQ(wait(*each), WEFT_ERR_CANCELED);
    EXPECT_TRUE(wait(*backlog->whole) == WEFT_OK || backlog->whole->status == WEFT_ERR_CANCELED);

    weft_caller_reject(caller);
    progress_a_while();
    EXPECT_EQ(emulated.word() + mapped.word(), 0);
}

TEST_P(AccessEndingTest, ServerThatClosesItsEndFailsTheAccessesThatHaveNotBegun) {
    Server server(target);
    const Accessor client(node, dial(node, server.address));
    weft_endpoint_t* far_end = accept(target, server.next_caller());
    client.warm_up(emulated.at(0));
    client.warm_up(mapped.at(0));
    EXPECT_EQ(wait_alone(target, target.close(far_end, WEFT_OP_FORCE)), WEFT_OK);
    const auto backlog = pile_up(client);

    for (const Operation* each : backlog->operations) wait(*each);
    EXPECT_EQ(backlog->operations.back()->status, WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(client.put(data_of(word), mapped.at(0)).status, WEFT_ERR_PEER_CLOSED);
    wait(*backlog->whole);
    EXPECT_EQ(mapped.word(), 0);
}

class DeadTargetTest : public KillingTest {
protected:
    static void serve(const Line& line) {
        Node target(settings());
        const TargetRegion emulated(target, Backing::registered, beyond_any_lane);
        const TargetRegion mapped(target, Backing::allocated, 8);
        for (const std::string& text : {target.address(), emulated.packed, mapped.packed}) line.say(text);
        progress_until([] { return false; });
    }

    // Returns once the child has stopped.
    void stop_child() const {
        child.signal(SIGSTOP);
        siginfo_t info{};
        ASSERT_EQ(waitid(P_ALL, 0, &info, WSTOPPED), 0);
    }

    Child child{serve};
    Node node{is_on_rdma() ? Strings{"WEFT_KEEPALIVE_TIME=2s"} : Strings()};
    Accessor origin{node, node.reach(child.hear(), "the child")};
    UnpackedKey emulated{node, child.hear()};
    UnpackedKey mapped{node, child.hear()};
    std::uint64_t word = 1;
};
ON_TRANSPORTS(DeadTargetTest);

TEST_P(DeadTargetTest, FailsAccessesAtEachStageAndAllLaterOnes) {
    origin.warm_up(emulated.at(0));
    origin.warm_up(mapped.at(0));
    stop_child();
    const Backlog backlog(origin, emulated.at(0), mapped.at(0));
    progress_a_while();
    child.kill();

    backlog.expect_all(WEFT_ERR_PEER_FAILED);
    for (const Operation* each : backlog.operations)
        EXPECT_TRUE(contains(each->error, "the child")) << each->error;
    EXPECT_EQ(origin.put(data_of(word), emulated.at(0)).status, WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(origin.put(data_of(word), mapped.at(0)).status, WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(origin.flush().status, WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(weft_endpoint_fence(origin.endpoint), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(node.close(origin.endpoint).status, WEFT_OK);
    EXPECT_EQ(weft_worker_fence(node.worker), WEFT_OK);
    EXPECT_EQ(origin.flush_worker().status, WEFT_OK);
}

TEST_P(DeadTargetTest, FailsOneWorkerFlushForAPutThatHadCompleted) {
    origin.warm_up(emulated.at(0));
    stop_child();
    EXPECT_EQ(wait(origin.put(data_of(word), emulated.at(0))), WEFT_OK);
    child.kill();
    progress_until([&] { return weft_endpoint_status(origin.endpoint) < 0; });

    const Operation& flushed = origin.flush_worker();
    EXPECT_EQ(flushed.status, WEFT_ERR_PEER_FAILED);
    EXPECT_TRUE(contains(flushed.error, "the child")) << flushed.error;
    EXPECT_EQ(origin.flush_worker().status, WEFT_OK);
}

TEST_P(DeadTargetTest, FailsAccessesThatWouldHaveBeenItsFirst) {
    child.kill();
    const Operation& put = origin.put(data_of(word), emulated.at(0));
    const Operation& flushed = origin.flush();
    wait(put);
    EXPECT_LT(wait(flushed), WEFT_OK);
}

class DeadOriginTest : public KillingTest {};
ON_TRANSPORTS(DeadOriginTest);

TEST_P(DeadOriginTest, LeavesTheTargetServingOthers) {
    Child child([](const Line& line) {
        Node node(settings());
        const Accessor origin(node, line.hear());
        const UnpackedKey key(node, line.hear());
        std::string bytes(beyond_any_lane, 'c');
        origin.warm_up(key.at(0));
        origin.get({bytes.data(), bytes.size()}, key.at(0));
        origin.put({bytes.data(), bytes.size()}, key.at(0));
        line.say(node.address());
        pause();
    });
    Node target(settings());
    Node node(settings());
    Window window(node, target, Backing::registered, beyond_any_lane);
    child.say(target.address());
    child.say(window.packed);
    const WatchedEndpoint watched(target, child.hear());
    progress_until([&] { return window.word() != 0; });
    child.kill();

    EXPECT_EQ(watched.failure.wait(), WEFT_ERR_PEER_FAILED);
    Accessor(node, target.address()).warm_up(window.at(0));
}

}  // namespace
}  // namespace weft::test
