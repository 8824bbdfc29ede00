// The two channels between this worker and one peer. A handshake brings the lane to life in three steps,
// in any order: it attaches the peer's channel, names the peer's process, and opens this side for sending.
#pragma once

#include "transport/shm/pace.h"
#include "transport/shm/pool.h"
#include "transport/shm/process.h"
#include "transport/shm/segment.h"
#include "transport/shm/store_choice.h"

namespace weft::transport::shm {

class Handshakes;

constexpr const char* closed_reason = "it destroyed its worker, or broke the connection off";

class Lane final : public transport::Lane {
public:
    Lane(std::uint64_t peer, MappedChannel out, Pool& pool, Handshakes& handshakes);

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override;
    void fill(std::span<std::byte> room, const std::byte* from) override;
    void commit(MessageId id, Header header, std::size_t size) override;
    bool can_read_peer() override { return is_process_proven() && process->may_read(); }
    bool can_write_peer() override { return is_process_proven() && process->may_write(); }
    bool read_peer(Runs local, Runs remote, std::size_t size) override;
    bool write_peer(Runs local, Runs remote, std::size_t size) override;
    bool confirm_read(std::size_t size) override;
    std::atomic<std::uint64_t>* shared_word(Side side) override;
    Traffic traffic() const override;
    std::uint64_t unread() const override { return is_attached() && has_message() ? cache_line : 0; }

    std::uint32_t number() const { return out_.number; }

    void attach(Segment&& segment, MappedChannel in);
    bool is_attached() const { return peer_.has_value(); }
    bool is_attached_to(std::uint32_t channel) const { return is_attached() && in_.number == channel; }

    // Returns false if it was open.
    bool open_for_sending() { return !std::exchange(open_, true); }

    bool has_message() const { return reader_.is_ready(reader_.peek()); }

    bool is_resting() { return pace_.is_resting(); }
    void expect_more() const { reader_.expect_more(); }

    // Uses a poll that found nothing: to fetch the pool lines that the next message is likely to take, or, if
    // no other lane needs looking at, to watch for an answer. Returns whether one has come.
    bool use_idle_poll(bool is_alone) {
        if (warmed_ < to_warm_) [[unlikely]] {
            warm_next_room();
            return false;
        }
        if (!is_alone || !writer_.has_written_just_one() || !pace_.take_vigil()) return false;
        for (unsigned look = 0; look < Pace::looks_per_vigil; look++) {
            Pace::wait_between_looks();
            expect_more();
            if (has_message()) return true;
        }
        return false;
    }
    unsigned deliver(const Sink& sink);

    bool is_stalled() const { return stalled_at_ == reader_.position(); }

    // Whether nothing has arrived since the last call.
    bool was_idle() { return std::exchange(position_seen_, reader_.position()) == reader_.position(); }
    bool is_cold() const { return cold_; }
    void set_cold(bool cold);

    // Before a sleep: asks the reader to ring when it makes room, if a message was refused since the last
    // call, or if other lanes need the blocks that this one holds. Returns whether that request is new.
    bool ask_for_room(bool for_others);

    // Pairs with close. All the peer's records can be seen once this is true.
    bool peer_has_closed() const { return is_attached() && in_->closed.load(std::memory_order_acquire); }

    bool peer_has_died() const { return process && process->reported_dead(); }

    // Returns once the peer can no longer write to this process.
    void close();

    // The peer has this side's channel, or will find it when it next polls.
    bool may_be_read() const { return open_ || is_attached(); }

    // Pairs with close.
    bool peer_has_let_go() const { return out_->left.load(std::memory_order_acquire); }

    // For a peer that will read no more.
    void reclaim_blocks() { loan_.repay(UINT64_MAX); }

    const std::uint64_t worker;
    void* owner = nullptr;
    std::optional<Process> process;
    Descriptor second_socket;  // if both sides called at once, the peer may be watching either
    Ending ending;

private:
    bool is_process_proven() { return is_attached() && process && process->is_proven(peer_->owner()); }
    bool has_room(std::size_t size) { return writer_.fits(size) || find_room(size); }
    bool send_any_short(MessageId id, Header header, const void* payload, std::size_t size);
    bool spill(MessageId id, Header header, const void* payload, std::size_t size);
    void own_next_lines(std::size_t size);
    void warm_next_room();
    bool find_room(std::size_t size);
    unsigned stall(unsigned delivered);
    Then deliver_from_pool(Sink::Handler handler, Record& record, std::size_t size);

    // Going cold races with this load. The reader's sweep finds what the race leaves behind, and so does its
    // second look before a long sleep, since only the CPU can put the load ahead of the record.
    void notify_reader() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (out_->cold.load(std::memory_order_relaxed)) [[unlikely]]
            ring_doorbell();
    }
    void return_space();
    void ring_doorbell();

    MappedChannel out_;
    RingWriter writer_;
    RingReader reader_;
    Pace pace_;
    Pool& pool_;
    Loan loan_;
    std::size_t to_warm_ = 0;  // bytes at the loan's offset
    std::size_t warmed_ = 0;
    PoolReference reference_{};
    StoreChoice store_choice_;
    bool open_ = false;
    bool reserved_in_pool_ = false;
    bool pool_faulted_in_ = false;  // the peer's
    bool cold_ = true;
    bool refused_ = false;
    Traffic outside_rings_;
    Handshakes& handshakes_;
    std::uint64_t position_seen_ = UINT64_MAX;
    std::uint64_t stalled_at_ = UINT64_MAX;
    MappedChannel in_;
    std::optional<Segment> peer_;
};

}  // namespace weft::transport::shm
