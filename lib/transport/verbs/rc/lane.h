// A reliable queue pair to one peer. A message takes one credit, which the receiver returns once a handler
// has had it.
#pragma once

#include "transport/verbs/interface.h"
#include "transport/verbs/rc/ring.h"
#include "transport/verbs/rc/stock.h"

namespace weft::transport::verbs {

class ReliableLane final : public Lane {
public:
    ReliableLane(Interface& interface, Stock& stock);
    ~ReliableLane() override;

    // messages.cpp
    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override;
    void commit(MessageId id, Header header, std::size_t size) override;
    void hold(bool on) override { queue_.is_holding = on; }
    void gather(bool on) override;
    bool lend(MessageId id, Header header, Bytes prefix, Bytes payload) override;
    Ticket latest_ticket() const override { return queue_.latest(); }
    Ticket flush() override;
    bool has_delivered(Ticket ticket) const override;
    std::optional<unsigned> credit() const override { return static_cast<std::uint16_t>(limit_ - sent_); }
    unsigned resume() override;
    bool has_output() const override {
        return queue_.has_chain() || queue_.is_partial || owed_ != 0 || queue_.error != 0;
    }

    // accesses.cpp
    memory::AdapterId peer_adapter() const override { return peer_location.adapter; }
    std::size_t put(Bytes from, Remote to) override;
    std::size_t get(std::span<std::byte> to, Remote from) override;
    std::size_t put_pinned(Bytes from, const memory::Pin& pin, Remote to) override;
    std::size_t get_pinned(Bytes to, const memory::Pin& pin, Remote from) override;
    bool update(memory::WordUpdate update, void* result, Remote at) override;
    void fence() override { queue_.fence(); }

    // arrivals.cpp
    bool has_message() override;
    Then deliver(Sink& sink) override;
    bool is_polled() const override { return ring_ != nullptr; }
    bool take_arrival(ReceiveBuffer& buffer, unsigned& work);  // returns whether it has kept the buffer
    void recall_ring();

    // life.cpp
    std::uint32_t number() const { return end_.number; }
    void withdraw() override { interface_.withdraw(*this); }
    void introduce(Card& own) const override;
    void join(const Card& peer) override;
    void begin() override { is_open_ = true; }
    bool check() override;
    void count_into(Datagram& goodbye) const override;
    void take_goodbye(const Datagram& goodbye) override;
    void take_completion(std::uint64_t id);
    [[gnu::cold]] void take_error(ibv_wc_status status);
    void shut() override;

private:
    // The notices that wait for room, as bits, and one for a probe.
    static constexpr std::uint8_t bit_of(Frame::Notice notice) { return 1 << (notice - Frame::credit); }
    static constexpr std::uint8_t probe_bit = 0x80;

    // Of a lent message that takes several sends.
    struct Rest {
        MessageId id;
        Header header;
        Bytes payload;
        memory::Pin pin;
    };

    bool is_clear() const { return is_open_ && !queue_.is_partial && !ending; }
    bool has_credit() const { return static_cast<std::uint16_t>(sent_) != limit_; }
    Frame next_frame(MessageId id, Header header, std::size_t size);
    bool send_to_ring(MessageId id, Header header, const void* payload, std::size_t size);
    void send_buffer(std::byte* buffer, const Frame& frame, std::size_t size, Bytes lent = {},
                     memory::Pin pin = {});
    bool send_piece(Bytes prefix);
    bool send_notice(Frame::Notice notice);
    void owe(std::uint8_t bit);
    void note_posted();
    ibv_send_wr& begin_access(ibv_wr_opcode opcode);
    std::size_t post_pinned(ibv_wr_opcode opcode, Bytes local, const memory::Pin& pin, Remote remote);
    memory::Pin pin_for(Bytes bytes, unsigned access);

    void take_limit(std::uint16_t limit);
    void take_notice(const Frame& frame);
    void note_consumed(const Frame& frame, std::size_t size);
    [[gnu::cold]] void offer_ring();
    void free_ring();

    static std::pair<OwnedQueuePair, std::size_t> create(const Port& port, Stock& stock);
    ReliableLane(Interface& interface, Stock& stock, std::pair<OwnedQueuePair, std::size_t> created);

    Interface& interface_;
    Stock& stock_;
    OwnedQueuePair queue_pair_;
    const QueueEnd end_;
    bool is_open_ = false;
    bool is_gathering_ = false;
    std::uint8_t owed_ = 0;

    std::uint64_t sent_ = 0;
    std::uint16_t limit_ = 0;
    Remote peer_ring_{};
    Ticket latest_access_ = 0;
    std::uint64_t unpinnable_end_ = 0;  // of the buffer that was refused last, and is being copied
    Rest rest_{};

    std::uint64_t consumed_ = 0;
    std::uint64_t told_limit_ = 0;
    std::size_t window_ = 0;
    std::unique_ptr<PolledRing> ring_;
    std::uint64_t offer_ring_at_ = UINT64_MAX;
    std::uint64_t ring_ends_at_ = UINT64_MAX;
    std::uint64_t consumed_at_check_ = 0;
    std::uint64_t messages_per_ring_ = 256;  // doubles with each ring that is recalled
    bool is_ring_recalled_ = false;

    SendQueue queue_;
};

}  // namespace weft::transport::verbs
