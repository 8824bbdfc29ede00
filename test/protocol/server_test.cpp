// How a client and a server find each other, or fail to.
#include <filesystem>

#include "support/connection.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

class ServerTest : public TransportTest {
protected:
    Node host{settings()};
    Node client{settings()};
    Server server{host};
};
ON_TRANSPORTS(ServerTest);

std::string description(weft_endpoint_t* endpoint) {
    std::string text(4 * KiB, '\0');
    std::size_t length = 0;
    EXPECT_EQ(weft_endpoint_describe(endpoint, text.data(), text.size(), &length), WEFT_OK);
    return text.substr(0, length);
}

Descriptor stranger_at(const SocketAddress& address) {
    Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(connect(socket.get(), address.get(), address.length()), 0);
    return socket;
}

TEST_P(ServerTest, ConnectionOverEitherIpVersionMovesToTheBestLanes) {
    for (const int family : {AF_INET, AF_INET6}) {
        if (family == AF_INET6 && !contains(text_of("/proc/net/if_inet6"), " lo\n"))
            GTEST_SKIP() << "this host has no IPv6";
        Server listener(host, loopback(0, family));
        EXPECT_NE(listener.address.port(), 0);
        weft_endpoint_t* out = dial(client, listener.address);
        weft_caller_t* caller = listener.next_caller();
        const sockaddr* origin = nullptr;
        std::size_t length = 0;
        ASSERT_EQ(weft_caller_address(caller, &origin, &length), WEFT_OK);
        EXPECT_TRUE(std::ranges::equal(SocketAddress(origin, length).ip(), listener.address.ip()));
        EXPECT_EQ(weft_endpoint_status(out), WEFT_IN_PROGRESS);
        EXPECT_TRUE(contains(description(out), "before the server accepts"));

        weft_endpoint_t* back = accept(host, caller);
        EXPECT_TRUE(delivers(client, out, host, 1 * MiB) && delivers(host, back, client, 1 * MiB));
        for (weft_endpoint_t* endpoint : {out, back}) {
            EXPECT_EQ(weft_endpoint_status(endpoint), WEFT_OK);
            EXPECT_TRUE(contains(description(endpoint), "\n  " + GetParam())) << description(endpoint);
        }
        EXPECT_NE(bytes_sent(client, GetParam()), 0);
        EXPECT_EQ(bytes_sent(client, GetParam() == "shm" ? "tcp" : "shm"), 0);
    }
}

TEST_P(ServerTest, SendsBeforeAnAcceptanceInsideTheCallbackArriveInOrder) {
    server.on_caller = [&](weft_caller_t* caller) { accept(host, caller); };
    weft_endpoint_t* out = dial(client, server.address);
    const auto size_of = [](std::size_t i) { return i % 7 == 3 ? 300 * KiB : i * 100; };
    std::deque<Buffer> messages;
    for (std::size_t i = 0; i < 40; i++) {
        if (i == 30) arrival(host, anything);
        client.send(out, messages.emplace_back(size_of(i), i + 1), i);
    }
    for (std::size_t i = 0; i < 40; i++) {
        Buffer buffer(size_of(i));
        auto& received = host.receive(buffer, anything);
        ASSERT_EQ(wait(received), WEFT_OK);
        ASSERT_TRUE(received.info.tag == i && buffer.holds(i + 1)) << i;
    }
    EXPECT_EQ(wait(client.close(out)), WEFT_OK);
}

TEST_P(ServerTest, AnotherWorkerMayAcceptAfterTheListenersWorkerHasGone) {
    Node other(settings());
    weft_endpoint_t* out = dial(client, server.address);
    weft_caller_t* caller = server.next_caller();
    server.stop();
    host.destroy_worker();
    weft_endpoint_t* back = accept(other, caller);
    EXPECT_TRUE(delivers(client, out, other) && delivers(other, back, client));
}

TEST_P(ServerTest, WorkerMayBeItsOwnClient) {
    Failure failure;
    weft_endpoint_t* out = dial(host, server.address);
    weft_endpoint_t* back = accept(host, server.next_caller(), &failure);
    EXPECT_TRUE(delivers(host, out, host, 1 * MiB) && delivers(host, back, host));
    EXPECT_NE(bytes_sent(host, GetParam() == "shm" ? "self" : GetParam()), 0);
    EXPECT_EQ(wait(host.close(out)), WEFT_OK);
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
}

TEST_P(ServerTest, RejectionFailsTheClientAndItsOperations) {
    Failure failure;
    weft_endpoint_t* out = dial(client, server.address, &failure);
    auto& sent = client.send(out, {}, 0);
    auto& received = client.receive_from(out, {}, anything);
    weft_caller_reject(server.next_caller());
    EXPECT_EQ(failure.wait(), WEFT_ERR_REJECTED);
    EXPECT_TRUE(contains(failure.error, server.address.text())) << failure.error;
    for (const Status status : {sent.status, received.status, weft_endpoint_status(out)})
        EXPECT_EQ(status, WEFT_ERR_REJECTED);
    EXPECT_EQ(client.close(out).status, WEFT_OK);
}

TEST_P(ServerTest, PortWithoutAListenerIsUnreachableAndOneWithAListenerIsInUse) {
    const weft_listener_params_t params{sizeof params, [](void*, weft_caller_t*) {}, nullptr};
    weft_listener_t* second = nullptr;
    EXPECT_EQ(
        weft_listener_create(client.worker, server.address.get(), server.address.length(), &params, &second),
        WEFT_ERR_ADDRESS);
    EXPECT_TRUE(contains(weft_last_error(), "in use"));

    // Bound, so that no other program can have the port.
    const Descriptor deaf = new_stream_socket(loopback());
    ASSERT_EQ(bind(deaf.get(), loopback().get(), loopback().length()), 0);
    Failure failure;
    weft_endpoint_t* out = dial(client, SocketAddress::local_end_of(deaf.get()), &failure);
    EXPECT_EQ(wait(client.send(out, {}, 0)), WEFT_ERR_UNREACHABLE);
    EXPECT_EQ(failure.wait(), WEFT_ERR_UNREACHABLE);
    EXPECT_TRUE(contains(failure.error, "nothing listens")) << failure.error;
}

TEST_P(ServerTest, DestroyedListenerFailsTheCallersThatItHasNotHandedOver) {
    std::array<Failure, 5> failures;
    for (Failure& failure : failures) dial(client, server.address, &failure);
    int heard = 0;
    server.on_caller = [&](weft_caller_t* caller) {
        heard++;
        server.stop();
        accept(host, caller);
    };
    progress_until([&] { return std::ranges::count(failures, WEFT_ERR_UNREACHABLE, &Failure::status) == 4; });
    progress_a_while();
    EXPECT_EQ(heard, 1);
    EXPECT_EQ(std::ranges::count(failures, 0, &Failure::callbacks), 1);
}

TEST_P(ServerTest, ClientThatHasGoneCannotBeAccepted) {
    for (const bool whole_worker : {false, true}) {
        weft_endpoint_t* out = dial(client, server.address);
        auto& sent = client.send(out, {}, 0);
        weft_caller_t* caller = server.next_caller();
        if (whole_worker)
            client.destroy_worker();
        else
            EXPECT_EQ(client.close(out, WEFT_OP_FORCE).status, WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_ERR_CANCELED);
        weft_endpoint_t* back = nullptr;
        EXPECT_EQ(weft_caller_accept(caller, host.worker, nullptr, &back), WEFT_ERR_PEER_CLOSED);
        progress_until([&] { return whole_worker || client.inside().endpoints.all.empty(); });
    }
}

TEST_P(ServerTest, NoiseAndSilenceAreNoCallersAndHoldNobodyUp) {
    const Descriptor silent = stranger_at(server.address);
    const Descriptor noisy = stranger_at(server.address);
    const std::string_view noise = "GET / HTTP/1.0\r\n\r\n";
    send(noisy.get(), noise.data(), noise.size(), MSG_NOSIGNAL);
    const Descriptor garbled = stranger_at(server.address);
    send_note(garbled.get(), {Note::request, std::vector<std::byte>(100, std::byte{7})});
    const Descriptor curt = stranger_at(server.address);
    send_note(curt.get(), {Note::request, std::vector<std::byte>(3)});
    stranger_at(server.address);

    weft_endpoint_t* out = dial(client, server.address);
    accept(host, server.next_caller());
    EXPECT_TRUE(delivers(client, out, host));
    progress_until(
        [&] { return is_hung_up(noisy.get()) && is_hung_up(garbled.get()) && is_hung_up(curt.get()); });
    EXPECT_TRUE(server.callers.empty());
}

TEST_P(ServerTest, ShortLivedClientsLeaveNothingBehind) {
    const auto descriptors = [] {
        return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    };
    const auto shared_mappings = [] {
        const std::string maps = text_of("/proc/self/maps");
        std::size_t count = 0;
        for (std::size_t at = 0; (at = maps.find("memfd:weft", at + 1)) != std::string::npos;) count++;
        return count;
    };
    const auto before = std::pair(descriptors(), shared_mappings());
    for (int round = 0; round < 200; round++) {
        weft_worker_t* worker = nullptr;
        ASSERT_EQ(weft_worker_create(client.context, nullptr, &worker), WEFT_OK);
        weft_endpoint_t* out = nullptr;
        ASSERT_EQ(weft_endpoint_connect(worker, server.address.get(), server.address.length(), nullptr, &out),
                  WEFT_OK);
        weft_tag_send(out, nullptr, 0, 0, 0, nullptr, nullptr);
        const auto both_until = [&](const std::function<bool()>& condition) {
            progress_until([&] { return weft_worker_progress(worker) == 0 && condition(); });
        };
        both_until([&] { return !server.callers.empty(); });
        Failure failure;
        weft_endpoint_t* back = accept(host, server.next_caller(), &failure);
        auto& received = host.receive_from(back, {}, anything);
        both_until([&] { return received.done(); });
        if (round % 2 == 0) weft_endpoint_close(out, nullptr, nullptr);
        both_until([&] { return round % 2 != 0 || failure.callbacks != 0; });
        weft_worker_destroy(worker);
        ASSERT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED) << failure.error;
        ASSERT_EQ(host.close(back).status, WEFT_OK);
    }
    progress_until([&] { return descriptors() <= before.first && shared_mappings() <= before.second; });
    EXPECT_LT(host.inside().peers.all.size(), 40);
}

}  // namespace
}  // namespace weft::test
