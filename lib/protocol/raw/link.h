// What the lanes to one peer share: the transport's lane, and the operations in progress on it. A link lasts
// until the peer has ended and the program holds nothing of it. Its callbacks run in settle alone, and only
// there or outside all callbacks is a lane freed, so a callback cannot pull anything away from under weft.
#pragma once

#include <optional>

#include "protocol/raw/access.h"
#include "protocol/raw/address.h"
#include "protocol/raw/origin.h"
#include "protocol/raw/wire.h"
#include "protocol/rma/target.h"

namespace weft::protocol::raw {

// Over one link or several.
struct Flush {
    Completion completion;
    std::size_t links_left = 0;
    transport::Ending failure{};
};

// It stands in the list of Links while it is busy.
class Link : public ListNode {
public:
    // Packets of the kind that it names go straight to the wire. For any other, prepare_slowly comes first.
    enum class Mode : std::uint8_t { at_once, holding, unprepared };
    static Mode mode_for(bool may_wait) { return static_cast<Mode>(may_wait); }

    Link(Interface& owner, std::uint64_t peer_id);
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    // The one that handlers get.
    Lane& answering() { return lanes.front(); }
    Lane& add_lane(const weft_lane_params_t& params);
    void close(Lane& lane);

    // Packets that were set aside come before the end.
    bool has_failed() const { return ending_ && set_aside == 0; }
    Status status() const;
    [[gnu::cold]] Status report_end() const noexcept;
    void end(const transport::Ending& ending) noexcept;

    // Whether a packet that is set aside was sent ahead of the fence that began this epoch.
    bool has_aside_before(Epoch later) const { return set_aside != 0 && later != first_epoch_aside; }

    void fence();

    // For what is no packet.
    void hold(bool on) {
        if (!lends || mode == mode_for(on)) return;
        mode = Mode::unprepared;
        wire->hold(on);
    }

    // For a lent payload. The room comes first.
    void make_room_for_loan() { loans_.make_room(); }
    void await_loan(transport::Ticket ticket, Completion completion);

    // The same for the latest access, whose last piece the wire has taken only after the call.
    void await_put(transport::Ticket ticket, Completion completion);

    bool is_flushed();
    void make_room_for_flush() { flushes_.make_room(); }
    void await_flush(const std::shared_ptr<Flush>& flush);

    // Runs the callbacks that are due. Returns 0 if there were none.
    unsigned settle(Runner runner);
    bool is_due();
    bool is_flushing() const { return !flushes_.empty(); }
    bool needs_settling() const;
    bool is_unused() const { return ending_ && !needs_settling() && lanes.size() == 1 && buffers == 0; }

    transport::Traffic traffic() const { return wire != nullptr ? wire->traffic() : final_traffic_; }
    weft_counters_t counters_of(const Lane& lane) const;
    void print_counters(const Lane& lane) const noexcept;

    Interface& interface;
    transport::Lane* wire = nullptr;  // until its end
    bool is_open = false;             // the wire takes messages
    Mode mode = Mode::unprepared;
    const bool lends;
    bool was_refused = false;
    bool is_busy = false;
    Epoch epoch = 0;
    std::list<Lane> lanes;
    Counters received;
    std::size_t buffers = 0;    // that hold its packets
    std::size_t set_aside = 0;  // of those
    Epoch first_epoch_aside = 0;
    std::uint64_t full_in_run = 0;  // of Turns
    const std::uint64_t peer;
    std::optional<Address> postponed;  // a handler has asked to connect there
    std::list<Link>::iterator place;
    Origin origin{*this};
    rma::Target target;

private:
    struct Loan {
        transport::Ticket ticket;
        Completion completion;
    };
    struct FlushShare {
        transport::Ticket ticket;
        std::uint64_t sequence;  // of the latest access
        std::shared_ptr<Flush> flush;
    };

    bool has_delivered(transport::Ticket ticket) const;
    transport::Ticket own_ticket() const;
    unsigned send_rest();
    unsigned complete_loans();
    unsigned complete_flushes();
    unsigned end_lanes(Runner runner);
    void free_lane(Lane& lane);

    Fifo<Loan> loans_;
    Fifo<FlushShare> flushes_;
    bool has_lanes_to_end_ = false;
    transport::Ticket written_ = 0;
    transport::Ticket before_replies_ = 0;  // between these two the wire has taken only the target's replies
    transport::Ticket after_replies_ = 0;
    transport::Ticket finally_delivered_ = 0;
    transport::Traffic final_traffic_;
    transport::Ending ending_;
};

}  // namespace weft::protocol::raw
