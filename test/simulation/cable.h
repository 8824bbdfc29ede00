// A lane that is only memory. It takes every liberty that transport/interface.h allows: it refuses, delays,
// gives less room, reads a loan late, splits a divisible message, and stops a direct copy half-way.
#pragma once

#include <deque>

#include "transport/interface.h"

namespace weft::simulation {

// How unkind the lanes are. A fault happens one time in so many, or never for 0.
struct Weather {
    unsigned refusals = 0;
    unsigned refused_copies = 0;
    unsigned longest_delay = 0;  // in polls of the receiver
    bool forbids_copies = false;
    std::size_t capacity = 0;  // bytes in flight, past which a lane takes no more
};

struct Packet {
    transport::MessageId id;
    transport::Header header;
    std::vector<std::byte> bytes;
    transport::Bytes loan{};  // follows the bytes
    std::size_t delivered = 0;
    std::uint64_t delay = 0;
};

// One direction.
struct Strand {
    std::deque<Packet> packets;
    std::size_t bytes = 0;
    transport::Ending ending;  // its writer's
    std::atomic<std::uint64_t> word = 0;
};

using Cable = std::array<Strand, 2>;

class Plug final : public transport::Lane {
public:
    Plug(std::shared_ptr<Cable> cable, bool is_caller, bool lends, const Weather& weather);

    bool send_short(transport::MessageId id, transport::Header header, const void* payload,
                    std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override;
    void commit(transport::MessageId id, transport::Header header, std::size_t size) override;

    void hold(bool on) override { is_holding_ = on; }
    void gather(bool on) override;
    bool lend(transport::MessageId id, transport::Header header, transport::Bytes prefix,
              transport::Bytes payload) override;
    transport::Ticket latest_ticket() const override { return flushed_ + held_.size(); }
    transport::Ticket flush() override;
    void move_loan(std::byte* spare) override;
    bool has_delivered(transport::Ticket ticket) const override { return ticket <= flushed_; }

    bool can_read_peer() override { return !lends_; }
    bool can_write_peer() override { return !lends_; }
    bool read_peer(transport::Runs local, transport::Runs remote, std::size_t size) override;
    bool write_peer(transport::Runs local, transport::Runs remote, std::size_t size) override;
    std::atomic<std::uint64_t>* shared_word(transport::Side side) override;

    transport::Traffic traffic() const override { return traffic_; }
    std::uint64_t unread() const override { return in_.bytes; }

    unsigned deliver(transport::Sink& sink);

    // The peer's end, once all before it has been delivered.
    const transport::Ending* ending() const;

    // A crash loses some of what is on its way.
    void pull_out(bool crashes);

    void* owner = nullptr;
    bool is_ready = false;

    // Of all that any lane has sent, to tell whether two runs were the same.
    static inline std::uint64_t digest = 0;

private:
    bool refuses() const;
    void submit(transport::MessageId id, transport::Header header, transport::Bytes bytes,
                transport::Bytes loan = {});
    void release_oldest();
    transport::Then deliver_oldest(transport::Sink& sink);
    bool copy(transport::Runs to, transport::Runs from, std::size_t size);

    const std::shared_ptr<Cable> cable_;
    Strand& out_;
    Strand& in_;
    const bool lends_;
    const Weather& weather_;
    std::vector<std::byte> room_;
    std::deque<Packet> held_;
    transport::Ticket flushed_ = 0;
    bool is_holding_ = false;
    bool is_gathering_ = false;
    transport::Traffic traffic_;
    transport::Ending fault_;
};

}  // namespace weft::simulation
