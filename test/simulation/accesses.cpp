// Remote memory access. A region has a counter for all, and a slice for each origin, which fences only
// between accesses that overlap, and so knows what each must find.
#include <algorithm>
#include <set>

#include "simulation/world.h"

namespace weft::simulation {
namespace {

class Accesses final : public Service {
public:
    explicit Accesses(World& world) : Service(world), targets_(world.size()) {
        for (Rank rank = 0; rank < world.size(); rank++) {
            Target& target = targets_[rank];
            target.memory.resize(sizeof(std::uint64_t) + world.size() * slice_size);
            const void* packed = nullptr;
            std::size_t length = 0;
            expect(weft_region_register(world.context(rank), target.memory.data(), target.memory.size(),
                                        nullptr, &target.region) == WEFT_OK &&
                       weft_region_pack_key(target.region, &packed, &length) == WEFT_OK,
                   weft_last_error());
            for (Rank origin = 0; origin < world.size(); origin++) {
                Slice& slice = slices_.emplace_back(
                    Slice{origin, rank, target.memory.data() + sizeof(std::uint64_t) + origin * slice_size});
                expect(weft_key_unpack(world.context(origin), packed, length, &slice.key) == WEFT_OK,
                       weft_last_error());
            }
        }
    }

    ~Accesses() override {
        for (const Slice& slice : slices_) weft_key_destroy(slice.key);
        for (const Target& target : targets_) weft_region_destroy(target.region);
    }

    void act(Rank rank) override {
        Slice& slice = slices_[world_.any_rank() * world_.size() + rank];
        if (endpoint(slice) == nullptr) return;
        const std::uint64_t choice = below(10);
        if (choice < 2) return count(slice);
        if (choice < 3) return flush(slice);
        const std::size_t length = std::min(world_.any_length(), slice_size);
        const Range range{below(slice_size - length + 1), length};
        if (!order(slice, range)) return;
        choice < 6 ? get(slice, range) : choice < 9 ? put(slice, range) : add(slice, range);
    }

    bool drain() override {
        bool is_over = true;
        for (Slice& slice : slices_) {
            if (endpoint(slice) == nullptr || !is_known(slice) || slice.flushed == slice.accesses) continue;
            is_over = false;
            if (slice.flushes == 0) flush(slice);
        }
        return is_over;
    }

    void verify() override {
        for (Rank rank = 0; rank < world_.size(); rank++) {
            const Target& target = targets_[rank];
            const auto slices = std::span(slices_).subspan(rank * world_.size(), world_.size());
            if (!std::ranges::all_of(slices, [&](const Slice& slice) { return is_known(slice); })) continue;
            expect(std::memcmp(target.memory.data(), &target.additions, sizeof target.additions) == 0,
                   "an atomic was lost or repeated");
        }
    }

private:
    static constexpr std::size_t slice_size = 70'000;

    struct Range {
        std::size_t offset;
        std::size_t length;
    };

    struct Target {
        Text memory;
        weft_region_t* region = nullptr;
        std::uint64_t additions = 0;
        std::set<std::uint64_t> fetched;
    };

    struct Slice {
        Rank origin;
        Rank target;
        const unsigned char* memory;
        weft_key_t* key = nullptr;
        Text model = Text(slice_size);
        std::vector<Range> unfenced{};
        std::size_t accesses = 0;
        std::size_t flushed = 0;  // of those
        unsigned flushes = 0;     // in progress
        bool has_failed = false;
    };

    weft_endpoint_t* endpoint(const Slice& slice) const {
        return world_.endpoint(slice.origin, slice.target);
    }
    bool is_known(const Slice& slice) const {
        return !slice.has_failed && world_.is_sound(slice.origin, slice.target);
    }
    static std::uint64_t address_of(const unsigned char* place) {
        return reinterpret_cast<std::uint64_t>(place);
    }

    bool order(Slice& slice, Range range) {
        if (std::ranges::any_of(slice.unfenced, [&](Range other) {
                return other.offset < range.offset + range.length &&
                       range.offset < other.offset + other.length;
            })) {
            narrate("%u fences %u", slice.origin, slice.target);
            const Scarcity some(world_.scarcity());
            if ((one_in(4) ? weft_worker_fence(world_.worker(slice.origin))
                           : weft_endpoint_fence(endpoint(slice))) != WEFT_OK)
                return false;
            slice.unfenced.clear();
        }
        slice.unfenced.push_back(range);
        return true;
    }

    // Returns whether it is under way.
    bool start(Slice& slice, Operation& operation, const World::Call& call,
               std::function<void()> check = {}) {
        operation.on_done = [&slice, check = std::move(check)](Operation& done) {
            if (done.status == WEFT_OK && check) check();
            if (done.status != WEFT_OK && !done.was_refused) slice.has_failed = true;
        };
        world_.start(operation, 0, 0, call);
        if (!operation.was_refused) slice.accesses++;
        return !operation.was_refused;
    }

    void put(Slice& slice, Range range) {
        const Text text = text_of(world_.calls(), range.length);
        Operation& operation = world_.prepare("put", slice.origin, slice.target, text, false);
        if (start(slice, operation, [&](const weft_op_params_t& params, weft_request_t** request) {
                return weft_put(endpoint(slice), operation.cargo.buffer, operation.cargo.count,
                                address_of(slice.memory + range.offset), slice.key, &params, request);
            }))
            std::ranges::copy(text, slice.model.data() + range.offset);
    }

    void get(Slice& slice, Range range) {
        Operation& operation =
            world_.prepare("get", slice.origin, slice.target, Cargo::blank(range.length), false);
        const unsigned char* due = slice.model.data() + range.offset;
        start(
            slice, operation,
            [&](const weft_op_params_t& params, weft_request_t** request) {
                return weft_get(endpoint(slice), operation.cargo.buffer, operation.cargo.count,
                                address_of(slice.memory + range.offset), slice.key, &params, request);
            },
            [&, text = Text(due, due + range.length)] {
                expect(!is_known(slice) || operation.cargo.holds(text), "a get has wrong bytes");
            });
    }

    void add(Slice& slice, Range range) {
        const Text text = text_of(world_.calls(), range.length);
        Operation& operation = world_.prepare("accumulate", slice.origin, slice.target, text, false);
        operation.cargo.flatten();
        if (start(slice, operation, [&](const weft_op_params_t& params, weft_request_t** request) {
                return weft_accumulate(endpoint(slice), WEFT_ATOMIC_ADD, WEFT_UINT8, operation.cargo.buffer,
                                       nullptr, range.length, address_of(slice.memory + range.offset),
                                       slice.key, &params, request);
            })) {
            for (std::size_t at = 0; at < range.length; at++) slice.model[range.offset + at] += text[at];
        }
    }

    void count(Slice& slice) {
        static constexpr weft_atomic_t one{WEFT_ATOMIC_ADD, WEFT_UINT64, 1, 0};
        Target& target = targets_[slice.target];
        Operation& operation = world_.prepare("atomic", slice.origin, slice.target, Cargo::blank(8), false);
        operation.cargo.flatten();
        auto* result = one_in(3) ? nullptr : static_cast<std::uint64_t*>(operation.cargo.buffer);
        target.additions++;
        if (!start(
                slice, operation,
                [&](const weft_op_params_t& params, weft_request_t** request) {
                    return weft_atomic(endpoint(slice), &one, result, address_of(target.memory.data()),
                                       slice.key, &params, request);
                },
                [&target, result] {
                    expect(result == nullptr ||
                               (*result < target.additions && target.fetched.insert(*result).second),
                           "an atomic has a wrong result");
                }))
            target.additions--;
    }

    void flush(Slice& slice) {
        Operation& operation = world_.prepare("flush", slice.origin, slice.target, {}, false);
        operation.cargo.flatten();
        slice.flushes++;
        operation.on_done = [this, &slice, covered = slice.accesses](Operation& done) {
            slice.flushes--;
            if (done.status != WEFT_OK) {
                slice.has_failed = slice.has_failed || !done.was_refused;
                return;
            }
            slice.flushed = std::max(slice.flushed, covered);
            expect(covered != slice.accesses || !is_known(slice) ||
                       std::memcmp(slice.memory, slice.model.data(), slice_size) == 0,
                   "a region has wrong bytes after a flush");
        };
        world_.start(operation, 0, WEFT_OP_WITH_MESSAGES,
                     [&](const weft_op_params_t& params, weft_request_t** request) {
                         return weft_endpoint_flush(endpoint(slice), &params, request);
                     });
    }

    std::vector<Target> targets_;
    std::vector<Slice> slices_;
};

}  // namespace

std::unique_ptr<Service> new_accesses(World& world) { return std::make_unique<Accesses>(world); }

}  // namespace weft::simulation
