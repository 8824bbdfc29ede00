// Addresses that lead astray, and links that pause.
#include "support/hosts.h"
#include "support/strangers.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using transport::tcp::Location;

// Devices are numbered by their names, and lo comes first.
constexpr std::uint32_t net0 = 1;

enum class Astray { black_hole, nobody, silent_stranger, noisy_stranger, another_worker };

std::ostream& operator<<(std::ostream& out, Astray astray) {
    constexpr std::array names{"black_hole", "nobody", "silent_stranger", "noisy_stranger", "another_worker"};
    return out << names.at(static_cast<std::size_t>(astray));
}

class Network : public HostsTest {
protected:
    // The far host's IPv4 address on cable 0 then leads astray.
    std::string misleading(const std::string& address, Astray astray) {
        far().enter();
        std::uint16_t port = 1;
        switch (astray) {
        case Astray::black_hole:
            near().run("ip neighbour replace 10.0.0.2 lladdr 02:00:00:00:00:01 dev net0");
            return address;
        case Astray::nobody: break;
        case Astray::noisy_stranger: is_noisy_ = true; [[fallthrough]];
        case Astray::silent_stranger:
            stranger_ = listen_at({locations_in(address).at(net0).version_4.ip, 0});
            port = SocketAddress::local_end_of(stranger_.get()).port();
            break;
        case Astray::another_worker: port = locations_in(settle(far()).address()).at(net0).version_4.port;
        }
        return with_locations(address, [&](Location& location) {
            if (location.device == net0) location.version_4.port = port;
        });
    }

    Status wait_beside_stranger(const Operation& operation) {
        progress_until([&] {
            if (Descriptor caller = stranger_ ? accept_caller(stranger_.get()) : Descriptor()) {
                if (is_noisy_) send_noise(caller, 100);
                callers_.push_back(std::move(caller));
            }
            return operation.done();
        });
        return operation.status;
    }

    void expect_detour(Astray astray) {
        Resident& node = settle(near());
        Resident& peer = settle(far());
        weft_endpoint_t* endpoint = node->reach(misleading(peer.address(), astray));
        peer->receive({}, anything);
        const Clock::time_point start = Clock::now();
        auto& sent = node->send(endpoint, {}, 0, 0, WEFT_OP_SYNC);

        ASSERT_EQ(wait_beside_stranger(sent), WEFT_OK) << sent.error;
        EXPECT_LT(Clock::now() - start, 8s);
        transfer(node, endpoint, peer, 1 * MiB);
        EXPECT_EQ(callers_.empty(), !stranger_);
        for (const Descriptor& caller : callers_) {
            char byte = 0;
            EXPECT_LE(recv(caller.get(), &byte, 1, 0), 0) << "a stranger must not learn the token";
        }
    }

private:
    Descriptor stranger_;
    bool is_noisy_ = false;
    std::vector<Descriptor> callers_;
};

class Detour : public Network, public testing::WithParamInterface<Astray> {};
INSTANTIATE_TEST_SUITE_P(Addresses, Detour,
                         testing::Values(Astray::black_hole, Astray::nobody, Astray::silent_stranger,
                                         Astray::noisy_stranger, Astray::another_worker),
                         testing::PrintToStringParamName());

TEST_P(Detour, TakesTheNextAddress) {
    lay_cable(0, Versions::both);
    expect_detour(GetParam());
}

TEST_P(Detour, TakesTheNextDevice) {
    lay_cable(0);
    lay_cable(1);
    expect_detour(GetParam());
}

TEST_F(Network, PeerThatNoAddressLeadsToGetsAReasonForEachTransportAndDevice) {
    for (const int cable : {0, 1, 2}) lay_cable(cable);
    Resident& node = settle(near(), {"WEFT_KEEPALIVE_TIME=2s"});
    Resident& peer = settle(far());
    const std::uint16_t other_port = locations_in(settle(far()).address()).at(net0 + 2).version_4.port;
    near().run("ip neighbour replace 10.0.1.2 lladdr 02:00:00:00:00:01 dev net1");
    const std::string address =
        with_locations(misleading(peer.address(), Astray::noisy_stranger), [&](Location& location) {
            if (location.device == net0 + 2) location.version_4.port = other_port;
        });
    const Clock::time_point start = Clock::now();
    auto& sent = node->send(node->reach(address, "the peer"), {}, 0);

    EXPECT_EQ(wait_beside_stranger(sent), WEFT_ERR_UNREACHABLE);
    EXPECT_LT(Clock::now() - start, 8s);
    for (const char* line :
         {"cannot reach the peer\n", "shm +excluded by WEFT_TLS", "tcp/lo +loopback does not",
          "tcp/net0 +10.0.0.2:[0-9]+: another program answers there\n",
          "tcp/net1 +10.0.1.2:[0-9]+: no answer", "tcp/net2 +10.0.2.2:[0-9]+: another worker answers"})
        EXPECT_TRUE(testing::internal::RE::PartialMatch(sent.error, line)) << line << " in " << sent.error;
}

TEST_F(Network, PeerThatIsBusyAtFirstStillGetsTheBestDevice) {
    lay_cable(0);
    lay_routed_cable(1);
    Resident& node = settle(near());
    Resident& peer = settle(far());
    weft_endpoint_t* endpoint = node->reach(peer.address());
    peer.is_busy = true;
    node->send(endpoint, {}, 0);
    progress_for(1300ms);
    peer.is_busy = false;

    EXPECT_EQ(wait(peer->receive({}, anything)), WEFT_OK);
    transfer(node, endpoint, peer, 1 * MiB);
    transfer(peer, peer->reach(node.address()), node);
    EXPECT_EQ(node.traffic("net1").sent, 0);
    EXPECT_EQ(peer.traffic("net1").sent, 0);
}

TEST_F(Network, TransferOutlastsALinkThatDropsAllForThreeSeconds) {
    lay_cable(0);
    Resident& node = settle(near());
    Resident& peer = settle(far());
    Buffer message(16 * MiB, 1);
    Buffer buffer(16 * MiB);
    auto& received = peer->receive(buffer, anything);
    auto& sent = node->send(node->reach(peer.address()), message, 0);
    progress_until([&] { return peer.traffic("net0").received > 1 * MiB; });
    cut(0);
    progress_for(3s);
    EXPECT_FALSE(received.done());
    mend(0);

    EXPECT_EQ(wait(received), WEFT_OK) << received.error;
    EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
    EXPECT_TRUE(buffer.holds(1));
}

}  // namespace
}  // namespace weft::test
