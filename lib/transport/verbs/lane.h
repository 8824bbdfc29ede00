// What the lanes of rc and ud share: their handshake, the buffers that have arrived, and their end.
#pragma once

#include <algorithm>
#include <compare>

#include "transport/verbs/datagrams.h"

namespace weft::transport::verbs {

constexpr const char* breach_reason = "it sent a message that breaks the protocol";

struct LaneKey {
    std::uint64_t worker;
    memory::AdapterId adapter;
    std::uint8_t port;
    std::uint32_t path;

    auto operator<=>(const LaneKey&) const = default;  // NOLINT(modernize-use-nullptr): it sees a hidden 0
};

class Lane : public transport::Lane {
public:
    // It is confirmed once the peer has joined too, and open once the sink knows.
    enum class State : std::uint8_t { calling, joined, confirmed, open };

    Traffic traffic() const override { return traffic_; }
    std::uint64_t unread() const override { return unread_; }
    bool is_answered() const override { return is_heard; }

    // The handshake.
    virtual void introduce(Card& /*own*/) const {}
    virtual void join(const Card& /*peer*/) {}
    virtual void begin() {}

    // Passes the next message to its handler, and takes it unless that says `again`. There must be one.
    virtual bool has_message() = 0;
    virtual Then deliver(Sink& sink) = 0;

    // Messages come that no completion tells of.
    virtual bool is_polled() const { return false; }

    // Sends what has had to wait. The first returns 0 if nothing moved.
    virtual unsigned resume() = 0;
    virtual bool has_output() const = 0;

    // While it is among the timed lanes. Returns how many ticks may pass before the next call, or 0 to leave.
    virtual unsigned tick(unsigned /*passed*/) { return 0; }

    // Sixteen times in the keepalive time. Returns whether to ask the peer by datagram, and to give it up if
    // it stays silent.
    virtual bool check() = 0;

    // How many messages or pieces have gone each way, for a goodbye and from one.
    virtual void count_into(Datagram& goodbye) const = 0;
    virtual void take_goodbye(const Datagram& goodbye) = 0;

    // Once it has an ending: the adapter touches no more memory for it. What has arrived stays.
    virtual void shut() {}

    LaneKey key{};
    Session session = 0;
    Session peer_session = 0;
    Location peer_location{};
    Destination destination;
    Token token{};  // the peer's, if this side calls
    void* owner = nullptr;
    State state = State::calling;
    Ending ending;

    // The interface's marks.
    std::uint8_t sets = 0;
    bool is_stalled = false;
    bool is_heard = false;
    bool is_shut = false;
    bool is_cut_off = false;  // what has arrived is not delivered
    bool needs_no_last_word = false;
    unsigned silent_checks = 0;
    unsigned ticks = 0;

protected:
    Then call_handler(Sink& sink, MessageId id, Header header, Bytes payload) const {
        if (id >= message_ids) [[unlikely]]
            reject();
        return sink.handlers[id](owner, header, payload.data(), payload.size());
    }

    [[noreturn, gnu::cold]] static void reject() { throw Error(WEFT_ERR_PROTOCOL, breach_reason); }

    List<ReceiveBuffer> inbox_;
    Traffic traffic_;
    std::uint64_t unread_ = 0;
};

}  // namespace weft::transport::verbs
