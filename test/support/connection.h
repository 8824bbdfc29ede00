// Servers, clients and watched endpoints, all on the loopback device.
#pragma once

#include "base/socket.h"
#include "support/node.h"

namespace weft::test {

// What an endpoint's error callback has seen.
struct Failure : Operation {
    std::function<void()> then;

    weft_endpoint_params_t params(const char* name = nullptr);
    Status wait() const;
};

weft_endpoint_t* reach_watched(const Node& node, const std::string& address, Failure& failure,
                               const char* name = nullptr);

struct WatchedEndpoint {
    WatchedEndpoint(const Node& node, const std::string& address)
        : endpoint(reach_watched(node, address, failure, "the peer")) {}
    WatchedEndpoint(const WatchedEndpoint&) = delete;
    WatchedEndpoint& operator=(const WatchedEndpoint&) = delete;
    ~WatchedEndpoint() { EXPECT_LE(failure.callbacks, 1); }

    operator weft_endpoint_t*() const { return endpoint; }

    Failure failure;
    weft_endpoint_t* endpoint;
};

SocketAddress loopback(std::uint16_t port = 0, int family = AF_INET);

class Server {
public:
    explicit Server(const Node& node, const SocketAddress& where = loopback());
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    void stop() { weft_listener_destroy(std::exchange(listener_, nullptr)); }
    weft_caller_t* next_caller();

    SocketAddress address;
    std::function<void(weft_caller_t*)> on_caller;  // without it, they wait in `callers`
    std::deque<weft_caller_t*> callers;

private:
    weft_listener_t* listener_ = nullptr;
};

weft_endpoint_t* dial(const Node& node, const SocketAddress& server, Failure* failure = nullptr);
weft_endpoint_t* accept(const Node& node, weft_caller_t* caller, Failure* failure = nullptr);

// Whether a synchronous message of that size gets through.
bool delivers(Node& sender, weft_endpoint_t* endpoint, Node& receiver, std::size_t size = 8);

std::uint64_t bytes_sent(const Node& node, std::string_view transport);

// The parameter names the transport between two workers.
class TransportTest : public testing::TestWithParam<std::string> {
protected:
    static Strings settings(Strings more = {}) {
        if (GetParam() != "shm") more.push_back("WEFT_TLS=" + GetParam());
        return more;
    }

    static bool is_on_rdma() { return GetParam() == "rc" || GetParam() == "ud"; }
};

// For tests that kill a peer. On RDMA no kernel tells of that, so it takes the keepalive time.
class KillingTest : public TransportTest {
protected:
    static Strings settings(Strings more = {}) {
        if (is_on_rdma()) more.emplace_back("WEFT_KEEPALIVE_TIME=2s");
        return TransportTest::settings(std::move(more));
    }
};

#define ON_TRANSPORTS(Suite)                                                                            \
    INSTANTIATE_TEST_SUITE_P(On, Suite,                                                                 \
                             testing::ValuesIn(and_on_rdma<std::string>({"shm", "tcp"}, {"rc", "ud"})), \
                             [](const auto& each) { return each.param; })

}  // namespace weft::test
