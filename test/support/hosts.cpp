// Making namespaces, and wiring them with ip and tc.
#include "support/hosts.h"

#include <fcntl.h>
#include <sched.h>

#include "base/text.h"

namespace weft::test {
namespace {

Descriptor current_namespace() {
    return {open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace"};
}

bool succeeds(const std::string& command) {
    return std::system(("PATH=$PATH:/usr/sbin:/sbin; " + command).c_str()) == 0;
}

// The kernel may take a second to report a carrier, unless it is asked about that very device.
void await_carrier(const Host& host, const std::string& device) {
    host.run("for try in $(seq 500); do case $(ip link show dev " + device +
             ") in *'state UP'*) exit 0;; esac; sleep 0.01; done; exit 1");
}

}  // namespace

Host::Host() {
    if (unshare(CLONE_NEWNET) != 0) throw system_error("create a network namespace");
    namespace_ = current_namespace();
    run("ip link set lo up");
}

void Host::enter() const {
    if (setns(namespace_.get(), CLONE_NEWNET) != 0) throw system_error("enter a network namespace");
}

void Host::run(const std::string& command) const {
    enter();
    if (!succeeds(command)) throw std::runtime_error("failed: " + command);
}

std::string Host::path() const { return format("/proc/%d/fd/%d", getpid(), namespace_.get()); }

Resident::Resident(const Host& host, const Strings& settings) : host_(host) {
    host.enter();
    node_ = std::make_unique<Node>(settings);
}

Node& Resident::operator*() {
    host_.enter();
    return *node_;
}

transport::Traffic Resident::traffic(std::string_view device) {
    weft_traffic_info_t info{};
    info.size = sizeof info;
    for (std::size_t index = 0; weft_worker_query_traffic(node_->worker, index, &info) == WEFT_OK; index++) {
        if (info.device == device) return {info.bytes_sent, info.bytes_received};
    }
    return {};
}

void HostsTest::SetUp() {
    try {
        home_ = current_namespace();
        for (int count = 0; count < 3; count++) hosts_.emplace_back();
        static const bool has_all = succeeds(
            "ip link add name x type veth peer name y && ip link add name z type bridge && "
            "tc qdisc add dev x root tbf rate 1gbit burst 1m limit 1m");
        if (!has_all) throw std::runtime_error("ip, tc, or the kernel's veth, bridge or tbf is missing");
    } catch (const std::exception& error) {
        GTEST_SKIP() << "hosts cannot be simulated here: " << error.what();
    }
}

void HostsTest::TearDown() {
    residents_.clear();
    if (home_) setns(home_.get(), CLONE_NEWNET);
}

void HostsTest::plug_in(int cable) {
    for (const int host : {1, 2}) {
        const std::string port = format("port%d_%d", cable, host);
        const std::string device = format("net%d", cable);
        between().run(format("ip link add name %s up type veth peer name %s netns %s", port.c_str(),
                             device.c_str(), hosts_[host - 1].path().c_str()));
        hosts_[host - 1].run("ip link set up dev " + device);
        await_carrier(hosts_[host - 1], device);
        await_carrier(between(), port);
    }
}

void HostsTest::lay_cable(int number, Versions versions) {
    plug_in(number);
    between().run(format("ip link add name switch%d up type bridge mcast_snooping 0", number));
    for (const int host : {1, 2}) {
        between().run(format("ip link set port%d_%d master switch%d", number, host, number));
        if (versions != Versions::six)
            hosts_[host - 1].run(format("ip address add 10.0.%d.%d/24 dev net%d", number, host, number));
        if (versions != Versions::four)
            hosts_[host - 1].run(
                format("ip address add fd00:%d::%d/64 dev net%d nodad", number, host, number));
    }
}

void HostsTest::lay_routed_cable(int number) {
    plug_in(number);
    between().run("echo 1 > /proc/sys/net/ipv4/ip_forward");
    for (const int host : {1, 2}) {
        between().run(format("ip address add 10.%d.0.254/24 dev port%d_%d", host, number, host));
        hosts_[host - 1].run(format("ip address add 10.%d.0.%d/24 dev net%d", host, host, number));
        hosts_[host - 1].run(format("ip route add default via 10.%d.0.254", host));
    }
}

void HostsTest::set_queues(int cable, const std::string& discipline) {
    for (const int host : {1, 2})
        between().run(format("tc qdisc replace dev port%d_%d root %s", cable, host, discipline.c_str()));
}

void HostsTest::cut(int cable) { set_queues(cable, "pfifo limit 0"); }
void HostsTest::mend(int cable) { set_queues(cable, "pfifo limit 1000"); }
void HostsTest::slow_down(int cable, const std::string& rate) {
    set_queues(cable, "tbf burst 128k limit 8m rate " + rate);
}

Resident& HostsTest::settle(const Host& host, const Strings& settings) {
    Strings all{"WEFT_TLS=tcp", "WEFT_NET_DEVICES=all"};
    all.insert(all.end(), settings.begin(), settings.end());
    return residents_.emplace_back(host, all);
}

bool HostsTest::progress_until(const std::function<bool()>& condition) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(20);
    while (!condition()) {
        for (Resident& resident : residents_) {
            if (!resident.is_busy && resident->worker != nullptr)
                weft_worker_progress_or_yield(resident->worker);
        }
        if (Clock::now() > deadline) {
            ADD_FAILURE() << "no progress";
            return false;
        }
    }
    return true;
}

void HostsTest::progress_for(Clock::duration time) {
    progress_until([end = Clock::now() + time] { return Clock::now() >= end; });
}

Status HostsTest::wait(const Operation& operation) {
    progress_until([&] { return operation.done(); });
    return operation.status;
}

void HostsTest::transfer(Resident& from, weft_endpoint_t* endpoint, Resident& to, std::size_t size) {
    Buffer message(size, size);
    Buffer buffer(size);
    auto& received = to->receive(buffer, anything);
    auto& sent = from->send(endpoint, message, 0, 0, WEFT_OP_SYNC);
    ASSERT_EQ(wait(sent), WEFT_OK) << sent.error;
    ASSERT_EQ(wait(received), WEFT_OK) << received.error;
    EXPECT_TRUE(buffer.holds(size));
}

}  // namespace weft::test
