// Interfaces of the transport level for tests, and the one suite that runs on each transport.
#pragma once

#include <weft/transport.h>

#include <mutex>
#include <thread>

#include "support/node.h"

namespace weft::test {

struct RawPath {
    bool is_rdma() const {
        return transport == std::string_view("rc") || transport == std::string_view("ud");
    }

    const char* transport;
    bool is_faulty;
};
inline void PrintTo(const RawPath& path, std::ostream* to) {
    *to << path.transport << (path.is_faulty ? "_faulty" : "");
}

struct Arrival {
    weft_packet_t packet;
    std::string bytes;
    bool on_helper;
};

// Of a callback.
struct Outcome {
    int calls = 0;
    Status status = WEFT_IN_PROGRESS;
    std::string error;

    static void note(void* self, Status status);
    weft_send_params_t for_send(std::uint64_t flags = 0) {
        return {sizeof(weft_send_params_t), flags, note, this};
    }
    weft_lane_params_t for_lane() { return {sizeof(weft_lane_params_t), note, this}; }
};

// The payload that goes with a header.
std::string packet_pattern(std::uint64_t header, std::size_t size);

// One attempt, with that payload.
Status try_send(weft_lane_t* lane, unsigned id, std::uint64_t header, std::size_t size = 8);

// A context with one interface.
class Side {
public:
    using Handler = std::function<Status(const weft_packet_t&)>;
    using Pending = std::function<Status(weft_lane_t*, Status)>;

    explicit Side(const RawPath& path, weft_interface_params_t params = {}, const Strings& settings = {});
    Side(const Side&) = delete;
    Side& operator=(const Side&) = delete;
    ~Side();

    void close() { weft_interface_close(std::exchange(interface, nullptr)); }
    std::string address() const;
    weft_lane_t* connect(const std::string& address, Outcome* on_error = nullptr) const;

    void handle(unsigned id, std::uint64_t flags, Handler handler);
    Status enqueue(weft_lane_t* lane, Pending pending, std::uint64_t flags = 0);

    // The handler notes each packet, and keeps it if it may.
    void record(unsigned id, std::uint64_t flags = 0);
    std::size_t count() const;
    std::vector<Arrival> arrivals() const;

    // Whether the packets have the headers 0 to `total` - 1, each with its pattern.
    bool has_sequence(std::size_t total) const;

    weft_counters_t counters() const;

    // Whether a wait runs out, after those that weft's own timers may end.
    bool falls_asleep() const;

    weft_context_t* context = nullptr;
    weft_interface_t* interface = nullptr;
    weft_interface_info_t info{};

private:
    std::deque<Handler> handlers_;
    std::deque<Pending> entries_;
    mutable std::mutex mutex_;
    std::vector<Arrival> arrivals_;
};

bool is_helper_thread();

// Both fail the test if it takes too long. The first calls nothing of weft's.
bool eventually(const std::function<bool()>& condition);
bool drive(std::initializer_list<const Side*> sides, const std::function<bool()>& condition);

// On self, sender and receiver are one interface.
class Raw : public testing::TestWithParam<RawPath> {
protected:
    void open(const weft_interface_params_t& params = {}, const Strings& settings = {});
    void open_connected(const weft_interface_params_t& params = {}, const Strings& settings = {});
    Side& add_side(const weft_interface_params_t& params = {}, const Strings& settings = {});

    bool is_on(std::string_view transport) const { return transport == GetParam().transport; }
    bool is_on_rdma() const { return GetParam().is_rdma(); }
    bool is_on_network() const { return is_on("tcp") || is_on_rdma(); }
    bool until(const std::function<bool()>& condition) const { return drive({sender, receiver}, condition); }
    bool until_received(std::size_t total) const {
        return until([&] { return receiver->count() >= total; });
    }
    void a_while() const {
        until([rounds = 0]() mutable { return ++rounds > 200; });
    }

    // Repeats the attempt, with progress, while it lacks a resource.
    Status insist(const std::function<Status()>& attempt) const;
    Status flush() const;
    void send(unsigned id, std::uint64_t header, std::size_t size = 8) const;

    // The same, while the receiver makes no call.
    Status insist_unheard(const std::function<Status()>& attempt) const;
    Status flush_unheard() const;
    void send_unheard(unsigned id, std::uint64_t header, std::size_t size = 8) const;

    // Runs `calls` as an entry of the lane, so that the helper cannot come between them. They have the turn.
    void without_helper(const std::function<void()>& calls) const;

    // Sends from `header` on until the lane stays full, and returns the next header. `between` runs after
    // each refusal.
    static std::uint64_t fill(
        weft_lane_t* on, std::uint64_t header, std::size_t size,
        const std::function<void()>& between = [] {});

    Side* sender = nullptr;
    Side* receiver = nullptr;
    weft_lane_t* lane = nullptr;

private:
    std::deque<Side> sides_;
};

// For what takes a second interface, which self does not reach.
class RawApart : public Raw {};

// For what takes sleep, which the fault-injecting transport never allows.
class RawAsleep : public Raw {};

}  // namespace weft::test
