// Nodes for tests.
#include "support/node.h"

#include <sys/resource.h>

#include <sstream>
#include <stdexcept>

namespace weft::test {
namespace {

thread_local std::vector<Node*> nodes;

// Some cases hold a whole job's nodes in this process, with more descriptors than a login shell allows.
[[gnu::constructor]] void allow_all_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void completed(void* user_data, Status status) {
    auto& operation = *static_cast<Operation*>(user_data);
    operation.status = status;
    operation.callbacks++;
    if (status != WEFT_OK) operation.error = weft_last_error();
}

}  // namespace

const Strings& rdma_ports() {
    static const Strings ports = [] {
        const char* given = std::getenv("TEST_RDMA_PORTS");
        std::istringstream list(given != nullptr ? given : "");
        Strings all;
        for (std::string port; std::getline(list, port, ',');) all.push_back(port);
        return all;
    }();
    return ports;
}

const char* test_devices() {
    static const std::string setting = [] {
        std::string text = "WEFT_NET_DEVICES=lo";
        for (const std::string& port : rdma_ports()) text += "," + port;
        return text;
    }();
    return setting.c_str();
}

void must(Status status) {
    if (status != WEFT_OK) throw std::runtime_error(weft_last_error());
}

Node::Node(const Strings& settings, transport::Table transports, weft_thread_mode_t mode,
           std::size_t am_alignment, std::size_t expected_endpoints) {
    std::vector<const char*> overrides{"WEFT_CONFIG_FILE=", "WEFT_LOG_LEVEL=error", test_devices(),
                                       "WEFT_TCP_LINGER=50ms"};
    for (const std::string& setting : settings) overrides.push_back(setting.c_str());
    overrides.push_back(nullptr);
    context = reinterpret_cast<weft_context_t*>(
        new protocol::Context(load_settings(nullptr, overrides.data()), transports, expected_endpoints,
                              gpu_driver != nullptr ? gpu_driver() : nullptr));
    const weft_worker_params_t params{sizeof params, mode, 0, am_alignment};
    must(weft_worker_create(context, &params, &worker));
    nodes.push_back(this);
}

// Every test thereby checks that each operation completes exactly once.
Node::~Node() {
    destroy_worker();
    weft_context_destroy(context);
    for (const Operation& operation : operations_) {
        EXPECT_EQ(operation.callbacks, operation.first_outcome == WEFT_IN_PROGRESS ? 1 : 0);
    }
}

void Node::destroy_worker() {
    std::erase(nodes, this);
    weft_worker_destroy(std::exchange(worker, nullptr));
}

std::string Node::address() const {
    const void* bytes = nullptr;
    std::size_t length = 0;
    must(weft_worker_address(worker, &bytes, &length));
    return {static_cast<const char*>(bytes), length};
}

weft_endpoint_t* Node::reach(const std::string& address, const char* name) const {
    const weft_endpoint_params_t params{sizeof params, name, nullptr, nullptr, 0};
    weft_endpoint_t* endpoint = nullptr;
    must(weft_endpoint_create(worker, address.data(), address.size(), &params, &endpoint));
    return endpoint;
}

weft_endpoint_t* Node::reach_on(std::uint64_t channel, const std::string& address) const {
    const weft_endpoint_params_t params{sizeof params, nullptr, nullptr, nullptr, channel};
    weft_endpoint_t* endpoint = nullptr;
    must(weft_endpoint_create(worker, address.data(), address.size(), &params, &endpoint));
    return endpoint;
}

Operation& Node::start(const weft_datatype_t* datatype, std::uint64_t flags, const Start& call) {
    Operation& operation = operations_.emplace_back();
    // Every other request lives in the caller's memory.
    void* memory = operations_.size() % 2 == 0 ? &operation.memory : nullptr;
    operation.status = operation.first_outcome =
        call(operation, {sizeof(weft_op_params_t), flags, datatype, completed, &operation, memory});
    if (operation.status < 0) operation.error = weft_last_error();
    EXPECT_EQ(operation.request != nullptr, operation.status == WEFT_IN_PROGRESS);
    return operation;
}

Operation& Node::send(weft_endpoint_t* to, const Data& data, std::uint64_t tag, std::uint32_t source,
                      std::uint64_t flags) {
    return start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_tag_send(to, data.buffer, data.count, tag, source, &params, &operation.request);
    });
}

Operation& Node::receive(const Data& data, const weft_tag_filter_t& filter) {
    return start(data.datatype, 0, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_tag_recv(worker, data.buffer, data.count, &filter, &operation.info, &params,
                             &operation.request);
    });
}

Operation& Node::receive(const Data& data, weft_message_t* message) {
    return start(data.datatype, 0, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_tag_recv_message(worker, data.buffer, data.count, message, &operation.info, &params,
                                     &operation.request);
    });
}

Operation& Node::receive_from(weft_endpoint_t* from, const Data& data, const weft_tag_filter_t& filter) {
    return start(data.datatype, 0, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_tag_recv_from(from, data.buffer, data.count, &filter, &operation.info, &params,
                                  &operation.request);
    });
}

Operation& Node::close(weft_endpoint_t* endpoint) { return close(endpoint, 0); }

Operation& Node::close(weft_endpoint_t* endpoint, std::uint64_t flags) {
    return start(nullptr, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_endpoint_close(endpoint, &params, &operation.request);
    });
}

Operation& Node::send_am(weft_endpoint_t* to, std::uint16_t id, const Data& data, std::string_view header,
                         std::uint64_t flags) {
    return start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_am_send(to, id, header.data(), header.size(), data.buffer, data.count, &params,
                            &operation.request);
    });
}

Operation& Node::receive_am(weft_handle_t handle, const Data& data, std::uint64_t flags) {
    return start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_am_recv(worker, handle, data.buffer, data.count, &params, &operation.request);
    });
}

Operation& Node::write(weft_endpoint_t* to, const Data& data, std::uint64_t flags) {
    return start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_stream_send(to, data.buffer, data.count, &params, &operation.request);
    });
}

Operation& Node::read(weft_endpoint_t* from, const Data& data, std::uint64_t flags) {
    return start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_stream_recv(from, data.buffer, data.count, &operation.length, &params,
                                &operation.request);
    });
}

weft_counters_t Node::counters() const {
    weft_counters_t counters{};
    counters.size = sizeof counters;
    must(weft_worker_query_counters(worker, &counters));
    return counters;
}

bool progress_until(const std::function<bool()>& condition) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(60);
    while (!condition()) {
        for (Node* node : nodes) weft_worker_progress_or_yield(node->worker);
        if (Clock::now() > deadline) {
            ADD_FAILURE() << "no progress";
            return false;
        }
    }
    return true;
}

void progress_a_while() {
    progress_until([rounds = 0]() mutable { return ++rounds > 500; });
}

Status wait(const Operation& operation) {
    progress_until([&] { return operation.done(); });
    return operation.status;
}

weft_tag_info_t arrival(const Node& node, const weft_tag_filter_t& filter, weft_message_t** message) {
    weft_tag_info_t info{};
    progress_until([&] { return weft_tag_probe(node.worker, &filter, &info, message) == WEFT_OK; });
    return info;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

}  // namespace weft::test
