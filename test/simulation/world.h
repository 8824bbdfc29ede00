// The workers of one run, the operations that they have started, and what has been done to harm them.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "protocol/worker.h"
#include "simulation/cargo.h"
#include "simulation/chance.h"

namespace weft::simulation {

// Ends the program with the seed, unless it holds.
void expect(bool holds, const char* complaint);

// Says what happens, in a run of one seed.
[[gnu::format(printf, 1, 2)]] void narrate(const char* format, ...);

using Rank = std::uint32_t;
constexpr Rank anybody = UINT32_MAX;

struct Operation {
    Operation(Text bytes, bool may_be_generic) : cargo(std::move(bytes), may_be_generic) {}

    bool is_done() const { return status != WEFT_IN_PROGRESS; }

    Cargo cargo;
    const char* kind = "";
    std::size_t serial = 0;  // in the order of the calls
    Rank rank = 0;
    Rank peer = anybody;
    Status status = WEFT_IN_PROGRESS;
    bool was_refused = false;  // by its call, which so has done nothing
    bool is_canceled = false;
    weft_request_t* request = nullptr;
    std::function<void(Operation&)> on_done;  // while the cargo is still as weft has left it
    protocol::Request memory;
};

class World {
public:
    World();
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World();

    Rank size() const { return members_.size(); }
    Rank any_rank() const { return below(size()); }
    std::size_t any_length() const { return size_up_to(one_in(30) ? longest_ : longest_ / 16); }

    weft_context_t* context(Rank rank) const { return members_[rank].context; }

    // nullptr once it has died, and once it has been closed.
    weft_worker_t* worker(Rank rank) const { return members_[rank].worker; }
    weft_endpoint_t* endpoint(Rank from, Rank to) const { return members_[from].endpoints[to]; }

    // Whether nothing has been done to the two that would excuse a loss.
    bool is_sound(Rank one, Rank other) const;

    Operation& prepare(const char* kind, Rank rank, Rank peer, Text bytes = {}, bool may_be_generic = true);

    // `call` makes the one call of weft's, with some of `optional_flags`.
    using Call = std::function<Status(const weft_op_params_t&, weft_request_t**)>;
    void start(Operation& operation, std::uint64_t flags, std::uint64_t optional_flags, const Call& call);
    void cancel(Operation& operation);
    std::size_t calls() const { return operations_.size(); }

    // For a call of weft's that is no operation, so that it too may lack memory.
    unsigned scarcity() const { return scarcity_; }
    bool has_lacked_memory() const { return has_lacked_memory_; }

    void progress(Rank rank);
    void kill(Rank rank);
    void close(Rank from, Rank to);

    // From now on there is memory.
    void relent() { scarcity_ = 0; }

    // Drives all workers until `is_over`, which may start more.
    void drive(const std::function<bool()>& is_over);
    bool is_idle() const;
    void expect_nothing_left();

private:
    struct Member {
        weft_context_t* context = nullptr;
        weft_worker_t* worker = nullptr;
        std::vector<weft_endpoint_t*> endpoints;
        std::vector<bool> has_broken_with;
    };

    static void on_completed(void* user_data, Status status);
    void finish(Operation& operation, Status status);

    static inline World* current = nullptr;

    std::vector<Member> members_;
    std::deque<Operation> operations_;
    std::size_t open_ = 0;
    std::size_t longest_;
    unsigned scarcity_;
    const bool has_lacked_memory_;
};

// One kind of traffic, with its own model of what must come of it.
class Service {
public:
    explicit Service(World& world) : world_(world) {}
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    virtual ~Service() = default;

    // One random step of a worker that lives.
    virtual void act(Rank rank) = 0;

    // Takes what is still to come. Returns true once nothing is.
    virtual bool drain() = 0;

    // Ends what would wait for ever.
    virtual void stop() {}

    virtual void verify() {}

protected:
    World& world_;
};

std::unique_ptr<Service> new_tags(World& world);
std::unique_ptr<Service> new_messages(World& world);
std::unique_ptr<Service> new_streams(World& world);
std::unique_ptr<Service> new_accesses(World& world);

}  // namespace weft::simulation
