// Programs built for the last release, and bad arguments to the calls for servers, endpoints and wake-up.
#include <cmath>

#include "support/connection.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

// What follows the members of that release is not the program's to set.
template <class Struct>
Struct as_of_last_release(std::size_t size) {
    Struct old;
    std::memset(&old, 0xff, sizeof old);
    std::memset(&old, 0, size);
    old.size = size;
    return old;
}

TEST(LastRelease, ItsSmallerStructsStillWork) {
    auto for_context = as_of_last_release<weft_context_params_t>(16);
    const std::array<const char*, 2> settings{"WEFT_NET_DEVICES=lo", nullptr};
    for_context.settings = settings.data();
    weft_context_t* context = nullptr;
    ASSERT_EQ(weft_context_create(&for_context, &context), WEFT_OK);
    auto device = as_of_last_release<weft_device_info_t>(80);
    EXPECT_EQ(weft_context_query_device(context, 0, &device), WEFT_OK);
    EXPECT_TRUE(device.size == 80 && device.bandwidth > 0 && device.numa_distance == UINT32_MAX);
    const auto for_worker = as_of_last_release<weft_worker_params_t>(16);
    weft_worker_t* worker = nullptr;
    ASSERT_EQ(weft_worker_create(context, &for_worker, &worker), WEFT_OK);

    Node peer;
    const std::string address = peer.address();
    const auto for_endpoint = as_of_last_release<weft_endpoint_params_t>(16);
    weft_endpoint_t* endpoint = nullptr;
    ASSERT_EQ(weft_endpoint_create(worker, address.data(), address.size(), &for_endpoint, &endpoint),
              WEFT_OK);
    EXPECT_EQ(weft_tag_send(endpoint, nullptr, 0, 0, 0, nullptr, nullptr), WEFT_OK);
    EXPECT_EQ(wait(peer.receive({}, anything)), WEFT_OK);
    peer.destroy_worker();
    while (weft_endpoint_status(endpoint) >= 0) weft_worker_progress(worker);
    weft_worker_destroy(worker);
    weft_context_destroy(context);
}

class NetworkApi : public testing::Test {
protected:
    Node node;
    weft_endpoint_t* endpoint = node.reach(node.address());
};

TEST_F(NetworkApi, BadArgumentsToWorkersAndEndpointsAreErrors) {
    int descriptor = -1;
    weft_traffic_info_t traffic{};
    for (const Status status :
         {weft_worker_descriptor(nullptr, &descriptor), weft_worker_descriptor(node.worker, nullptr),
          weft_worker_arm(nullptr), weft_worker_wait(nullptr, 0), weft_worker_wait(node.worker, NAN),
          weft_worker_signal(nullptr), weft_worker_query_traffic(nullptr, 0, &traffic),
          weft_worker_query_traffic(node.worker, 0, nullptr),
          weft_worker_query_traffic(node.worker, 0, &traffic), weft_endpoint_status(nullptr),
          weft_endpoint_describe(nullptr, nullptr, 0, nullptr),
          weft_endpoint_describe(endpoint, nullptr, 1, nullptr),
          weft_tag_recv_from(nullptr, nullptr, 0, &anything, nullptr, nullptr, nullptr),
          weft_tag_recv_from(endpoint, nullptr, 0, nullptr, nullptr, nullptr, nullptr),
          weft_tag_recv_from(endpoint, nullptr, 1, &anything, nullptr, nullptr, nullptr)})
        EXPECT_EQ(status, invalid);
    EXPECT_EQ(weft_worker_query_traffic(node.worker, SIZE_MAX, &traffic), WEFT_NONE);
    EXPECT_EQ(node.send(endpoint, {}, 0, 0, WEFT_OP_FORCE).status, WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(node.close(endpoint, WEFT_OP_DEFER).status, WEFT_ERR_UNSUPPORTED);
    const weft_worker_params_t params{sizeof params, WEFT_THREAD_SINGLE, 2, 0};
    weft_worker_t* worker = nullptr;
    EXPECT_EQ(weft_worker_create(node.context, &params, &worker), WEFT_ERR_UNSUPPORTED);
    weft_worker_signal(node.worker);
    EXPECT_EQ(weft_worker_wait(node.worker, INFINITY), WEFT_OK);
}

TEST_F(NetworkApi, BadArgumentsToClientsAndServersAreErrors) {
    const SocketAddress any = loopback();
    const sockaddr local{.sa_family = AF_UNIX, .sa_data = {}};
    const weft_listener_params_t params{sizeof params, [](void*, weft_caller_t*) {}, nullptr};
    weft_listener_t* listener = nullptr;
    const sockaddr* address = nullptr;
    std::size_t length = 0;
    for (const Status status :
         {weft_listener_create(nullptr, any.get(), any.length(), &params, &listener),
          weft_listener_create(node.worker, nullptr, any.length(), &params, &listener),
          weft_listener_create(node.worker, any.get(), any.length() - 1, &params, &listener),
          weft_listener_create(node.worker, &local, sizeof local, &params, &listener),
          weft_listener_create(node.worker, any.get(), any.length(), nullptr, &listener),
          weft_listener_create(node.worker, any.get(), any.length(), &params, nullptr),
          weft_listener_address(nullptr, &address, &length), weft_caller_address(nullptr, &address, &length),
          weft_caller_accept(nullptr, node.worker, nullptr, &endpoint),
          weft_endpoint_connect(nullptr, any.get(), any.length(), nullptr, &endpoint),
          weft_endpoint_connect(node.worker, nullptr, 0, nullptr, &endpoint),
          weft_endpoint_connect(node.worker, &local, sizeof local, nullptr, &endpoint),
          weft_endpoint_connect(node.worker, any.get(), any.length(), nullptr, nullptr)})
        EXPECT_EQ(status, invalid);
    weft_listener_destroy(nullptr);
    weft_caller_reject(nullptr);
}

TEST_F(NetworkApi, FailedAcceptRejectsTheCaller) {
    Server server(node);
    Failure failure;
    dial(node, server.address, &failure);
    EXPECT_EQ(weft_caller_accept(server.next_caller(), nullptr, nullptr, &endpoint), invalid);
    EXPECT_EQ(failure.wait(), WEFT_ERR_REJECTED);
}

TEST_F(NetworkApi, DescriptionIsCutToItsPlaceAndTellsItsWholeLength) {
    std::size_t whole = 0;
    std::size_t again = 0;
    std::array<char, 6> text{'x', 'x', 'x', 'x', 'x', 'x'};
    EXPECT_EQ(weft_endpoint_describe(endpoint, nullptr, 0, &whole), WEFT_OK);
    EXPECT_EQ(weft_endpoint_describe(endpoint, text.data(), 5, &again), WEFT_OK);
    EXPECT_TRUE(whole > 5 && again == whole && text[4] == '\0' && text[5] == 'x');
}

TEST(ProtocolInfo, PeersThatAreReachedAlikeAreLoggedOnce) {
    const TemporaryFile log;
    Node node({"WEFT_PROTO_INFO=y", "WEFT_LOG_FILE=" + log.path});
    for (const char* transports : {"WEFT_TLS=all", "WEFT_TLS=tcp", "WEFT_TLS=all", "WEFT_TLS=tcp"}) {
        Node peer({transports});
        ASSERT_TRUE(delivers(node, node.reach(peer.address()), peer));
    }
    const std::string text = text_of(log.path);
    std::size_t count = 0;
    for (std::size_t at = 0; (at = text.find("lanes and protocols to", at)) != std::string::npos; at++)
        count++;
    EXPECT_EQ(count, 2) << text;
    EXPECT_TRUE(contains(text, "  shm ") && contains(text, "tcp/lo")) << text;
}

}  // namespace
}  // namespace weft::test
