// Tagged messages, and on them the rules of requests and datatypes.
#include <array>
#include <cstring>
#include <thread>

#include "pair.h"

namespace weft::test {
namespace {

constexpr ucp_tag_t all_bits = ~ucp_tag_t{0};

ucp_request_param_t telling(Told& told, std::uint32_t more = UCP_OP_ATTR_FLAG_NO_IMM_CMPL) {
    ucp_request_param_t param = with_mask(UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | more);
    param.user_data = &told;
    param.cb.recv = [](void* /*request*/, ucs_status_t status, const ucp_tag_recv_info_t* info,
                       void* user_data) {
        Told& seen = *static_cast<Told*>(user_data);
        seen = status == UCS_ERR_CANCELED ? Told{seen.calls + 1, status}
                                          : Told{seen.calls + 1, status, info->length, info->sender_tag};
    };
    return param;
}

class UcpTags : public UcpTest {
protected:
    void deliver(const std::string& message, ucp_tag_t tag) {
        ucp_tag_recv_info_t info{};
        EXPECT_EQ(wait(ucp_tag_send_nbx(there, message.data(), message.size(), tag, &plain)), UCS_OK);
        progress_until([&] { return ucp_tag_probe_nb(far, tag, all_bits, 0, &info) != nullptr; });
        EXPECT_EQ(info.length, message.size());
    }
};

TEST_F(UcpTags, ReceiveTellsItsCallbackOnceWhatHasMatchedItsMask) {
    for (const std::size_t size : {0UL, 8UL, 5000UL, large}) {
        const std::string message = text_of(size, 1);
        std::string buffer(size + 1, 'x');
        Told told;
        const ucp_request_param_t param = telling(told);
        void* receive = ucp_tag_recv_nbx(far, buffer.data(), buffer.size(), 0x1200, 0xff00, &param);
        EXPECT_EQ(static_cast<Extra*>(receive)->mark, mark);
        EXPECT_EQ(wait(ucp_tag_send_nbx(there, message.data(), size, 0x1234, &plain)), UCS_OK);
        EXPECT_EQ(wait(receive), UCS_OK);
        EXPECT_EQ(std::tie(told.calls, told.length, told.tag), std::tuple(1, size, 0x1234U));
        EXPECT_TRUE(buffer == message + 'x');
    }
}

TEST_F(UcpTags, ReceiveOfAMessageThatIsThereEndsAtOnceOrWithItsCallback) {
    std::string buffer(5, 'x');
    ucp_tag_recv_info_t info{};
    Told told;
    ucp_request_param_t param = telling(told, UCP_OP_ATTR_FIELD_RECV_INFO);
    param.recv_info.tag_info = &info;
    deliver("first", 1);
    EXPECT_EQ(ucp_tag_recv_nbx(far, buffer.data(), 5, 0, 0, &param), nullptr);
    EXPECT_EQ(std::tie(told.calls, info.length, info.sender_tag, buffer), std::tuple(0, 5U, 1U, "first"));

    deliver("too long", 2);
    param = telling(told);
    EXPECT_EQ(wait(ucp_tag_recv_nbx(far, buffer.data(), 5, 0, 0, &param)), UCS_ERR_MESSAGE_TRUNCATED);
    EXPECT_EQ(std::tie(told.calls, told.status, told.tag), std::tuple(1, UCS_ERR_MESSAGE_TRUNCATED, 2U));
}

TEST_F(UcpTags, CancelHasCalledBackWhenItReturns) {
    char byte = 0;
    Told told;
    const ucp_request_param_t param = telling(told);
    void* receive = ucp_tag_recv_nbx(far, &byte, 1, 0, 0, &param);
    ucp_request_cancel(far, receive);
    EXPECT_EQ(std::tie(told.calls, told.status), std::tuple(1, UCS_ERR_CANCELED));
    EXPECT_EQ(wait(receive), UCS_ERR_CANCELED);
    deliver("a", 1);
    EXPECT_EQ(wait(ucp_tag_recv_nbx(far, &byte, 1, 0, 0, &plain)), UCS_OK);
    EXPECT_EQ(told.calls, 1);
}

TEST_F(UcpTags, FreeSilencesARequestAndReleaseDoesNot) {
    std::array<char, 2> bytes{};
    std::array<Told, 2> told;
    const std::array params{telling(told[0]), telling(told[1])};
    ucp_request_free(ucp_tag_recv_nbx(far, bytes.data(), 1, 0, 0, params.data()));
    ucp_request_release(ucp_tag_recv_nbx(far, &bytes[1], 1, 0, 0, &params[1]));
    for (const char* message : {"a", "b"})
        EXPECT_EQ(wait(ucp_tag_send_nbx(there, message, 1, 0, &plain)), UCS_OK);
    progress_until([&] { return told[1].calls != 0; });
    EXPECT_EQ(std::tie(told[0].calls, bytes[0], bytes[1]), std::tuple(0, 'a', 'b'));
}

TEST_F(UcpTags, RequestMayLieInTheProgramsMemory) {
    auto attributes = with_fields<ucp_context_attr_t>(UCP_ATTR_FIELD_REQUEST_SIZE);
    ASSERT_EQ(ucp_context_query(context, &attributes), UCS_OK);
    std::vector<char> memory(2 * attributes.request_size, 'x');
    void* receive = memory.data() + attributes.request_size;
    void* send = memory.data() + 2 * attributes.request_size;
    const std::string message = text_of(large, 2);
    std::string buffer(large, 0);
    ucp_tag_recv_info_t info{};
    EXPECT_EQ(ucp_tag_recv_nbr(far, buffer.data(), large / 4, ucp_dt_make_contig(4), 7, all_bits, receive),
              UCS_OK);
    ucp_request_param_t param = with_mask(UCP_OP_ATTR_FIELD_REQUEST);
    param.request = send;
    EXPECT_EQ(ucp_tag_send_nbx(there, message.data(), large, 7, &param), send);
    progress_until([&] {
        return ucp_tag_recv_request_test(receive, &info) == UCS_OK && ucp_request_is_completed(send) != 0;
    });
    EXPECT_EQ(info.length, large);
    EXPECT_TRUE(buffer == message);
}

TEST_F(UcpTags, OlderCallsCallBackWithTheRequestAndASynchronousSendWaitsForItsMatch) {
    const auto on_sent = [](void* request, ucs_status_t /*status*/) {
        static_cast<Extra*>(request)->callbacks = 1;
    };
    const auto on_received = [](void* request, ucs_status_t /*status*/, ucp_tag_recv_info_t* info) {
        static_cast<Extra*>(request)->callbacks = static_cast<int>(info->length);
    };
    auto* send =
        static_cast<Extra*>(ucp_tag_send_sync_nb(there, "abc", 3, ucp_dt_make_contig(1), 1, on_sent));
    ucp_tag_recv_info_t info{};
    ucp_tag_message_h message = nullptr;
    progress_until([&] { return ucp_tag_probe_nb(far, 1, all_bits, 0, &info) != nullptr; });
    EXPECT_EQ(ucp_request_check_status(send), UCS_INPROGRESS);
    message = ucp_tag_probe_nb(far, 1, all_bits, 1, &info);
    EXPECT_EQ(ucp_tag_probe_nb(far, 1, all_bits, 0, &info), nullptr);

    std::string buffer(3, 0);
    auto* receive = static_cast<Extra*>(
        ucp_tag_msg_recv_nb(far, buffer.data(), 3, ucp_dt_make_contig(1), message, on_received));
    progress_until([&] { return send->callbacks == 1 && receive->callbacks == 3; });
    EXPECT_EQ(buffer, "abc");
    EXPECT_EQ(wait(send), UCS_OK);
    EXPECT_EQ(wait(receive), UCS_OK);
}

TEST_F(UcpTags, SendThatMustEndAtOnceOrNotAtAllLeavesNothingBehind) {
    const std::string message = text_of(large, 3);
    const ucp_request_param_t param = with_mask(UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
    EXPECT_EQ(UCS_PTR_RAW_STATUS(ucp_tag_send_nbx(there, message.data(), large, 1, &param)),
              UCS_ERR_NO_RESOURCE);
    deliver("a", 2);
    char byte = 0;
    EXPECT_EQ(wait(ucp_tag_recv_nbx(far, &byte, 1, 0, 0, &plain)), UCS_OK);
    EXPECT_EQ(byte, 'a');
}

// Its elements are bytes, each followed by a gap.
struct Spaced {
    char* bytes;
    std::size_t count;
    int* open;
};

constexpr ucp_generic_dt_ops_t spaced_ops{
    [](void* open, const void* bytes, std::size_t count) -> void* {
        return new Spaced{static_cast<char*>(const_cast<void*>(bytes)), count, &++*static_cast<int*>(open)};
    },
    [](void* open, void* bytes, std::size_t count) -> void* {
        return new Spaced{static_cast<char*>(bytes), count, &++*static_cast<int*>(open)};
    },
    [](void* state) { return static_cast<Spaced*>(state)->count; },
    [](void* state, std::size_t offset, void* to, std::size_t most) {
        const Spaced& data = *static_cast<Spaced*>(state);
        most = std::min(most, data.count - offset);
        for (std::size_t at = 0; at < most; at++) static_cast<char*>(to)[at] = data.bytes[2 * (offset + at)];
        return most;
    },
    [](void* state, std::size_t offset, const void* from, std::size_t length) {
        for (std::size_t at = 0; at < length; at++)
            static_cast<Spaced*>(state)->bytes[2 * (offset + at)] = static_cast<const char*>(from)[at];
        return UCS_OK;
    },
    [](void* state) {
        --*static_cast<Spaced*>(state)->open;
        delete static_cast<Spaced*>(state);
    }};

TEST_F(UcpTags, GenericDatatypesAndVectorsMeetAndEachStartIsFinished) {
    int open = 0;
    ucp_request_param_t generic = with_mask(UCP_OP_ATTR_FIELD_DATATYPE);
    ucp_request_param_t vector = generic;
    vector.datatype = ucp_dt_make_iov();
    ASSERT_EQ(ucp_dt_create_generic(&spaced_ops, &open, &generic.datatype), UCS_OK);
    for (const std::size_t size : {10UL, 300000UL}) {
        std::string message = text_of(size, 4);
        std::string spaced(2 * size, 'x');
        std::string buffer(size, 0);
        std::array<ucp_dt_iov_t, 2> entries{{{message.data(), 3}, {&message[3], size - 3}}};
        void* send = ucp_tag_send_nbx(there, entries.data(), 2, 1, &vector);
        EXPECT_EQ(wait(ucp_tag_recv_nbx(far, spaced.data(), size, 1, all_bits, &generic)), UCS_OK);
        EXPECT_EQ(wait(send), UCS_OK);
        send = ucp_tag_send_nbx(there, spaced.data(), size, 1, &generic);
        EXPECT_EQ(wait(ucp_tag_recv_nbx(far, buffer.data(), size, 1, all_bits, &plain)), UCS_OK);
        EXPECT_EQ(wait(send), UCS_OK);
        EXPECT_TRUE(buffer == message && spaced.back() == 'x');
        EXPECT_EQ(open, 0);
    }
    ucp_dt_destroy(generic.datatype);
}

TEST_F(UcpTags, ThreadsShareWorkers) {
    close();
    open(UCS_THREAD_MODE_MULTI);
    std::vector<std::jthread> threads;
    for (ucp_tag_t tag = 0; tag < 3; tag++) {
        threads.emplace_back([this, tag] {
            for (int number = 0; number < 300; number++) {
                int found = -1;
                void* receive = ucp_tag_recv_nbx(far, &found, sizeof found, tag, all_bits, &plain);
                EXPECT_EQ(wait(ucp_tag_send_sync_nbx(there, &number, sizeof number, tag, &plain)), UCS_OK);
                EXPECT_EQ(wait(receive), UCS_OK);
                EXPECT_EQ(found, number);
            }
        });
    }
}

TEST_F(UcpTags, SleepingWorkerIsWokenByAMessageAndByASignal) {
    char byte = 0;
    deliver("a", 1);
    void* receive = ucp_tag_recv_nbx(far, &byte, 1, 2, all_bits, &plain);
    const std::jthread sender([&] {
        void* send = ucp_tag_send_nbx(there, "b", 1, 2, &plain);
        while (UCS_PTR_IS_PTR(send) && ucp_request_is_completed(send) == 0) ucp_worker_progress(near);
        if (UCS_PTR_IS_PTR(send)) ucp_request_free(send);
    });
    while (ucp_request_is_completed(receive) == 0) {
        if (ucp_worker_progress(far) == 0) ucp_worker_wait(far);
    }
    ucp_request_free(receive);
    EXPECT_EQ(byte, 'b');
    EXPECT_EQ(ucp_worker_signal(far), UCS_OK);
    EXPECT_EQ(ucp_worker_wait(far), UCS_OK);
    EXPECT_EQ(ucp_tag_recv_nbx(far, &byte, 1, 1, all_bits, &plain), nullptr);
}

}  // namespace
}  // namespace weft::test
