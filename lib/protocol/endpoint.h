// The caller's handle on a peer. Until its first use it holds only an address.
#pragma once

#include "protocol/peer.h"
#include "wireup/connection_manager.h"

namespace weft::protocol {

namespace stream {
struct Stream;
}

// Its list node stands in the worker's endpoints. It frees itself when it has closed.
class Endpoint : public ListNode {
public:
    // A client has no address yet, and one that weft makes for replies never gets any.
    Endpoint(Worker& owner, wireup::Address address, std::string_view name,
             const weft_endpoint_params_t& params, Channel channel);
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    ~Endpoint();

    Worker& worker;
    void* user_data;
    stream::Stream* stream = nullptr;

    // nullptr before the first use, and after a failure.
    Peer* working_peer() const { return working_peer_; }
    const Peer* peer() const { return peer_; }
    bool is_unused() const { return peer_ == nullptr && address_; }
    bool is_for_replies() const { return is_for_replies_; }  // weft has made it
    std::uint64_t remote_worker() const;                     // 0 until a client has its answer

    Channel channel() const { return channel_; }
    Channel remote_channel() const { return wireup::across(channel_); }
    bool has_connection() const { return wireup::is_connection(channel_); }

    Peer& connect() { return peer_ != nullptr ? *peer_ : connect_first(); }

    // As working_peer, but it is also found if only other endpoints have been used. Connects to nobody new.
    Peer* known_peer();

    // As connect, for a peer whose message is arriving.
    void bind(Peer& peer);

    // A client's server has accepted it.
    void move_to(const wireup::Address& address);

    Status status() const;  // reports a failure
    bool has_failed() const { return peer_ != nullptr && working_peer_ == nullptr; }
    std::string describe() const;

    // Whether mapped accesses may go ahead without entering the worker: it works, and no fence holds them.
    // Pairs with open_for_mapped, and so with the reply that has lifted a fence.
    bool is_open_for_mapped() const { return is_open_for_mapped_.load(std::memory_order_acquire); }
    void open_for_mapped() { is_open_for_mapped_.store(true, std::memory_order_release); }
    void close_for_mapped() { is_open_for_mapped_.store(false, std::memory_order_relaxed); }

    void send_started() { sends_++; }
    void complete_send(Request& send, Status result);

    // Completes the receives that name it. The program is told once its sends have completed too.
    void fail(Status status, Cause cause) noexcept;

    // Queues the error callback, if the endpoint has failed and nothing else has to come first.
    void tell_of_failure();
    void watch(weft_callback_t on_error, void* data);

    // The other end of its connection has closed.
    void disconnect();

    Status close(const weft_op_params_t& params, Request** request);
    bool is_closing() const { return is_closing_; }
    void finish_closing();

    // The program hears no more of it.
    void silence();

private:
    Peer& connect_first();
    void attach(Peer& peer);
    void end_receives(Status status, Cause cause);
    void end_queued_sends(Status status, Cause cause);
    bool is_error_due() const;  // its callback is queued
    void go_on_closing();
    bool has_to_wait() const;
    Peer* sending_peer() const;
    Endpoint* find_heir(bool forced);
    void stop_receiving(Endpoint* heir);
    void force_close(Endpoint* heir);
    std::string closed_sentence() const;

    Peer* working_peer_ = nullptr;
    Peer* peer_ = nullptr;
    std::uint32_t sends_ = 0;
    std::atomic<bool> is_open_for_mapped_ = false;
    bool disconnected_ = false;
    bool is_closing_ = false;
    const bool is_for_replies_;
    Request* closing_ = nullptr;
    Request* on_error_ = nullptr;  // made beforehand, so that a failure needs no memory
    const Channel channel_;
    wireup::Address address_;
    std::unique_ptr<char[]> name_;  // a string would take a fifth of an unused endpoint
};

}  // namespace weft::protocol
