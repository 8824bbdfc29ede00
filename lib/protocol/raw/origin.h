// The accesses that a link makes. Nothing queues: one that cannot go now is refused. Emulated ones are
// numbered as they are taken, and each reply confirms all up to its own. Those that an adapter carries out
// are loans of the lane.
#pragma once

#include <optional>

#include "protocol/payload.h"
#include "protocol/raw/access.h"
#include "protocol/raw/lane.h"
#include "protocol/rma/access.h"

namespace weft::protocol::raw {

// What every access has. It has been checked against its key.
struct Order {
    rma::Place place;
    bool may_wait;  // WEFT_SEND_MORE
    Completion completion;
};

class Origin {
public:
    explicit Origin(Link& link) : link_(link) {}

    // origin.cpp. With no `pack`, `state` is the payload.
    Status put(Lane& lane, const Order& order, weft_pack_t pack, const void* state, std::size_t length);
    Status put_lent(Lane& lane, const Order& order, Payload payload);
    Status get(Lane& lane, const Order& order, Payload payload);
    Status update(Lane& lane, const Order& order, const weft_atomic_t& atomic, void* result);

    // Comes before the first packet after each fence.
    void note_packet() { has_packets_ = true; }
    void fence();

    // Packets too. A target reads a long get only as it sends the result, so what follows could change it.
    bool holds_all() const { return rest_ || confirmed_ < get_barrier_; }

    // Has a reply confirm all that has been taken.
    void ask();

    // On an open link: sends the rest of a put, and a question that had to wait. Returns 0 if nothing moved.
    unsigned advance();
    void end() noexcept;

    std::uint64_t latest() const { return sent_; }
    bool has_confirmed(std::uint64_t sequence) const { return confirmed_ >= sequence; }
    bool has_fetches() const { return !fetches_.empty(); }
    bool has_answered() const { return answered_ != 0; }
    bool has_output() const { return rest_ || asked_ < wanted_; }

    // results.cpp
    void on_ack(std::uint64_t token);
    void on_result(const std::byte* bytes, std::size_t size);
    std::byte* place_result(std::size_t size);
    void on_failed();
    void on_refused(std::uint64_t address) {
        note_failure({WEFT_ERR_ACCESS, address, std::min(confirmed_ + 1, sent_)});
        failure_.latest = sent_;
    }
    unsigned complete_fetches(Runner runner);

    // For a flush of the accesses up to `sequence` that has nothing left to wait for. Each failure is told
    // once.
    bool has_failure() const { return failure_.status != WEFT_OK || std::max(confirmed_, told_) < sent_; }
    void tell_failure(std::uint64_t sequence, transport::Ending& flush);

private:
    struct Failure {
        Status status = WEFT_OK;
        std::uint64_t address = 0;
        std::uint64_t earliest = 0;  // a refused access lies between these two
        std::uint64_t latest = 0;
    };

    struct Fetch {
        Payload payload;
        Completion completion;
        std::uint64_t sequence;
        Failure outcome;
        std::size_t received = 0;
        std::vector<std::byte> aside{};  // the latest of those bytes, which wait for a thread that may unpack
    };

    // Of a zero-copy put, or of a get by RDMA.
    struct Rest {
        Payload payload;
        transport::Header start;
        Completion completion;
        std::size_t offset = 0;
        bool has_lent = false;
        std::optional<std::uint32_t> adapter_key{};
        bool is_get = false;
    };

    Status admit(Lane& lane, bool is_mapped, bool fetches);
    template <class Mapped, class Emulated>
    Status start(Lane& lane, const Order& order, std::size_t length, bool fetches, Mapped mapped,
                 Emulated emulated);
    Status expect(const Order& order, const Payload& payload);
    Status start_pieces(const Order& order, Rest rest);
    bool send_pieces(Rest& rest);
    std::size_t send_piece(Rest& rest);

    // rdma.cpp. These give nothing if the access is to be emulated.
    std::optional<std::uint32_t> adapter_key(const Order& order) const;
    std::optional<Status> transfer_by_adapter(Lane& lane, const Order& order, const Payload& payload,
                                              bool is_get);
    std::optional<Status> update_by_adapter(Lane& lane, const Order& order, const weft_atomic_t& atomic,
                                            void* result);

    Fetch& awaited();
    void confirm(std::uint64_t sequence);
    void note_answered();
    bool unpack(Payload& payload, std::size_t offset, transport::Bytes bytes) const;
    void note_failure(Failure failure) {
        if (failure_.status == WEFT_OK) failure_ = failure;
        failure_.earliest = std::min(failure_.earliest, failure.earliest);
    }
    Status report_failure(Failure failure) const;

    Link& link_;
    std::uint64_t sent_ = 0;
    std::uint64_t wanted_ = 0;  // somebody waits for a reply that confirms this far
    std::uint64_t asked_ = 0;   // one will
    std::uint64_t confirmed_ = 0;
    std::uint64_t told_ = 0;  // a flush has ended for these
    std::uint64_t latest_get_ = 0;
    std::uint64_t get_barrier_ = 0;  // the latest get before a fence
    std::uint64_t barrier_ = 0;      // mapped accesses wait until this is confirmed
    bool has_packets_ = false;       // since the latest fence
    bool owes_fence_ = false;        // a fence_message, ahead of the next access
    Failure failure_;                // for the next flush
    std::optional<Rest> rest_;
    Fifo<Fetch> fetches_;
    std::size_t answered_ = 0;  // the first of those, which only have to complete
};

}  // namespace weft::protocol::raw
