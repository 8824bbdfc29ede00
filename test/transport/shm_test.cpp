// What is particular to shared memory: handshakes, cold lanes, the pool and the way of storing.
#include <sys/socket.h>

#include <filesystem>

#include "support/connection.h"
#include "support/descriptors.h"
#include "transport/shm/interface.h"

namespace weft::test {
namespace {

namespace shm = transport::shm;

TEST(Shm, FirstSendNeedsNothingFromTheReceiverAndSurvivesItsSender) {
    Node receiver;
    Buffer message(5000, 1);
    Buffer buffer(5000);
    {
        Node sender;
        EXPECT_EQ(sender.send(sender.reach(receiver.address()), message, 0).status, WEFT_OK);
    }
    EXPECT_EQ(wait(receiver.receive(buffer, anything)), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
}

// Takes a waiting call away from its worker, and hangs up on it. Gives that worker's socket.
std::optional<int> drop_a_call() {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        const int descriptor = std::stoi(entry.path().filename());
        int domain = 0;
        socklen_t size = sizeof domain;
        if (getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX &&
            Descriptor(::accept(descriptor, nullptr, nullptr)))
            return descriptor;
    }
    return std::nullopt;
}

TEST(Shm, CallerThatWasDroppedCallsAgainAndLosesNothing) {
    Node receiver({"WEFT_TLS=shm"});
    Node sender({"WEFT_TLS=shm"});
    Buffer message(5000, 1);
    Buffer buffer(5000);
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    ASSERT_EQ(sender.send(endpoint, message, 0).status, WEFT_OK);
    ASSERT_TRUE(drop_a_call());

    EXPECT_EQ(wait(receiver.receive(buffer, anything)), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_TRUE(delivers(sender, endpoint, receiver));
}

TEST(Shm, PeerWhoseOwnCallSucceededLearnsThatTheOtherHasGivenUp) {
    Node one({"WEFT_TLS=shm"});
    Node other({"WEFT_TLS=shm"});
    weft_endpoint_t* dropped = one.reach(other.address());
    weft_endpoint_t* answered = other.reach(one.address());
    ASSERT_EQ(one.send(dropped, {}, 0).status, WEFT_OK);
    ASSERT_TRUE(drop_a_call());
    ASSERT_EQ(other.send(answered, {}, 0).status, WEFT_OK);
    auto& received = one.receive({}, anything);
    while (received.status == WEFT_IN_PROGRESS) weft_worker_progress(one.worker);
    for (; weft_endpoint_status(dropped) >= 0; drop_a_call()) weft_worker_progress(one.worker);

    EXPECT_EQ(wait(other.receive({}, anything)), WEFT_OK);
    EXPECT_EQ(wait(other.send(answered, {}, 0, 0, WEFT_OP_SYNC)), WEFT_ERR_PEER_CLOSED);
}

TEST(Shm, PeerWhoseOwnCallSucceededLearnsThatTheOtherHadNoDescriptor) {
    Node one({"WEFT_TLS=shm"});
    Node other({"WEFT_TLS=shm"});
    weft_endpoint_t* failed = one.reach(other.address());
    weft_endpoint_t* answered = other.reach(one.address());
    {
        const NoDescriptors none;
        one.send(failed, {}, 0);
    }
    other.send(answered, {}, 0);
    while (weft_endpoint_status(failed) >= 0) weft_worker_progress(one.worker);

    EXPECT_EQ(weft_endpoint_status(failed), WEFT_ERR_LIMIT);
    EXPECT_EQ(wait(other.send(answered, {}, 0, 0, WEFT_OP_SYNC)), WEFT_ERR_PEER_CLOSED);
}

TEST(Shm, PeerThatWasHeardAndThenLosesItsSocketHasFailed) {
    Node one({"WEFT_TLS=shm"});
    Node dying({"WEFT_TLS=shm"});
    weft_endpoint_t* unanswered = one.reach(dying.address());
    ASSERT_EQ(one.send(unanswered, {}, 0).status, WEFT_OK);
    ASSERT_EQ(dying.send(dying.reach(one.address()), {}, 0).status, WEFT_OK);
    auto& received = one.receive({}, anything);
    while (received.status == WEFT_IN_PROGRESS) weft_worker_progress(one.worker);
    ASSERT_EQ(shutdown(drop_a_call().value_or(-1), SHUT_RD), 0);
    while (weft_endpoint_status(unanswered) >= 0) weft_worker_progress(one.worker);

    EXPECT_EQ(weft_endpoint_status(unanswered), WEFT_ERR_PEER_FAILED);
}

TEST(Shm, AllPairsMayConnectAtOnce) {
    std::array<Node, 12> nodes;
    for (std::uint32_t from = 0; from < nodes.size(); from++) {
        for (const Node& to : nodes)
            nodes[from].send(nodes[from].reach(to.address()), {}, 0, from, WEFT_OP_SYNC);
    }
    for (Node& node : nodes) {
        for (std::uint32_t from = 0; from < nodes.size(); from++)
            EXPECT_EQ(wait(node.receive({}, exactly(0, from))), WEFT_OK);
    }
}

TEST(Shm, DoorbellWakesAColdLaneInOnePoll) {
    Node receiver;
    std::array<Node, 70> senders;
    std::vector<weft_endpoint_t*> endpoints;
    for (Node& sender : senders) {
        endpoints.push_back(sender.reach(receiver.address()));
        receiver.receive({}, anything);
        ASSERT_EQ(wait(sender.send(endpoints.back(), {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
    }
    for (int polls = 0; polls < 50'000; polls++) weft_worker_progress(receiver.worker);

    for (std::size_t i = senders.size(); i-- > 0;) {
        auto& received = receiver.receive({}, exactly(i));
        senders[i].send(endpoints[i], {}, i);
        weft_worker_progress(receiver.worker);
        EXPECT_EQ(received.status, WEFT_OK);
    }
}

TEST(Shm, SendersThatNeverPauseShareOneWildcardReceiveEvenly) {
    Node receiver;
    std::array<Node, 4> senders;
    std::vector<weft_endpoint_t*> endpoints;
    for (Node& sender : senders) {
        endpoints.push_back(sender.reach(receiver.address()));
        ASSERT_TRUE(delivers(sender, endpoints.back(), receiver));
    }
    weft_op_params_t at_once{};
    at_once.size = sizeof at_once;
    at_once.flags = WEFT_OP_IMMEDIATE;
    std::array<unsigned, senders.size()> counts{};
    constexpr unsigned even_share = 40'000;
    for (unsigned received = 0; received < even_share * senders.size(); received++) {
        weft_tag_info_t info{};
        weft_request_t* receive = nullptr;
        weft_tag_recv(receiver.worker, nullptr, 0, &anything, &info, nullptr, &receive);
        while (receive != nullptr && weft_request_test(receive) == WEFT_IN_PROGRESS) {
            for (std::uint32_t source = 0; source < senders.size(); source++) {
                while (weft_tag_send(endpoints[source], nullptr, 0, 0, source, &at_once, nullptr) ==
                       WEFT_OK) {
                }
            }
            weft_worker_progress(receiver.worker);
        }
        weft_request_free(receive);
        counts.at(info.source)++;
    }
    EXPECT_GT(std::ranges::min(counts), even_share / 2);
}

TEST(Shm, AnyByteInAFlagCountsAsSet) {
    Node sender;
    Node receiver;
    ASSERT_TRUE(delivers(sender, sender.reach(receiver.address()), receiver));
    const WatchedEndpoint back(receiver, sender.address());
    const wireup::Link& link = sender.inside().peers.all.front().wiring.links().front();
    const auto& interface = static_cast<shm::Interface&>(
        *sender.inside().station.interfaces[sender.inside().station.index_of(*link.device)]);
    interface.segment().map_channel(0)->closed = 0xf4;
    EXPECT_EQ(back.failure.wait(), WEFT_ERR_PEER_CLOSED);
}

TEST(Shm, PeerThatHoldsTheWholePoolBlocksNobodyElse) {
    Node sender({"WEFT_SHM_POOL_SIZE=64k"});
    Node receiver;
    weft_worker_t* stalled = nullptr;
    ASSERT_EQ(weft_worker_create(receiver.context, nullptr, &stalled), WEFT_OK);
    const auto address = reinterpret_cast<protocol::Worker*>(stalled)->station.address.bytes();
    weft_endpoint_t* to_stalled =
        sender.reach({reinterpret_cast<const char*>(address.data()), address.size()});
    Buffer message(16 * KiB, 1);
    while (sender.send(to_stalled, message, 0).done()) {
    }

    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    for (const std::size_t size : {8, 5000, 30'000}) EXPECT_TRUE(delivers(sender, endpoint, receiver, size));
    weft_worker_destroy(stalled);
}

TEST(Shm, BurstThatOutgrowsTheRingLeavesAtOnceAndInOrder) {
    Node sender;
    Node receiver;
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    ASSERT_TRUE(delivers(sender, endpoint, receiver, 8));
    constexpr unsigned count = 64;
    const auto size_of = [](unsigned number) { return number % 8 == 7 ? 8 : 1 * KiB - number; };
    for (unsigned number = 0; number < count; number++) {
        Buffer message(size_of(number), number + 1);
        ASSERT_EQ(sender.send(endpoint, message, 0).status, WEFT_OK);
    }
    for (unsigned number = 0; number < count; number++) {
        Buffer buffer(size_of(number));
        EXPECT_EQ(wait(receiver.receive(buffer, anything)), WEFT_OK);
        EXPECT_TRUE(buffer.holds(number + 1));
    }
}

TEST(Shm, CallerWithoutTheTokenIsRefusedAndRealPeersGoOn) {
    Node stranger;
    Node peer;
    Node receiver;
    transport::Identity forged = receiver.inside().identity;
    forged.token[1]++;
    wireup::Address address(forged);
    const wireup::Resource& shared_memory = receiver.inside().station.machine.resources[1];
    address.add(*shared_memory.device, shared_memory.address);
    weft_endpoint_t* endpoint =
        stranger.reach({reinterpret_cast<const char*>(address.bytes().data()), address.bytes().size()});

    auto& refused = stranger.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    EXPECT_EQ(wait(refused), WEFT_ERR_UNREACHABLE);
    EXPECT_TRUE(contains(refused.error, "token"));
    EXPECT_EQ(weft_tag_probe(receiver.worker, &anything, nullptr, nullptr), WEFT_NONE);
    EXPECT_TRUE(delivers(peer, peer.reach(receiver.address()), receiver, 8));
}

TEST(Shm, InvalidMessageEndsOnlyItsSender) {
    namespace wire = protocol::wire;
    for (const int id :
         {int{wire::eager_start}, int{wire::eager_more}, int{wire::announce}, int{wire::share},
          int{wire::pushed}, int{wire::answer}, int{wire::data}, int{wire::dropped}, int{wire::stripe}, 63}) {
        Node broken;
        Node peer;
        Node receiver;
        ASSERT_TRUE(delivers(broken, broken.reach(receiver.address()), receiver, 8));
        auto& towards_broken = receiver.send(receiver.reach(broken.address()), {}, 0, 0, WEFT_OP_SYNC);
        ASSERT_TRUE(broken.inside().peers.all.front().lane->send_short(id, {12345, 0}, "abc", 3));

        EXPECT_EQ(wait(towards_broken), WEFT_ERR_PROTOCOL) << id;
        EXPECT_TRUE(delivers(peer, peer.reach(receiver.address()), receiver, 100'000));
    }
}

TEST(StoreChoice, FollowsTheTimesOfItsTrials) {
    using namespace std::chrono_literals;
    const auto channel = std::make_unique<shm::Channel>();
    shm::StoreChoice writer;
    shm::StoreChoice reader;
    alignas(cache_line) std::array<std::byte, 4100> to{};
    std::array<std::byte, 4100> from{};
    const auto run = [&](Clock::duration cached, Clock::duration past_cache) {
        int trials = 0;
        for (int message = 0; message < 2000; message++) {
            from.fill(static_cast<std::byte>(message));
            shm::PoolReference reference{};
            writer.store(*channel, to.data(), from.data(), to.size(), reference);
            EXPECT_TRUE(to == from);
            if (reference.trial == shm::Trial::none) continue;
            reader.judge(*channel, reference, to.size(),
                         reference.trial == shm::Trial::cached ? cached : past_cache);
            trials++;
        }
        EXPECT_LT(trials, 40);
        return channel->store_score.load();
    };

    EXPECT_GT(run(20s, 10s), 0);
    EXPECT_LT(run(10s, 20s), 0);
}

}  // namespace
}  // namespace weft::test
