// Connections by socket address through rdmacm.
#include "rdma/ports.h"
#include "support/temporary_file.h"
#include "transport/verbs/location.h"

namespace weft::test {
namespace {

class ManagerTest : public RdmaTest {
protected:
    // A RoCE port's GID is its IP address.
    void SetUp() override {
        const auto port = transport::verbs::Location::read(node.inside().station.interfaces.at(0)->address())
                              .value_or(transport::verbs::Location{});
        if (!port.is_version_4()) GTEST_SKIP() << "the port's GID is no IPv4 address";
        address = SocketAddress(std::span(port.gid).last(4), 0);
    }

    TemporaryFile log;
    Node node{far({"WEFT_LOG_LEVEL=info", "WEFT_LOG_FILE=" + log.path})};
    Node client{near()};
    SocketAddress address = loopback();
};
ON_RDMA(ManagerTest, true, "rc");

TEST_P(ManagerTest, ClientIsAcceptedAndMessagesFlowBothWays) {
    Server server(node, address);
    weft_endpoint_t* to_server = dial(client, server.address);
    weft_endpoint_t* to_client = accept(node, server.next_caller());

    EXPECT_TRUE(delivers(client, to_server, node, 100 * KiB) && delivers(node, to_client, client));
    EXPECT_PRED2(contains, text_of(log.path), "a client has called through rdmacm");
}

TEST_P(ManagerTest, RejectionReachesTheClient) {
    Server server(node, address);
    Failure failure;
    dial(client, server.address, &failure);
    weft_caller_reject(server.next_caller());
    EXPECT_EQ(failure.wait(), WEFT_ERR_REJECTED);
}

TEST_P(ManagerTest, AddressWithoutAListenerIsUnreachable) {
    const SocketAddress unused = Server(node, address).address;
    Failure failure;
    dial(client, unused, &failure);
    EXPECT_EQ(failure.wait(), WEFT_ERR_UNREACHABLE);
}

TEST_P(ManagerTest, ServerWithoutRdmaIsCalledBySocket) {
    Node plain({"WEFT_TLS=tcp"});
    Node mixed({"WEFT_TLS=rc,tcp"});
    Server server(plain, address);
    weft_endpoint_t* to_server = dial(mixed, server.address);
    accept(plain, server.next_caller());
    EXPECT_TRUE(delivers(mixed, to_server, plain));
}

}  // namespace
}  // namespace weft::test
