// Simulated hosts: network namespaces, joined by cables that run through a switch. None has a way out.
#pragma once

#include <list>

#include "base/descriptor.h"
#include "support/node.h"

namespace weft::test {

class Host {
public:
    // Leaves the calling thread on the new host.
    Host();

    // The thread's next sockets belong to this host.
    void enter() const;
    void run(const std::string& command) const;
    std::string path() const;

private:
    Descriptor namespace_;
};

// A node on a host, which each use enters.
class Resident {
public:
    Resident(const Host& host, const Strings& settings);

    Node& operator*();
    Node* operator->() { return &**this; }

    // It stays on the present host, so that it can be an argument in a call of another resident.
    std::string address() const { return node_->address(); }

    // Nothing if the node has no such device.
    transport::Traffic traffic(std::string_view device);

    bool is_busy = false;  // it makes no progress

private:
    const Host& host_;
    std::unique_ptr<Node> node_;
};

// Cable N is the device netN at both ends. Host H has 10.0.N.H and fd00:N::H on it.
enum class Versions { four, six, both };

class HostsTest : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    Host& near() { return hosts_[0]; }
    Host& far() { return hosts_[1]; }
    Host& between() { return hosts_[2]; }

    void lay_cable(int number, Versions versions = Versions::four);

    // Its ends are in different subnets, 10.1.0.1 and 10.2.0.2, with a router between them.
    void lay_routed_cable(int number);

    // The switch loses the packets, since a kernel that drops its own knows of it.
    void cut(int cable);
    void mend(int cable);
    void slow_down(int cable, const std::string& rate);

    // All simulated hosts share a kernel and /proc, so these nodes are confined to TCP.
    Resident& settle(const Host& host, const Strings& settings = {});

    // They hide the functions of node.h, which know nothing of hosts.
    bool progress_until(const std::function<bool()>& condition);
    void progress_for(Clock::duration time);
    Status wait(const Operation& operation);

    // A synchronous message, which must arrive intact.
    void transfer(Resident& from, weft_endpoint_t* endpoint, Resident& to, std::size_t size = 8);

private:
    void plug_in(int cable);
    void set_queues(int cable, const std::string& discipline);

    Descriptor home_;
    std::deque<Host> hosts_;
    std::list<Resident> residents_;
};

}  // namespace weft::test
