// The rules that all calls share: sized structs, bad arguments, the three outcomes and request ownership.
#include "base/text.h"
#include "support/allocations.h"
#include "support/node.h"

namespace weft::test {
namespace {

class Api : public testing::Test {
protected:
    Status send(const void* params) {
        return weft_tag_send(endpoint, "abc", 3, 0, 0, static_cast<const weft_op_params_t*>(params), nullptr);
    }

    Node node;
    weft_endpoint_t* endpoint = node.reach(node.address());
};

TEST_F(Api, VersionAgreesWithTheHeader) {
    EXPECT_EQ(weft_version(), format("%d.%d.%d", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH));
}

TEST_F(Api, StructFromALaterReleaseWorksUnlessItSetsANewMember) {
    struct {
        weft_op_params_t params;
        std::uint64_t later;
    } grown{};
    grown.params.size = sizeof grown;
    EXPECT_EQ(send(&grown), WEFT_OK);
    grown.later = 1;
    EXPECT_EQ(send(&grown), WEFT_ERR_UNSUPPORTED);

    struct {
        weft_device_info_t info;
        std::uint64_t later;
    } device{{}, 1};
    device.info.size = sizeof device;
    EXPECT_EQ(weft_context_query_device(node.context, 0, &device.info), WEFT_OK);
    EXPECT_STREQ(device.info.transport, "self");
    EXPECT_EQ(device.later, 0);
    EXPECT_EQ(weft_context_query_device(node.context, 3, &device.info), WEFT_NONE);
}

TEST_F(Api, ForgottenSizeOrUnknownFlagIsAnErrorAndNotADroppedArgument) {
    weft_op_params_t params{};
    params.flags = WEFT_OP_SYNC;
    EXPECT_EQ(send(&params), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(weft_last_error(), "sizeof"));
    params.size = sizeof params;
    params.flags = 1UL << 40;
    EXPECT_EQ(send(&params), WEFT_ERR_UNSUPPORTED);
    weft_host_info_t host{};
    EXPECT_EQ(weft_context_query_host(node.context, &host), WEFT_ERR_INVALID_ARGUMENT);
}

TEST_F(Api, FailedCallLeavesNoEarlierBytesOrTextInItsResults) {
    for (const auto call : {weft_region_pack_key, weft_region_export}) {
        const void* bytes = this;
        std::size_t length = 1;
        EXPECT_EQ(call(nullptr, &bytes, &length), invalid);
        EXPECT_EQ(bytes, nullptr);
        EXPECT_EQ(length, 0);
    }
    std::string text = "earlier";
    std::size_t length = 1;
    EXPECT_EQ(weft_endpoint_describe(nullptr, text.data(), text.size(), &length), invalid);
    EXPECT_EQ(text[0], '\0');
    EXPECT_EQ(length, 0);
}

TEST_F(Api, MissingArgumentsAreErrors) {
    ASSERT_EQ(send(nullptr), WEFT_OK);
    EXPECT_EQ(weft_context_create(nullptr, nullptr), invalid);
    EXPECT_EQ(weft_worker_create(node.context, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_endpoint_close(nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_tag_send(nullptr, "", 0, 0, 0, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_tag_send(endpoint, nullptr, 1, 0, 0, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_tag_recv(node.worker, nullptr, 0, nullptr, nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_tag_probe(nullptr, &anything, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_request_test(nullptr), invalid);

    const weft_datatype_t no_callbacks{sizeof no_callbacks, WEFT_DATATYPE_GENERIC, nullptr, nullptr};
    EXPECT_EQ(node.send(endpoint, {nullptr, 1, &no_callbacks}, 0).status, invalid);
    const weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
    std::array<weft_iov_t, 2> endless{{{this, SIZE_MAX}, {this, 1}}};
    EXPECT_EQ(node.send(endpoint, {endless.data(), 2, &vector}, 0).status, invalid);
    const Operation& too_long = node.send(endpoint, {endless.data(), (1U << 30) + 1, &vector}, 0);
    EXPECT_EQ(too_long.status, invalid);
    EXPECT_TRUE(contains(weft_last_error(), "at most 2^30 entries"));
    const weft_op_params_t misaligned{sizeof misaligned, 0,       nullptr,
                                      nullptr,           nullptr, reinterpret_cast<char*>(this) + 1};
    EXPECT_EQ(send(&misaligned), invalid);
}

TEST_F(Api, ImmediateOperationFinishesNowOrDoesNothing) {
    Buffer large(1 * MiB, 1);
    EXPECT_EQ(node.send(endpoint, large, 0, 0, WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    const weft_op_params_t now{sizeof now, WEFT_OP_IMMEDIATE, nullptr, nullptr, nullptr, nullptr};
    std::array<char, 3> text{};
    progress_a_while();
    EXPECT_EQ(weft_tag_recv(node.worker, text.data(), 3, &anything, nullptr, &now, nullptr),
              WEFT_ERR_WOULD_BLOCK);

    EXPECT_EQ(send(&now), WEFT_OK);
    arrival(node, anything);
    EXPECT_EQ(weft_tag_recv(node.worker, text.data(), 3, &anything, nullptr, &now, nullptr), WEFT_OK);
    EXPECT_EQ(std::string_view(text.data(), 3), "abc");
}

TEST_F(Api, RequestFreedEarlyStillCompletesAndIsReused) {
    std::size_t before = 0;
    for (int round = 0; round < 1000; round++) {
        if (round == 2) before = allocations().count;
        std::array<char, 3> text{};
        weft_request_t* request = nullptr;
        ASSERT_EQ(weft_tag_recv(node.worker, text.data(), 3, &anything, nullptr, nullptr,
                                round % 2 == 0 ? &request : nullptr),
                  WEFT_IN_PROGRESS);
        weft_request_free(request);
        ASSERT_EQ(send(nullptr), WEFT_OK);
        weft_worker_progress(node.worker);
        ASSERT_EQ(text[2], 'c');
    }
    EXPECT_EQ(allocations().count, before);
}

}  // namespace
}  // namespace weft::test
