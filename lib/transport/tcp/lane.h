// One socket to one peer. It refuses messages until a handshake has brought the socket.
#pragma once

#include <compare>

#include "transport/tcp/call.h"
#include "transport/tcp/input.h"
#include "transport/tcp/output.h"

namespace weft::transport::tcp {

class Interface;

// The two ends of a pair of interfaces keep one socket for each path.
struct LaneKey {
    std::uint64_t worker;
    std::uint32_t device;
    std::uint32_t path;
    bool own_call;  // an interface that calls itself holds both ends

    auto operator<=>(const LaneKey&) const = default;  // NOLINT(modernize-use-nullptr): it sees a hidden 0
};

class Lane final : public transport::Lane {
public:
    Lane(Interface& interface, BufferCache& buffers, std::size_t& send_buffers_left, const LaneKey& name)
        : key(name), input(buffers), interface_(interface), output_(buffers, send_buffers_left) {}

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override;
    void commit(MessageId id, Header header, std::size_t size) override;
    void unreserve() override { output_.give_back_if_empty(); }
    void hold(bool on) override { holding_ = on; }
    void gather(bool on) override;
    bool lend(MessageId id, Header header, Bytes prefix, Bytes payload) override;
    Ticket latest_ticket() const override { return output_.taken(); }
    Ticket flush() override;
    void move_loan(std::byte* spare) override { output_.move_last_piece(spare); }
    bool has_delivered(Ticket ticket) const override { return delivered() >= ticket; }
    void withdraw() override;
    Traffic traffic() const override { return {output_.written(), input.received()}; }
    std::uint64_t unread() const override;

    void attach(Descriptor connected, std::chrono::milliseconds keepalive_time);
    int socket() const { return socket_.get(); }

    bool has_output() const { return !output_.empty() && error_ == 0; }

    // Returns whether the socket took anything.
    bool write();

    // Notes why the input has ended.
    void end_with_input();

    // Looks at a lane that has written, whose host the kernel's keepalive does not watch until all of that
    // has arrived. Returns whether to look again, after a tenth of the keepalive time.
    bool check_host();

    // To be repeated until it returns true: then the goodbye has left, and all before it has arrived.
    bool say_goodbye();
    Ticket delivered() const;

    // The peer learns at once, and what the kernel still holds is lost.
    void reset_on_close() const;

    const LaneKey key;
    void* owner = nullptr;
    std::unique_ptr<Call> call;  // while this side is calling
    Input input;
    Ending ending;

    // The interface's marks.
    bool is_unfinished = false;
    bool was_read = false;
    bool awaits_room = false;
    bool is_muted = false;  // its input is stalled, so more of it is no news
    bool needs_checks = false;
    bool has_left = false;

private:
    std::byte* room_for(std::size_t size);
    void added();

    Interface& interface_;
    Descriptor socket_;
    Output output_;
    bool holding_ = false;
    std::optional<Ticket> gathering_from_;
    bool blocked_ = false;  // the socket did not take all at the last attempt
    int error_ = 0;         // of a write
    std::optional<Ticket> before_goodbye_;
    std::uint32_t segments_seen_ = 0;
    unsigned silent_checks_ = 0;
};

}  // namespace weft::transport::tcp
