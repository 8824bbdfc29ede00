// What the lanes to one peer share: the transport's lane, and the operations in progress on it. A link lasts
// until the peer has ended and the program holds nothing of it. Its callbacks run in settle alone, and only
// there or outside all callbacks is a lane freed, so a callback cannot pull anything away from under weft.
#pragma once

#include <optional>

#include "protocol/raw/access.h"
#include "protocol/raw/address.h"
#include "protocol/raw/lane.h"
#include "protocol/raw/wire.h"

namespace weft::protocol::raw {

struct Completion {
    weft_callback_t callback;
    void* user_data;
};

// Over one link or several.
struct Flush {
    Completion completion;
    std::size_t links_left = 0;
    transport::Ending failure{};
};

// It stands in the list of Links while it is busy.
class Link : public ListNode {
public:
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

    // For a lent payload. The room comes first.
    void make_room_for_loan() { loans_.make_room(); }
    void await_loan(transport::Ticket ticket, Completion completion);

    bool is_flushed();
    void make_room_for_flush() { flushes_.make_room(); }
    void await_flush(const std::shared_ptr<Flush>& flush);

    // Runs the callbacks that are due. Returns 0 if there were none.
    unsigned settle(Runner runner);
    bool is_due();
    bool is_flushing() const { return !flushes_.empty(); }
    bool needs_settling() const { return !loans_.empty() || is_flushing() || has_lanes_to_end_; }
    bool is_unused() const { return ending_ && !needs_settling() && lanes.size() == 1 && buffers == 0; }

    transport::Traffic traffic() const { return wire != nullptr ? wire->traffic() : final_traffic_; }
    weft_counters_t counters_of(const Lane& lane) const;
    void print_counters(const Lane& lane) const noexcept;

    Interface& interface;
    transport::Lane* wire = nullptr;  // until its end
    bool is_open = false;             // the wire takes messages
    bool is_holding = false;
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

private:
    struct Loan {
        transport::Ticket ticket;
        Completion completion;
    };
    struct FlushShare {
        transport::Ticket ticket;
        std::shared_ptr<Flush> flush;
    };

    bool has_delivered(transport::Ticket ticket) const;
    unsigned complete_loans();
    unsigned complete_flushes();
    unsigned end_lanes(Runner runner);
    void free_lane(Lane& lane);

    Fifo<Loan> loans_;
    Fifo<FlushShare> flushes_;
    bool has_lanes_to_end_ = false;
    transport::Ticket written_ = 0;
    transport::Ticket finally_delivered_ = 0;
    transport::Traffic final_traffic_;
    transport::Ending ending_;
};

}  // namespace weft::protocol::raw
