// All lanes between a worker and one peer, whichever side opened them. Messages may arrive on any. This side
// sends its own on one, which it picks before the first and never changes, so their order needs no numbers.
#pragma once

#include <algorithm>
#include <optional>

#include "wireup/sizes.h"
#include "wireup/station.h"

namespace weft::wireup {

struct Link {
    static constexpr unsigned unranked = UINT32_MAX;

    transport::Lane* lane;
    const transport::Device* device;
    std::optional<Route> route{};  // unless only the peer asked for it
    unsigned rank = unranked;      // among this side's attempts at a lane for messages
    bool is_ready = false;
    bool is_used = false;
    bool is_for_messages = false;
    std::optional<transport::Profile> as_rail{};
    transport::Ticket mark = 0;
    std::uint64_t arrived = 0;  // at the latest look, once the peer is lost
};

// What a lane has carried. It outlasts the lane.
struct LaneRecord {
    const transport::Device* device;
    transport::Traffic traffic;
    bool is_for_messages;
};

struct Rails {
    std::size_t count = 0;
    std::array<transport::Lane*, most_rails> lanes{};
    std::array<transport::Profile, most_rails> profiles{};
    std::array<memory::Adapter*, most_rails> adapters{};  // of those that do RDMA
};

class Wiring {
public:
    explicit Wiring(Station& station) : station_(station) {}

    // Lets this side open lanes too.
    void aim_at(const Address& address, bool by_socket_address);
    bool is_aimed() const { return static_cast<bool>(address_); }

    // What the interfaces report.
    void opened(transport::Lane& lane, const transport::Device& device) {
        past_.reserve(past_.size() + links_.size() + 1);
        links_.push_back({&lane, &device});
    }
    void ready(transport::Lane& lane) {
        if (const auto link = link_of(lane); link != links_.end()) link->is_ready = true;
    }
    void ended(transport::Lane& lane, const transport::Ending& why) noexcept;

    // Goes on connecting, and returns the link for messages once there is one. Never called from a handler.
    const Link* connect();

    // Starts to connect the further lanes that large messages deserve, if it has not yet.
    void open_rails();

    // The ones that are ready now, or else the lane for messages.
    Rails rails(bool may_be_several);

    // That of a local device which may do RDMA beside the lane for messages, or nullptr.
    const transport::Profile* rdma_profile() const;

    // nullptr unless that lane does RDMA.
    memory::Adapter* adapter_for_messages() const;

    // The ready lanes that do RDMA, whichever side opened them; with `keys`, only those that they fit. Opens
    // none.
    Rails rdma_rails(const memory::AdapterKeys* keys);

    bool has_several_rails() const {
        return links_.size() > 1 &&
               std::ranges::count_if(links_, [](const Link& link) { return link.as_rail.has_value(); }) > 1;
    }

    // Whether all that was sent before the latest mark is at the peer's host.
    void mark();
    bool has_delivered() const;

    // The peer is lost. Other lanes may still have its last messages, until is_over.
    const transport::Ending& ending() const { return ending_; }
    bool is_over();
    bool has_links() const { return !links_.empty(); }
    std::string explain_ending() const;  // empty if the ending's reason says it all

    // The next connect finds the peer lost, with nothing to wait for.
    void give_up(const char* reason);

    void drop_all() noexcept;

    // For a worker that is about to destroy its interfaces.
    void forget_all() noexcept;

    std::span<const Link> links() const { return links_; }
    std::vector<LaneRecord> records() const;  // the lane for messages first
    std::string describe(bool with_gpu) const;

private:
    std::vector<Link>::iterator link_of(const transport::Lane& lane);
    Link* best_link(bool ready);
    const Link* adopt(Link& link);
    bool try_next_route();
    Link* open(Route route);
    Needs needs() const;
    void count_traffic(const Link& link);

    Station& station_;
    Address address_;
    bool by_socket_address_ = false;
    std::vector<Link> links_;
    std::vector<LaneRecord> past_;  // of those that carried anything
    std::vector<Setback> setbacks_;
    transport::Lane* messages_ = nullptr;
    const transport::Transport* transport_ = nullptr;  // of that lane
    unsigned attempts_ = 0;
    Clock::time_point next_attempt_{};
    Clock::time_point deadline_ = never;  // for a better lane to get ready, or for the last messages
    bool rails_are_open_ = false;
    transport::Ending ending_;
    bool is_given_up_ = false;
    bool found_no_route_ = false;
    unsigned looks_ = 0;
};

}  // namespace weft::wireup
