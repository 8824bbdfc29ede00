// Which interfaces a poll visits. One that only reads memory is visited each time. One that takes a system
// call is too, unless it stays idle while the others are busy: then its visits grow rare, and it is left
// armed, so that the helper thread tells of its next message.
#pragma once

#include "wireup/station.h"

namespace weft::protocol {

class Poller {
public:
    explicit Poller(wireup::Station& station);

    [[gnu::always_inline]] unsigned poll() {
        unsigned count = 0;
        for (transport::Interface* interface : cheap_) count += interface->progress();
        cheap_work_ += count;
        // The caller may be waiting for what has just come, so a visit gives way to that once.
        if (--countdown_ <= 0 && (count == 0 || countdown_ < 0)) [[unlikely]]
            count += poll_costly();
        return count;
    }

    // The time of an idle poll, in polls that make no system call.
    unsigned weight() const { return weight_; }

    // After an event.
    unsigned poll_all();

    // A costly interface expects an answer, or has more to write.
    void note_sent();

    // Whether sends and arrivals on costly interfaces have been following each other closely. Each long step
    // on another interface would then hold up that exchange.
    bool is_in_dialogue() const {
        return turns_ == enough_turns && Clock::now() - latest_turn_ < longest_turn;
    }

    // As Interface::arm.
    bool arm();

    Assisted assist() noexcept;

private:
    static constexpr unsigned enough_turns = 32;
    static constexpr Clock::duration longest_turn = std::chrono::microseconds(500);

    unsigned poll_costly();
    void note_found();
    void sort();

    std::vector<transport::Interface*> cheap_;
    unsigned cheap_work_ = 0;  // since the last costly visit
    int countdown_ = 0;
    unsigned weight_ = 1;
    unsigned visits_in_vain_ = 0;
    unsigned idle_polls_ = 0;  // since the last cheap work
    bool resting_ = false;
    bool has_heard_ = false;  // since the last send
    unsigned turns_ = 0;
    Clock::time_point latest_turn_;
    std::vector<transport::Interface*> costly_;
    std::vector<transport::Interface*> all_;
    Backstop& backstop_;
};

}  // namespace weft::protocol
