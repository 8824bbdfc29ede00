// A context with one worker, and operations on it that remember how they completed.
#pragma once

#include <gtest/gtest.h>
#include <weft/weft.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "protocol/worker.h"
#include "support/buffer.h"

namespace weft::test {

using Strings = std::vector<std::string>;

constexpr Status invalid = WEFT_ERR_INVALID_ARGUMENT;

// Those in TEST_RDMA_PORTS, such as rxe0:1,rxe1:1. Without any, no test runs on rc or ud.
const Strings& rdma_ports();

// The setting that keeps a test to loopback and to those ports.
const char* test_devices();

// The rows of a suite, and the others too if there are RDMA ports.
template <class Row>
std::vector<Row> and_on_rdma(std::vector<Row> rows, const std::vector<Row>& others) {
    if (!rdma_ports().empty()) rows.insert(rows.end(), others.begin(), others.end());
    return rows;
}

// Throws unless it is WEFT_OK.
void must(Status status);

struct Operation {
    Status status = WEFT_IN_PROGRESS;
    Status first_outcome = WEFT_OK;
    int callbacks = 0;
    std::string error;
    weft_tag_info_t info{};
    std::size_t length = SIZE_MAX;  // that a stream receive took
    weft_request_t* request = nullptr;
    protocol::Request memory;

    bool done() const { return status != WEFT_IN_PROGRESS; }
};

inline weft_tag_filter_t exactly(std::uint64_t tag, std::uint32_t source = 0) {
    return {tag, UINT64_MAX, source, UINT32_MAX};
}
constexpr weft_tag_filter_t anything{};

class Node {
public:
    explicit Node(const Strings& settings = {}, transport::Table transports = transport::table(),
                  weft_thread_mode_t mode = WEFT_THREAD_SINGLE, std::size_t am_alignment = 0,
                  std::size_t expected_endpoints = 0);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node();

    void destroy_worker();

    std::string address() const;
    weft_endpoint_t* reach(const std::string& address, const char* name = nullptr) const;
    weft_endpoint_t* reach_on(std::uint64_t channel, const std::string& address) const;

    Operation& send(weft_endpoint_t* to, const Data& data, std::uint64_t tag, std::uint32_t source = 0,
                    std::uint64_t flags = 0);
    Operation& receive(const Data& data, const weft_tag_filter_t& filter);
    Operation& receive(const Data& data, weft_message_t* message);
    Operation& receive_from(weft_endpoint_t* from, const Data& data, const weft_tag_filter_t& filter);
    Operation& close(weft_endpoint_t* endpoint);
    Operation& close(weft_endpoint_t* endpoint, std::uint64_t flags);

    Operation& send_am(weft_endpoint_t* to, std::uint16_t id, const Data& data, std::string_view header = {},
                       std::uint64_t flags = 0);
    Operation& receive_am(weft_handle_t handle, const Data& data, std::uint64_t flags = 0);

    // On streams.
    Operation& write(weft_endpoint_t* to, const Data& data, std::uint64_t flags = 0);
    Operation& read(weft_endpoint_t* from, const Data& data, std::uint64_t flags = 0);

    using Start = std::function<Status(Operation&, const weft_op_params_t&)>;
    Operation& start(const weft_datatype_t* datatype, std::uint64_t flags, const Start& call);

    weft_counters_t counters() const;
    std::size_t bytes_held() const { return inside().flow_control.bytes_held(); }
    protocol::Worker& inside() const { return *reinterpret_cast<protocol::Worker*>(worker); }

    // Unless it is nullptr, it gives each new node what takes the place of CUDA's driver.
    static inline std::unique_ptr<memory::Driver> (*gpu_driver)() = nullptr;

    weft_context_t* context = nullptr;
    weft_worker_t* worker = nullptr;

private:
    std::deque<Operation> operations_;
};

// These drive every node that the calling thread has made. The first fails the test if it takes too long.
bool progress_until(const std::function<bool()>& condition);
void progress_a_while();
Status wait(const Operation& operation);

// Waits until a message that matches has arrived.
weft_tag_info_t arrival(const Node& node, const weft_tag_filter_t& filter,
                        weft_message_t** message = nullptr);

bool contains(std::string_view text, std::string_view part);

}  // namespace weft::test
