// Invents a job, and keeps the rules that all operations share.
#include "simulation/world.h"

#include <algorithm>

#include "simulation/fabric.h"
#include "simulation/system.h"

namespace weft::simulation {
namespace {

using namespace std::chrono_literals;

protocol::Worker& inside(weft_worker_t* worker) { return *reinterpret_cast<protocol::Worker*>(worker); }

void invent_fabric() {
    Fabric::current = {.rails = one_of({0U, 0U, 1U, 2U, 3U}),
                       .max_short = one_of({256U, 1024U}),
                       .max_buffered = one_of({2, 4, 16, 32}) * KiB,
                       .max_bulk = one_of({32, 256}) * KiB,
                       .weather = {.refusals = one_of({0U, 3U, 20U}),
                                   .refused_copies = one_of({0U, 3U, 20U}),
                                   .longest_delay = one_of({0U, 4U, 60U}),
                                   .forbids_copies = one_in(10),
                                   .capacity = one_of({1, 16, 512}) * KiB}};
    narrate("%u rails, with %zu and %zu bytes", Fabric::current.rails, Fabric::current.max_short,
            Fabric::current.max_buffered);
}

// The workers of a job need not agree on these.
Settings invent_settings(Rank rank) {
    const std::array<const char*, 7> settings{
        "WEFT_CONFIG_FILE=",
        one_of({"WEFT_RNDV_THRESH=auto", "WEFT_RNDV_THRESH=auto", "WEFT_RNDV_THRESH=0",
                "WEFT_RNDV_THRESH=3000", "WEFT_RNDV_THRESH=inf"}),
        one_of({"WEFT_RNDV_COPY=auto", "WEFT_RNDV_COPY=auto", "WEFT_RNDV_COPY=both", "WEFT_RNDV_COPY=staged",
                "WEFT_RNDV_SCHEME=get_zcopy", "WEFT_RNDV_SCHEME=put_zcopy"}),
        one_of({"WEFT_UNEXPECTED_BUDGET=256m", "WEFT_UNEXPECTED_BUDGET=20k", "WEFT_UNEXPECTED_BUDGET=1k"}),
        "WEFT_NET_DEVICES=all",
        std::getenv("WEFT_LOG_LEVEL") == nullptr ? "WEFT_LOG_LEVEL=error" : nullptr};
    narrate("%u has %s %s %s", rank, settings[1], settings[2], settings[3]);
    return load_settings(nullptr, settings.data());
}

bool has_settled(protocol::Worker& worker) {
    bool has_ids = false;
    worker.requests.for_each_with_id([&](const protocol::Request& /*request*/) { has_ids = true; });
    return !has_ids && worker.busy_peers.empty() && worker.posted.empty();
}

bool blames_peer(Status status) {
    return status == WEFT_ERR_PEER_CLOSED || status == WEFT_ERR_PEER_FAILED ||
           status == WEFT_ERR_UNREACHABLE || status == WEFT_ERR_CANCELED;
}

}  // namespace

World::World()
    : members_(2 + below(3)),
      longest_(one_of({64, 256, 2048}) * KiB),
      scarcity_(one_of({0U, 0U, 4U, 40U})),
      has_lacked_memory_(scarcity_ != 0) {
    current = this;
    invent_fabric();
    for (Rank rank = 0; rank < size(); rank++) {
        Member& member = members_[rank];
        member.context =
            reinterpret_cast<weft_context_t*>(new protocol::Context(invent_settings(rank), transports()));
        const weft_worker_params_t params{sizeof params, below(3), WEFT_WORKER_NO_WAKEUP, one_of({0U, 64U})};
        expect(weft_worker_create(member.context, &params, &member.worker) == WEFT_OK, weft_last_error());
        member.has_broken_with.resize(size());
    }
    for (Member& member : members_) {
        for (const Member& peer : members_) {
            const transport::Bytes address = inside(peer.worker).station.address.bytes();
            expect(weft_endpoint_create(member.worker, address.data(), address.size(), nullptr,
                                        &member.endpoints.emplace_back()) == WEFT_OK,
                   weft_last_error());
        }
    }
}

World::~World() {
    for (Member& member : members_) weft_worker_destroy(member.worker);
    for (Member& member : members_) weft_context_destroy(member.context);
}

bool World::is_sound(Rank one, Rank other) const {
    return worker(one) != nullptr && worker(other) != nullptr && !members_[one].has_broken_with[other] &&
           !members_[other].has_broken_with[one];
}

Operation& World::prepare(const char* kind, Rank rank, Rank peer, Text bytes, bool may_be_generic) {
    Operation& operation = operations_.emplace_back(std::move(bytes), may_be_generic);
    operation.kind = kind;
    operation.serial = operations_.size() - 1;
    operation.rank = rank;
    operation.peer = peer;
    open_++;
    return operation;
}

void World::start(Operation& operation, std::uint64_t flags, std::uint64_t optional_flags, const Call& call) {
    flags |= optional_flags & below(UINT64_MAX) & below(UINT64_MAX);
    if (one_in(4)) flags |= one_of({WEFT_OP_IMMEDIATE, WEFT_OP_NOT_IMMEDIATE});
    const weft_op_params_t params{sizeof params, flags,      operation.cargo.datatype,
                                  on_completed,  &operation, one_in(2) ? &operation.memory : nullptr};
    narrate("#%zu: %s of %zu bytes by %u with %d, flags %#lx, datatype %lu", operation.serial, operation.kind,
            operation.cargo.size(), operation.rank, static_cast<int>(operation.peer), flags,
            params.datatype != nullptr ? params.datatype->kind : 0);
    Status status = WEFT_OK;
    {
        const Scarcity some(scarcity_);
        status = call(params, &operation.request);
    }
    expect((status == WEFT_IN_PROGRESS) == (operation.request != nullptr), "a request came with an outcome");
    expect(status != ((flags & WEFT_OP_IMMEDIATE) != 0 ? WEFT_IN_PROGRESS : WEFT_ERR_WOULD_BLOCK) &&
               (status != WEFT_OK || (flags & WEFT_OP_NOT_IMMEDIATE) == 0),
           "an outcome contradicts the flags");
    operation.was_refused = status == WEFT_ERR_WOULD_BLOCK || status == WEFT_ERR_NO_MEMORY;
    if (status != WEFT_IN_PROGRESS) finish(operation, status);
}

void World::on_completed(void* user_data, Status status) {
    const Scarcity none(0);
    auto& operation = *static_cast<Operation*>(user_data);
    expect(operation.request != nullptr, "an operation completed twice");
    if (current->worker(operation.rank) != nullptr) weft_request_free(operation.request);
    operation.request = nullptr;
    std::memset(static_cast<void*>(&operation.memory), 0xdd, sizeof operation.memory);
    current->finish(operation, status);
}

void World::finish(Operation& operation, Status status) {
    narrate("#%zu: %s", operation.serial, status == WEFT_OK ? "done" : weft_last_error());
    operation.status = status;
    open_--;
    bool is_harmed = operation.peer != anybody && !is_sound(operation.rank, operation.peer);
    for (Rank peer = 0; operation.peer == anybody && peer < size(); peer++)
        is_harmed = is_harmed || !is_sound(operation.rank, peer);
    expect(status == WEFT_OK || status == WEFT_ERR_TRUNCATED || status == WEFT_ERR_WOULD_BLOCK ||
               (status == WEFT_ERR_NO_MEMORY && has_lacked_memory_) ||
               (status == WEFT_ERR_CANCELED && operation.is_canceled) || (blames_peer(status) && is_harmed),
           "an operation failed without a cause");
    if (operation.on_done) operation.on_done(operation);
    operation.cargo.take_back();
}

void World::cancel(Operation& operation) {
    if (operation.request == nullptr) return;
    narrate("#%zu is to be canceled", operation.serial);
    operation.is_canceled = true;
    const Scarcity some(scarcity_);
    weft_request_cancel(operation.request);
}

void World::progress(Rank rank) {
    pass_time(one_in(100) ? 300us : 1us);
    const Scarcity some(scarcity_);
    if (worker(rank) != nullptr) weft_worker_progress(worker(rank));
}

void World::kill(Rank rank) {
    Fabric::current.is_crashing = one_in(2);
    narrate("%u %s", rank, Fabric::current.is_crashing ? "crashes" : "leaves");
    std::ranges::fill(members_[rank].endpoints, nullptr);
    const Scarcity some(scarcity_);
    weft_worker_destroy(std::exchange(members_[rank].worker, nullptr));
}

void World::close(Rank from, Rank to) {
    weft_endpoint_t* const closed = endpoint(from, to);
    if (closed == nullptr) return;
    Operation& operation = prepare("close", from, to, {}, false);
    operation.cargo.flatten();
    members_[from].has_broken_with[to] = true;
    start(operation, WEFT_OP_FORCE, 0, [&](const weft_op_params_t& params, weft_request_t** request) {
        return weft_endpoint_close(closed, &params, request);
    });
    if (!operation.was_refused) members_[from].endpoints[to] = nullptr;
}

void World::drive(const std::function<bool()>& is_over) {
    constexpr unsigned most_rounds = 1'000'000;
    for (unsigned round = 0; round % 8 != 0 || !is_over(); round++) {
        progress(any_rank());
        if (round < most_rounds) continue;
        for (const Operation& operation : operations_) {
            if (!operation.is_done()) narrate("#%zu is still in progress", operation.serial);
        }
        for (Rank rank = 0; rank < size(); rank++) {
            if (worker(rank) != nullptr)
                narrate("%u says:\n%s", rank, describe_pending(inside(worker(rank))).c_str());
        }
        expect(false, "the job hangs");
    }
}

bool World::is_idle() const { return open_ == 0; }

void World::expect_nothing_left() {
    drive([&] {
        return is_idle() && std::ranges::all_of(members_, [](const Member& member) {
                   return member.worker == nullptr || has_settled(inside(member.worker));
               });
    });
    for (const Operation& operation : operations_)
        expect(operation.cargo.was_left_alone(), "a buffer was written after its operation had completed");
}

}  // namespace weft::simulation
