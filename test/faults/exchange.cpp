// The two sides of the exchange.
#include "faults/exchange.h"

namespace weft::test {
namespace {

void swap_messages(Node& node, weft_endpoint_t* endpoint) {
    for (const std::size_t size : {std::size_t{8}, 5 * KiB, 4 * MiB, 4 * MiB}) {
        Buffer message(size, size);
        Buffer buffer(size);
        auto& sent = node.send(endpoint, message, 0, 0, WEFT_OP_SYNC);
        ASSERT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
        ASSERT_EQ(wait(sent), WEFT_OK) << sent.error;
        ASSERT_TRUE(buffer.holds(size));
    }
}

}  // namespace

void play_child(const Line& line, const std::function<void()>& in_between, Strings settings) {
    settings.emplace_back("WEFT_RNDV_COPY=both");
    Node node(settings);
    line.say(node.address());
    weft_endpoint_t* endpoint = node.reach(line.hear());
    swap_messages(node, endpoint);
    if (in_between) in_between();
    swap_messages(node, endpoint);
    line.hear();
    std::ignore = std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
}

void play_parent(Child& child, Strings settings, const char* transport) {
    const std::string address = child.hear();
    if (address == "no") GTEST_SKIP() << "this process may not create such namespaces";
    settings.emplace_back("WEFT_RNDV_COPY=both");
    Node node(settings);
    weft_endpoint_t* endpoint = node.reach(address);
    child.say(node.address());
    swap_messages(node, endpoint);
    swap_messages(node, endpoint);
    if (transport != nullptr) {
        weft_counters_t lane{};
        lane.size = sizeof lane;
        ASSERT_EQ(weft_endpoint_query_counters(endpoint, 0, &lane), WEFT_OK);
        EXPECT_STREQ(lane.transport, transport);
    }
    auto& unanswered = node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    child.say("go");
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(wait(unanswered), WEFT_ERR_PEER_FAILED);
}

}  // namespace weft::test
