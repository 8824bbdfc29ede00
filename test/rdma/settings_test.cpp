// The settings of a port, on a device.
#include "rdma/ports.h"

namespace weft::test {
namespace {

class PortSettingsTest : public RdmaTest {};
ON_RDMA(PortSettingsTest, true, "rc", "ud");

TEST_P(PortSettingsTest, EndsThatDifferInMtuAndClassOfServiceStillTalk) {
    Node one(near({"WEFT_IB_MTU=256", "WEFT_IB_SL=3", "WEFT_IB_TRAFFIC_CLASS=96"}));
    Node other(far());
    for (const auto& [sender, receiver] : {std::pair(&one, &other), std::pair(&other, &one)}) {
        weft_endpoint_t* endpoint = sender->reach(receiver->address());
        for (const std::size_t size : {std::size_t{225}, 8 * KiB, 100 * KiB})
            EXPECT_TRUE(delivers(*sender, endpoint, *receiver, size)) << size;
    }
}

TEST_P(PortSettingsTest, GidThatDoesNotExistIsNamed) {
    const Node peer(far());
    const Node node(near({"WEFT_IB_GID_INDEX=250"}));
    const std::string address = peer.address();
    weft_endpoint_t* endpoint = nullptr;
    EXPECT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), nullptr, &endpoint),
              WEFT_ERR_UNREACHABLE);
    EXPECT_PRED2(contains, weft_last_error(), "it has no GID 250; change WEFT_IB_GID_INDEX");
}

}  // namespace
}  // namespace weft::test
