// A lane that passes each call on to another. It is the base of those that watch or disturb some calls.
#pragma once

#include "transport/interface.h"

namespace weft::transport {

class LaneWrapper : public Lane {
public:
    explicit LaneWrapper(Lane& wrapped) : inner_(wrapped) {}

    Lane& inner() const { return inner_; }

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override {
        return inner_.send_short(id, header, payload, size);
    }
    std::span<std::byte> reserve(std::size_t size) override { return inner_.reserve(size); }
    void commit(MessageId id, Header header, std::size_t size) override { inner_.commit(id, header, size); }
    void unreserve() override { inner_.unreserve(); }
    void fill(std::span<std::byte> room, const std::byte* from) override { inner_.fill(room, from); }
    void hold(bool on) override { inner_.hold(on); }
    void gather(bool on) override { inner_.gather(on); }
    bool lend(MessageId id, Header header, Bytes prefix, Bytes payload) override {
        return inner_.lend(id, header, prefix, payload);
    }
    Ticket latest_ticket() const override { return inner_.latest_ticket(); }
    Ticket flush() override { return inner_.flush(); }
    void move_loan(std::byte* spare) override { inner_.move_loan(spare); }
    bool has_delivered(Ticket ticket) const override { return inner_.has_delivered(ticket); }
    memory::AdapterId peer_adapter() const override { return inner_.peer_adapter(); }
    std::size_t put(Bytes from, Remote to) override { return inner_.put(from, to); }
    std::size_t get(std::span<std::byte> to, Remote from) override { return inner_.get(to, from); }
    bool update(memory::WordUpdate update, void* result, Remote at) override {
        return inner_.update(update, result, at);
    }
    std::size_t put_pinned(Bytes from, const memory::Pin& pin, Remote to) override {
        return inner_.put_pinned(from, pin, to);
    }
    std::size_t get_pinned(Bytes to, const memory::Pin& pin, Remote from) override {
        return inner_.get_pinned(to, pin, from);
    }
    void fence() override { inner_.fence(); }
    bool is_answered() const override { return inner_.is_answered(); }
    bool can_read_peer() override { return inner_.can_read_peer(); }
    bool can_write_peer() override { return inner_.can_write_peer(); }
    bool read_peer(Runs local, Runs remote, std::size_t size) override {
        return inner_.read_peer(local, remote, size);
    }
    bool write_peer(Runs local, Runs remote, std::size_t size) override {
        return inner_.write_peer(local, remote, size);
    }
    bool confirm_read(std::size_t size) override { return inner_.confirm_read(size); }
    std::atomic<std::uint64_t>* shared_word(Side owner) override { return inner_.shared_word(owner); }
    void withdraw() override { inner_.withdraw(); }
    std::optional<unsigned> credit() const override { return inner_.credit(); }
    Traffic traffic() const override { return inner_.traffic(); }
    std::uint64_t unread() const override { return inner_.unread(); }

private:
    Lane& inner_;
};

}  // namespace weft::transport
