// Servers and clients for tests.
#include "support/connection.h"

#include <array>

namespace weft::test {
namespace {

void failed(void* user_data, Status status) {
    auto& failure = *static_cast<Failure*>(user_data);
    failure.callbacks++;
    failure.status = status;
    failure.error = weft_last_error();
    if (failure.then) failure.then();
}

void called(void* user_data, weft_caller_t* caller) {
    auto& server = *static_cast<Server*>(user_data);
    server.on_caller ? server.on_caller(caller) : server.callers.push_back(caller);
}

weft_endpoint_params_t params_of(Failure* failure) {
    return failure != nullptr
               ? failure->params()
               : weft_endpoint_params_t{sizeof(weft_endpoint_params_t), nullptr, nullptr, nullptr, 0};
}

}  // namespace

weft_endpoint_params_t Failure::params(const char* name) {
    return {sizeof(weft_endpoint_params_t), name, failed, this, 0};
}

Status Failure::wait() const {
    progress_until([this] { return callbacks != 0; });
    return status;
}

weft_endpoint_t* reach_watched(const Node& node, const std::string& address, Failure& failure,
                               const char* name) {
    const weft_endpoint_params_t params = failure.params(name);
    weft_endpoint_t* endpoint = nullptr;
    must(weft_endpoint_create(node.worker, address.data(), address.size(), &params, &endpoint));
    return endpoint;
}

SocketAddress loopback(std::uint16_t port, int family) {
    if (family == AF_INET6) return {in6addr_loopback.s6_addr, port};
    return {std::array<std::uint8_t, 4>{127, 0, 0, 1}, port};
}

Server::Server(const Node& node, const SocketAddress& where) : address(where) {
    const weft_listener_params_t params{sizeof params, called, this};
    must(weft_listener_create(node.worker, where.get(), where.length(), &params, &listener_));
    const sockaddr* bound = nullptr;
    std::size_t length = 0;
    must(weft_listener_address(listener_, &bound, &length));
    address = {bound, length};
}

Server::~Server() {
    stop();
    for (weft_caller_t* caller : callers) weft_caller_reject(caller);
}

weft_caller_t* Server::next_caller() {
    if (!progress_until([this] { return !callers.empty(); })) throw std::runtime_error("nobody called");
    weft_caller_t* caller = callers.front();
    callers.pop_front();
    return caller;
}

weft_endpoint_t* dial(const Node& node, const SocketAddress& server, Failure* failure) {
    const weft_endpoint_params_t params = params_of(failure);
    weft_endpoint_t* endpoint = nullptr;
    must(weft_endpoint_connect(node.worker, server.get(), server.length(), &params, &endpoint));
    return endpoint;
}

weft_endpoint_t* accept(const Node& node, weft_caller_t* caller, Failure* failure) {
    const weft_endpoint_params_t params = params_of(failure);
    weft_endpoint_t* endpoint = nullptr;
    must(weft_caller_accept(caller, node.worker, &params, &endpoint));
    return endpoint;
}

bool delivers(Node& sender, weft_endpoint_t* endpoint, Node& receiver, std::size_t size) {
    constexpr std::uint64_t tag = 0xde11;
    Buffer message(size, size + 1);
    Buffer buffer(size);
    auto& received = receiver.receive(buffer, exactly(tag));
    auto& sent = sender.send(endpoint, message, tag, 0, WEFT_OP_SYNC);
    EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
    if (sent.status != WEFT_OK) weft_request_cancel(received.request);
    return wait(received) == WEFT_OK && buffer.holds(size + 1);
}

std::uint64_t bytes_sent(const Node& node, std::string_view transport) {
    std::uint64_t total = 0;
    weft_traffic_info_t info{};
    info.size = sizeof info;
    for (std::size_t index = 0; weft_worker_query_traffic(node.worker, index, &info) == WEFT_OK; index++)
        total += info.transport == transport ? info.bytes_sent : 0;
    return total;
}

}  // namespace weft::test
