// The caller's handle on a peer. Until its first use it holds only an address.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol {

std::string name_of_worker(std::uint64_t worker);

// Its list node stands in the worker's endpoints. It frees itself when it has closed.
class Endpoint : public ListNode {
public:
    Endpoint(Worker& owner, transport::Bytes address, const char* name);
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    ~Endpoint() { unlink(); }

    Worker& worker;

    Peer* peer() const { return peer_; }
    Peer& connect();

    void send_started() { sends_++; }
    void complete_send(Request& send, Status result);

    Status close(const weft_op_params_t& params, Request** request);

private:
    Peer* peer_ = nullptr;
    std::size_t sends_ = 0;
    Request* closing_ = nullptr;
    wireup::Address address_;
    std::string name_;
    std::size_t device_;
};

}  // namespace weft::protocol
