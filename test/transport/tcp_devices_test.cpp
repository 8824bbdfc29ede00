// TCP's devices, addresses and ports, on simulated hosts.
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "support/child.h"
#include "support/hosts.h"
#include "support/strangers.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

using TcpDevices = HostsTest;

class TcpVersions : public HostsTest, public testing::WithParamInterface<Versions> {};
INSTANTIATE_TEST_SUITE_P(Cables, TcpVersions, testing::Values(Versions::four, Versions::six, Versions::both));

TEST_P(TcpVersions, CarryMessagesBothWays) {
    lay_cable(0, GetParam());
    Resident& one = settle(near());
    Resident& other = settle(far());

    transfer(one, one->reach(other.address()), other, 1 * MiB);
    transfer(other, other->reach(one.address()), one, 1 * MiB);
    EXPECT_GE(one.traffic("net0").sent, 1 * MiB);
    EXPECT_GE(one.traffic("net0").received, 1 * MiB);
}

TEST_F(TcpDevices, PeerInAnotherSubnetIsReachedThroughTheRouter) {
    lay_routed_cable(0);
    Resident& one = settle(near());
    Resident& other = settle(far());

    transfer(one, one->reach(other.address()), other, 1 * MiB);
    transfer(other, other->reach(one.address()), one);
}

TEST_F(TcpDevices, HaveTheSpeedThatTheKernelReports) {
    lay_cable(0);
    weft_device_info_t device{};
    device.size = sizeof device;

    ASSERT_EQ(weft_context_query_device(settle(near(), {"WEFT_NET_DEVICES=net0"})->context, 0, &device),
              WEFT_OK);
    EXPECT_STREQ(device.name, "net0");
    EXPECT_DOUBLE_EQ(device.bandwidth, 10e9 / 8);
}

TEST_F(TcpDevices, ExcludedOneIsNeitherAdvertisedNorUsed) {
    lay_cable(0);
    lay_cable(1);
    Resident& one = settle(near());
    Resident& other = settle(far(), {"WEFT_NET_DEVICES=^net0,lo"});

    EXPECT_EQ(locations_in(other.address()).size(), 1);
    transfer(one, one->reach(other.address()), other, 1 * MiB);
    EXPECT_GE(other.traffic("net1").received, 1 * MiB);
    EXPECT_EQ(other.traffic("net0").received, 0);
}

TEST_F(TcpDevices, MisspeltOneIsNamedWithTheChoices) {
    lay_cable(0);
    const TemporaryFile log;
    Resident& one =
        settle(near(), {"WEFT_NET_DEVICES=nte0", "WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
    const std::string address = settle(far()).address();
    weft_endpoint_t* endpoint = nullptr;

    EXPECT_PRED2(contains, text_of(log.path), "\"nte0\"");
    EXPECT_PRED2(contains, text_of(log.path), "choose from all, lo, net0");
    EXPECT_EQ(weft_endpoint_create(one->worker, address.data(), address.size(), nullptr, &endpoint),
              WEFT_ERR_UNREACHABLE);
    EXPECT_PRED2(contains, weft_last_error(), "tcp/net0  excluded by WEFT_NET_DEVICES");
}

TEST_F(TcpDevices, ListenWithinThePortRangeUntilItIsExhausted) {
    lay_cable(0, Versions::both);
    const Strings settings{"WEFT_NET_DEVICES=net0", "WEFT_TCP_PORT_RANGE=5000-5001"};
    Resident& first = settle(far(), settings);
    Resident& second = settle(far(), settings);
    Resident& caller = settle(near(), settings);
    weft_worker_t* third = nullptr;

    EXPECT_EQ(locations_in(first.address()).at(0).version_4.port, 5000);
    EXPECT_EQ(locations_in(second.address()).at(0).version_6.port, 5001);
    EXPECT_EQ(weft_worker_create(first->context, nullptr, &third), WEFT_ERR_LIMIT);
    EXPECT_PRED2(contains, weft_last_error(), "widen WEFT_TCP_PORT_RANGE");
    transfer(caller, caller->reach(second.address()), second);
    second->destroy_worker();
    EXPECT_EQ(locations_in(settle(far(), settings).address()).at(0).version_4.port, 5001);
}

// Only children enter a new PID namespace.
void play_container(const Line& line, bool has_own_proc) {
    if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0) return line.say("no");
    if (const pid_t inner = fork(); inner != 0) {
        int status = -1;
        waitpid(inner, &status, 0);
        _exit(status == 0 ? 0 : 1);
    }
    if (has_own_proc && (mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
                         mount("proc", "/proc", "proc", 0, nullptr) != 0))
        return line.say("no");
    Node node({"WEFT_NET_DEVICES=all"});
    line.say(node.address());
    Buffer message(1 * MiB, 1);
    auto& sent = node.send(node.reach(line.hear()), message, 0);
    EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
    EXPECT_EQ(wait(node.receive({}, anything)), WEFT_OK);
}

class TcpContainers : public HostsTest, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(OwnProc, TcpContainers, testing::Bool());

TEST_P(TcpContainers, PeerInAnotherNetworkAndPidNamespaceIsReachedWithNoSetting) {
    lay_cable(0);
    far().enter();
    Child child([](const Line& line) { play_container(line, GetParam()); });
    const std::string address = child.hear();
    if (address == "no") GTEST_SKIP() << "this process may not create PID and mount namespaces";
    Resident& node = settle(near(), {"WEFT_TLS=all"});
    child.say(node.address());
    auto& sent = node->send(node->reach(address), {}, 0, 0, WEFT_OP_SYNC);
    Buffer buffer(1 * MiB);

    ASSERT_EQ(wait(node->receive(buffer, anything)), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
    EXPECT_GE(node.traffic("net0").received, 1 * MiB);
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace weft::test
