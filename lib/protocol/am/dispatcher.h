// Runs a worker's handlers. A message that is all there goes to its handler where it lies, from inside its
// interface's progress; any other waits as a parcel.
//
// A handler runs outside the gate, so it may call anything, and so may other threads meanwhile. Since an
// interface may be in mid-poll, nothing polls, connects or drops a lane while is_running.
#pragma once

#include <thread>

#include "protocol/am/parcels.h"

namespace weft::protocol::am {

struct Handler {
    weft_am_handler_t function = nullptr;
    void* user_data = nullptr;
    std::uint64_t flags = 0;
};

class Dispatcher {
public:
    Dispatcher(Worker& worker, std::size_t alignment, bool shared)
        : parcels(worker, alignment), shared_(shared), worker_(worker) {}

    // While it lasts, arriving messages are stored: the program is in a call that runs no handler.
    class Hush {
    public:
        explicit Hush(Dispatcher& dispatcher) : dispatcher_(dispatcher) { dispatcher.phase_ = Phase::hushed; }
        Hush(const Hush&) = delete;
        Hush& operator=(const Hush&) = delete;
        ~Hush() { dispatcher_.phase_ = Phase::open; }

    private:
        Dispatcher& dispatcher_;
    };

    void set_handler(std::uint16_t id, const Handler& handler);

    bool is_running() const { return phase_ == Phase::running; }
    bool is_running_in_this_thread() const {
        return is_running() && (!shared_ || thread_ == std::this_thread::get_id());
    }

    // Returns false if the message has to be stored.
    bool run_in_place(Peer& peer, transport::Header envelope, const std::byte* header, const std::byte* data,
                      std::size_t length);

    bool has_parcels() const { return !parcels.inboxes.empty(); }
    bool has_parcels_ready() const;

    // Returns 0 if none could move on.
    unsigned run_parcels();

    Status receive(weft_handle_t handle, Payload& payload, const weft_op_params_t& params, Request** request);
    void release(weft_handle_t handle, Status status);

    Parcels parcels;

private:
    enum class Phase : std::uint8_t { open, hushed, running };

    Status run(const Handler& handler, const weft_am_message_t& message);
    bool find_reply(Peer& peer, Channel channel, const Handler& handler, weft_am_message_t& message);
    void serve(Parcel& parcel);
    void deliver(Parcel& parcel, const Handler& handler, weft_am_message_t& message);
    void discard(Parcel& parcel, Status status);
    [[gnu::cold]] void warn_of_missing_handler(Parcel& parcel);
    Parcel& kept(weft_handle_t handle) const;
    bool is_in_place(weft_handle_t handle) const {
        return in_place_ != nullptr && in_place_->handle == handle;
    }

    Phase phase_ = Phase::open;
    const bool shared_;
    std::thread::id thread_;                       // of the running handler, if there are several
    const weft_am_message_t* in_place_ = nullptr;  // until its handle is used up
    std::vector<Handler> handlers_;
    Worker& worker_;
};

}  // namespace weft::protocol::am
