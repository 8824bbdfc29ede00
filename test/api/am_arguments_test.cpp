// Bad arguments for active messages, streams and counters, and the structs that grew for them.
#include "support/am.h"
#include "support/stream.h"

namespace weft::test {
namespace {

template <class Struct>
Struct sized(std::size_t size = sizeof(Struct)) {
    Struct made{};
    made.size = size;
    return made;
}

class AmArguments : public testing::Test {
protected:
    void SetUp() override { ASSERT_EQ(weft_worker_query(node.worker, &limits), WEFT_OK); }

    Node node;
    weft_endpoint_t* endpoint = node.reach(node.address());
    Recorder handler{node, 0};
    weft_worker_info_t limits = sized<weft_worker_info_t>();
    const weft_datatype_t no_callbacks{sizeof no_callbacks, WEFT_DATATYPE_GENERIC, nullptr, nullptr};
    char byte = 0;
};

TEST_F(AmArguments, HeaderMayBeAsLongAsTheWorkerSays) {
    EXPECT_GE(limits.max_am_header, 1024);
    const std::string header(limits.max_am_header + 1, 'h');
    EXPECT_EQ(node.send_am(endpoint, 0, {}, header).status, invalid);
    EXPECT_TRUE(contains(weft_last_error(), "max_am_header"));
    node.send_am(endpoint, 0, {}, header.substr(1));
    EXPECT_EQ(handler.next().header_length, limits.max_am_header);
}

TEST_F(AmArguments, AlignmentIsAPowerOfTwoUpToTheLimit) {
    EXPECT_GE(limits.max_am_alignment, 4096);
    auto params = sized<weft_worker_params_t>();
    for (const std::size_t alignment : {std::size_t{3}, std::size_t{24}, 2 * limits.max_am_alignment}) {
        params.am_alignment = alignment;
        weft_worker_t* worker = nullptr;
        EXPECT_EQ(weft_worker_create(node.context, &params, &worker), invalid);
    }
}

TEST_F(AmArguments, OfHandlersAndSends) {
    auto params = sized<weft_handler_params_t>(0);
    EXPECT_EQ(weft_am_set_handler(nullptr, 0, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_am_set_handler(node.worker, 0, nullptr, &params), invalid);
    params = {sizeof params, 0x8, nullptr};
    EXPECT_EQ(weft_am_set_handler(node.worker, 0, nullptr, &params), WEFT_ERR_UNSUPPORTED);

    // The hot path is open from here on.
    node.send_am(endpoint, 0, {});
    handler.next();
    EXPECT_EQ(weft_am_send(nullptr, 0, nullptr, 0, &byte, 1, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_am_send(endpoint, 0, nullptr, 1, &byte, 1, nullptr, nullptr), invalid);
    EXPECT_EQ(node.send_am(endpoint, 0, {nullptr, 1}).status, invalid);
    EXPECT_EQ(node.send_am(endpoint, 0, {&byte, 1, &no_callbacks}).status, invalid);
    for (const std::uint64_t flags :
         {WEFT_OP_EAGER | WEFT_OP_RENDEZVOUS, WEFT_OP_IMMEDIATE | WEFT_OP_NOT_IMMEDIATE})
        EXPECT_EQ(node.send_am(endpoint, 0, {&byte, 1}, {}, flags).status, invalid);
    for (const std::uint64_t flags : {WEFT_OP_SYNC, WEFT_OP_FORCE, WEFT_OP_WAIT_ALL})
        EXPECT_EQ(node.send_am(endpoint, 0, {&byte, 1}, {}, flags).status, WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(node.send(endpoint, {&byte, 1}, 0, 0, WEFT_OP_EAGER).status, WEFT_ERR_UNSUPPORTED);
    progress_a_while();
    EXPECT_TRUE(handler.seen.empty());
}

TEST_F(AmArguments, OfAReceiveOrReleaseLeaveTheHandle) {
    Buffer message(8, 1);
    auto& sent = node.send_am(endpoint, 0, message, {}, WEFT_OP_RENDEZVOUS);
    const Delivery kept = handler.next();
    EXPECT_EQ(weft_am_recv(nullptr, kept.handle, &byte, 1, nullptr, nullptr), invalid);
    EXPECT_EQ(node.receive_am(kept.handle, {nullptr, 1}).status, invalid);
    EXPECT_EQ(node.receive_am(kept.handle, {&byte, 1, &no_callbacks}).status, invalid);
    EXPECT_EQ(node.receive_am(kept.handle, {&byte, 1}, WEFT_OP_DEFER).status, WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(weft_am_release(nullptr, kept.handle, WEFT_OK), invalid);
    EXPECT_EQ(weft_am_release(node.worker, kept.handle, WEFT_NONE), invalid);
    for (const weft_handle_t made_up : {weft_handle_t{0}, kept.handle + 1, ~kept.handle, UINT64_MAX}) {
        EXPECT_EQ(node.receive_am(made_up, {}).status, invalid);
        EXPECT_EQ(weft_am_release(node.worker, made_up, WEFT_OK), invalid);
        EXPECT_EQ(weft_stream_release(node.worker, made_up), invalid);
    }
    EXPECT_TRUE(brings(node, kept, 1, 8) && wait(sent) == WEFT_OK);
}

TEST_F(AmArguments, OfStreamsMoveNoByte) {
    node.write(endpoint, text("a"));
    await_bytes(node, 1);
    EXPECT_EQ(node.write(nullptr, text("b")).status, invalid);
    EXPECT_EQ(node.write(endpoint, {nullptr, 1}).status, invalid);
    EXPECT_EQ(node.write(endpoint, text("b"), WEFT_OP_WAIT_ALL).status, WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(node.read(nullptr, {&byte, 1}).status, invalid);
    EXPECT_EQ(node.read(endpoint, {nullptr, 1}).status, invalid);
    EXPECT_EQ(node.read(endpoint, {&byte, 1, &no_callbacks}).status, invalid);
    EXPECT_EQ(node.read(endpoint, {&byte, 1}, WEFT_OP_DEFER).status, WEFT_ERR_UNSUPPORTED);
    const void* data = nullptr;
    std::size_t count = 0;
    weft_handle_t handle = 0;
    EXPECT_EQ(weft_stream_recv_in_place(nullptr, &data, &count, &handle), invalid);
    EXPECT_EQ(weft_stream_recv_in_place(endpoint, nullptr, &count, &handle), invalid);
    EXPECT_EQ(weft_stream_recv_in_place(endpoint, &data, nullptr, &handle), invalid);
    EXPECT_EQ(weft_stream_recv_in_place(endpoint, &data, &count, nullptr), invalid);
    EXPECT_EQ(weft_stream_release(nullptr, 1), invalid);
    weft_endpoint_t* ready = nullptr;
    EXPECT_EQ(weft_stream_poll(nullptr, &ready, 1, &count), invalid);
    EXPECT_EQ(weft_stream_poll(node.worker, nullptr, 1, &count), invalid);
    EXPECT_EQ(weft_stream_poll(node.worker, &ready, 0, &count), invalid);
    EXPECT_EQ(weft_stream_poll(node.worker, &ready, 1, nullptr), invalid);

    node.write(endpoint, text("c"));
    EXPECT_EQ(read_exactly(node, endpoint, 2), "ac");
}

TEST_F(AmArguments, OfQueries) {
    node.send_am(endpoint, 0, {});
    auto counters = sized<weft_counters_t>();
    auto unsized = sized<weft_counters_t>(0);
    EXPECT_EQ(weft_worker_query_counters(nullptr, &counters), invalid);
    EXPECT_EQ(weft_endpoint_query_counters(nullptr, 0, &counters), invalid);
    for (weft_counters_t* bad : {&unsized, static_cast<weft_counters_t*>(nullptr)}) {
        EXPECT_EQ(weft_worker_query_counters(node.worker, bad), invalid);
        EXPECT_EQ(weft_endpoint_query_counters(endpoint, 0, bad), invalid);
    }
    EXPECT_EQ(weft_worker_query(nullptr, &limits), invalid);
    EXPECT_EQ(weft_worker_query(node.worker, nullptr), invalid);
    limits.size = 0;
    EXPECT_EQ(weft_worker_query(node.worker, &limits), invalid);
    EXPECT_EQ(weft_endpoint_user_data(nullptr), nullptr);
}

TEST_F(AmArguments, StructsOfThePreviousReleaseStillWork) {
    weft_worker_params_t worker_params{24, WEFT_THREAD_SINGLE, 0, 3};
    weft_worker_t* worker = nullptr;
    EXPECT_EQ(weft_worker_create(node.context, &worker_params, &worker), WEFT_OK);
    weft_worker_destroy(worker);

    const std::string address = node.address();
    weft_endpoint_params_t params{sizeof params, nullptr, nullptr, &byte, std::uint64_t{1} << 32};
    weft_endpoint_t* made = nullptr;
    EXPECT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), &params, &made), invalid);
    params.size = 32;
    ASSERT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), &params, &made), WEFT_OK);
    EXPECT_EQ(weft_endpoint_user_data(made), &byte);

    auto device = sized<weft_device_info_t>(offsetof(weft_device_info_t, domain));
    device.domain = 77;
    EXPECT_EQ(weft_context_query_device(node.context, 0, &device), WEFT_OK);
    EXPECT_TRUE(device.max_short != 0 && device.domain == 77);
}

}  // namespace
}  // namespace weft::test
