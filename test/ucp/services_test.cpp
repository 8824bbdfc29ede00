// Active messages, streams and listeners.
#include <arpa/inet.h>

#include <array>
#include <deque>

#include "pair.h"

namespace weft::test {
namespace {

struct Arrival {
    std::string header;
    void* data;
    std::size_t length;
    ucp_am_recv_param_t param;
};

class UcpServices : public UcpTest {
protected:
    // The handler keeps every message.
    void serve(ucp_worker_h worker, unsigned id) {
        auto handler = with_fields<ucp_am_handler_param_t>(2 * UCP_AM_HANDLER_PARAM_FIELD_ARG - 1);
        handler.id = id;
        handler.flags = UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA;
        handler.arg = &arrivals_;
        handler.cb = [](void* all, const void* header, std::size_t header_length, void* data,
                        std::size_t length, const ucp_am_recv_param_t* param) {
            static_cast<std::deque<Arrival>*>(all)->push_back(
                {{static_cast<const char*>(header), header_length}, data, length, *param});
            return UCS_INPROGRESS;
        };
        ASSERT_EQ(ucp_worker_set_am_recv_handler(worker, &handler), UCS_OK);
    }

    Arrival next() {
        progress_until([&] { return !arrivals_.empty(); });
        Arrival first = arrivals_.at(0);
        arrivals_.pop_front();
        return first;
    }

    static ucp_request_param_t flagged(std::uint32_t flags) {
        ucp_request_param_t param = with_mask(UCP_OP_ATTR_FIELD_FLAGS);
        param.flags = flags;
        return param;
    }

    std::string read(ucp_ep_h endpoint, std::size_t size) {
        std::string buffer(size, 0);
        std::size_t length = 0;
        const ucp_request_param_t param = flagged(UCP_STREAM_RECV_FLAG_WAITALL);
        EXPECT_EQ(wait(ucp_stream_recv_nbx(endpoint, buffer.data(), size, &length, &param)), UCS_OK);
        return buffer;
    }

private:
    std::deque<Arrival> arrivals_;
};

TEST_F(UcpServices, KeptMessagesLastUntilTheirReleaseAndBringAnEndpointOnlyIfAsked) {
    serve(far, 5);
    serve(near, 6);
    const ucp_request_param_t with_reply = flagged(UCP_AM_SEND_FLAG_REPLY | UCP_AM_SEND_FLAG_EAGER);
    EXPECT_EQ(wait(ucp_am_send_nbx(there, 5, "head", 4, "one", 3, &plain)), UCS_OK);
    EXPECT_EQ(wait(ucp_am_send_nbx(there, 5, "", 0, "two", 3, &with_reply)), UCS_OK);
    const Arrival first = next();
    const Arrival second = next();
    EXPECT_EQ(first.header + std::string(static_cast<char*>(first.data), first.length), "headone");
    EXPECT_EQ(first.param.recv_attr, UCP_AM_RECV_ATTR_FLAG_DATA);
    ASSERT_EQ(second.param.recv_attr, UCP_AM_RECV_ATTR_FLAG_DATA | UCP_AM_RECV_ATTR_FIELD_REPLY_EP);
    ucp_am_data_release(far, first.data);

    std::string buffer(3, 0);
    EXPECT_EQ(wait(ucp_am_recv_data_nbx(far, second.data, buffer.data(), 3, &plain)), UCS_OK);
    EXPECT_EQ(buffer, "two");
    EXPECT_EQ(wait(ucp_am_send_nbx(second.param.reply_ep, 6, "reply", 5, nullptr, 0, &plain)), UCS_OK);
    const Arrival reply = next();
    EXPECT_EQ(reply.header, "reply");
    ucp_am_data_release(near, reply.data);
}

TEST_F(UcpServices, RendezvousWaitsForItsReceiveOrItsRelease) {
    serve(far, 5);
    const std::string message = text_of(large, 1);
    const ucp_request_param_t rendezvous = flagged(UCP_AM_SEND_FLAG_RNDV);
    const std::array sends{ucp_am_send_nbx(there, 5, "", 0, message.data(), large, &rendezvous),
                           ucp_am_send_nbx(there, 5, "", 0, message.data(), large, &rendezvous)};
    const Arrival dropped = next();
    const Arrival taken = next();
    EXPECT_NE(taken.param.recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV, 0);
    EXPECT_EQ(ucp_request_check_status(sends[0]), UCS_INPROGRESS);
    ucp_am_data_release(far, dropped.data);

    std::string buffer(large + 1, 'x');
    std::size_t length = 0;
    ucp_request_param_t param =
        with_mask(UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    param.user_data = &length;
    param.cb.recv_am = [](void* /*request*/, ucs_status_t /*status*/, std::size_t size, void* told) {
        *static_cast<std::size_t*>(told) = size;
    };
    EXPECT_EQ(wait(ucp_am_recv_data_nbx(far, taken.data, buffer.data(), large, &param)), UCS_OK);
    for (void* send : sends) EXPECT_EQ(wait(send), UCS_OK);
    EXPECT_EQ(length, large);
    EXPECT_TRUE(buffer == message + 'x');
}

TEST_F(UcpServices, OlderHandlerGetsALongMessageWhole) {
    const std::string message = text_of(large, 2);
    std::string seen;
    const auto handler = [](void* copy, void* data, std::size_t length, ucp_ep_h /*reply*/,
                            unsigned /*flags*/) {
        static_cast<std::string*>(copy)->assign(static_cast<char*>(data), length);
        return UCS_OK;
    };
    ASSERT_EQ(ucp_worker_set_am_handler(far, 1, handler, &seen, UCP_AM_FLAG_WHOLE_MSG), UCS_OK);
    EXPECT_EQ(wait(ucp_am_send_nb(
                  there, 1, message.data(), large, ucp_dt_make_contig(1), [](void*, ucs_status_t) {}, 0)),
              UCS_OK);
    progress_until([&] { return !seen.empty(); });
    EXPECT_TRUE(seen == message);
}

TEST_F(UcpServices, EachPairOfEndpointsHasItsOwnStream) {
    ucp_ep_h second = reach(near, far);
    ucp_ep_h second_back = reach(far, near);
    const std::string message = text_of(large, 3);
    EXPECT_EQ(wait(ucp_stream_send_nbx(second, "second", 6, &plain)), UCS_OK);
    ucp_stream_poll_ep_t ready{};
    progress_until([&] { return ucp_stream_worker_poll(far, &ready, 1, 0) == 1; });
    EXPECT_EQ(ready.ep, second_back);
    std::size_t length = 0;
    void* data = ucp_stream_recv_data_nb(second_back, &length);
    EXPECT_EQ(std::string(static_cast<char*>(data), length), "second");
    ucp_stream_data_release(second_back, data);

    void* send = ucp_stream_send_nbx(there, message.data(), large, &plain);
    EXPECT_TRUE(read(back, large) == message);
    EXPECT_EQ(wait(send), UCS_OK);
    for (ucp_ep_h endpoint : {second, second_back}) EXPECT_EQ(wait(ucp_disconnect_nb(endpoint)), UCS_OK);
}

TEST_F(UcpServices, StreamReceiveEndsWithAWholeElement) {
    std::string buffer(8, 'x');
    std::size_t length = 0;
    ucp_request_param_t words = with_mask(UCP_OP_ATTR_FIELD_DATATYPE);
    words.datatype = ucp_dt_make_contig(4);
    void* receive = ucp_stream_recv_nbx(back, buffer.data(), 2, &length, &words);
    for (const char* part : {"ab", "cd"}) {
        EXPECT_EQ(ucp_request_check_status(receive), UCS_INPROGRESS);
        EXPECT_EQ(wait(ucp_stream_send_nbx(there, part, 2, &plain)), UCS_OK);
        progress_until([turns = 0]() mutable { return ++turns > 1000; });
    }
    progress_until([&] { return ucp_stream_recv_request_test(receive, &length) == UCS_OK; });
    ucp_request_free(receive);
    EXPECT_EQ(buffer.substr(0, length), "abcd");
}

TEST_F(UcpServices, ServerRejectsOneClientAndAcceptsAnotherThatThenHearsOfItsClose) {
    sockaddr_in any_port{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    ucp_conn_request_h caller = nullptr;
    auto listening = with_fields<ucp_listener_params_t>(UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                        UCP_LISTENER_PARAM_FIELD_CONN_HANDLER);
    listening.sockaddr = {reinterpret_cast<sockaddr*>(&any_port), sizeof any_port};
    listening.conn_handler = {
        [](ucp_conn_request_h request, void* place) { *static_cast<ucp_conn_request_h*>(place) = request; },
        &caller};
    ucp_listener_h listener = nullptr;
    ASSERT_EQ(ucp_listener_create(far, &listening, &listener), UCS_OK);
    auto bound = with_fields<ucp_listener_attr_t>(UCP_LISTENER_ATTR_FIELD_SOCKADDR);
    ASSERT_EQ(ucp_listener_query(listener, &bound), UCS_OK);

    const std::uint64_t watched = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    const ucp_request_param_t force = flagged(UCP_EP_CLOSE_FLAG_FORCE);
    for (const bool accepts : {false, true}) {
        ucs_status_t failure = UCS_OK;
        auto params =
            with_fields<ucp_ep_params_t>(watched | UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS);
        params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
        params.sockaddr = {reinterpret_cast<sockaddr*>(&bound.sockaddr), sizeof any_port};
        params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        params.err_handler = {[](void* place, ucp_ep_h /*endpoint*/, ucs_status_t status) {
                                  *static_cast<ucs_status_t*>(place) = status;
                              },
                              &failure};
        ucp_ep_h client = nullptr;
        ASSERT_EQ(ucp_ep_create(near, &params, &client), UCS_OK);
        progress_until([&] { return caller != nullptr; });
        auto who = with_fields<ucp_conn_request_attr_t>(UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR);
        EXPECT_EQ(ucp_conn_request_query(caller, &who), UCS_OK);
        EXPECT_EQ(who.client_address.ss_family, AF_INET);
        if (accepts) {
            ucp_ep_h server = nullptr;
            params.field_mask = watched | UCP_EP_PARAM_FIELD_CONN_REQUEST;
            params.conn_request = std::exchange(caller, nullptr);
            ASSERT_EQ(ucp_ep_create(far, &params, &server), UCS_OK);
            EXPECT_EQ(wait(ucp_stream_send_nbx(client, "hello", 5, &plain)), UCS_OK);
            EXPECT_EQ(read(server, 5), "hello");
            EXPECT_EQ(wait(ucp_ep_close_nbx(server, &plain)), UCS_OK);
        } else {
            EXPECT_EQ(ucp_listener_reject(listener, std::exchange(caller, nullptr)), UCS_OK);
        }
        progress_until([&] { return failure != UCS_OK; });
        EXPECT_EQ(failure, accepts ? UCS_ERR_CONNECTION_RESET : UCS_ERR_REJECTED);
        EXPECT_EQ(wait(ucp_ep_close_nbx(client, &force)), UCS_OK);
    }
    ucp_listener_destroy(listener);
}

}  // namespace
}  // namespace weft::test
