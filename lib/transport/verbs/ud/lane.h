// Messages to one peer as numbered datagrams. A message is kept until all its pieces are acknowledged. The
// network keeps datagrams in order, so a piece or a question that comes early proves a loss, and the sender
// then goes back to the first that is missing.
#pragma once

#include "base/buffer_cache.h"
#include "base/fifo.h"
#include "transport/verbs/interface.h"

namespace weft::transport::verbs {

// What the lanes of one ud interface share.
struct DatagramStock {
    BufferCache buffers;
    std::size_t send_buffers_left;
    std::size_t receive_buffers_held = 0;                             // or claimed
    alignas(cache_line) std::array<std::byte, max_buffered> whole{};  // a message of several pieces
};

class DatagramLane final : public Lane {
public:
    DatagramLane(Interface& interface, DatagramStock& stock) : interface_(interface), stock_(stock) {}
    ~DatagramLane() override;

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override;
    void commit(MessageId id, Header header, std::size_t size) override;
    void unreserve() override;
    Ticket latest_ticket() const override { return taken_; }
    Ticket flush() override { return taken_; }
    bool has_delivered(Ticket ticket) const override;
    void withdraw() override { interface_.withdraw(*this); }

    void begin() override;
    bool has_message() override { return messages_ != 0; }
    Then deliver(Sink& sink) override;
    unsigned resume() override;
    bool has_output() const override { return sent_ != taken_ || owed_ != Owed::nothing; }
    unsigned tick(unsigned passed) override;
    bool check() override { return true; }
    void count_into(Datagram& goodbye) const override;
    void take_goodbye(const Datagram& goodbye) override;

    // Returns whether it has kept the buffer.
    bool take(ReceiveBuffer& buffer);

private:
    // In pieces: those that are unacknowledged, and those that the peer's handlers have not had.
    static constexpr std::uint64_t most_in_flight = 64;
    static constexpr std::uint64_t most_unconsumed = 256;

    enum class Owed : std::uint8_t { nothing, ack, gap };

    struct Piece {
        const std::byte* bytes;
        std::uint16_t size;
        MessageId id;
        Header header;
        std::span<std::byte> buffer;  // in its message's last piece
    };

    // sender.cpp
    bool transmit(Datagram::Kind kind, bool asks, const Piece& piece = {});
    void take_ack(const Datagram& head);
    void release(std::span<std::byte> buffer);

    // receiver.cpp
    bool claim(std::size_t buffers);
    bool take_piece(ReceiveBuffer& buffer);
    void owe(Owed answer);
    void give_back_front();

    Interface& interface_;
    DatagramStock& stock_;

    std::size_t piece_size_ = 0;  // 0 until it is open
    std::span<std::byte> room_;
    Fifo<Piece> unacknowledged_;
    std::uint64_t taken_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t furthest_ = 0;  // that has ever been sent
    std::uint64_t asked_ = 0;
    std::uint64_t acknowledged_ = 0;
    std::uint64_t peer_consumed_ = 0;
    std::uint64_t window_ = most_in_flight;  // halved by a loss
    unsigned ticks_without_ack_ = 0;
    bool is_starved_ = false;

    std::uint64_t received_ = 0;
    std::uint64_t consumed_ = 0;
    std::uint64_t told_received_ = 0;
    std::uint64_t told_consumed_ = 0;
    std::size_t messages_ = 0;  // in the inbox, with all their pieces
    std::size_t partial_ = 0;   // the bytes behind those
    std::size_t claimed_ = 0;   // receive buffers, for the rest of that message
    bool has_told_of_gap_ = false;
    Owed owed_ = Owed::nothing;
};

}  // namespace weft::transport::verbs
