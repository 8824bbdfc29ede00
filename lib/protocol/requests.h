// The life of a worker's requests: their memory, their ids on the wire, and their completion.
#pragma once

#include <deque>
#include <vector>

#include "protocol/request.h"

namespace weft::protocol {

class Requests {
public:
    explicit Requests(Worker& worker) : worker_(worker) {}

    // A detached request is freed at its completion.
    Request& start(const weft_op_params_t& params, Stage stage, bool detached) {
        const bool pooled = params.request_memory == nullptr;
        Request& request = start_at(pooled ? take_from_pool() : params.request_memory, params, stage);
        request.pooled = pooled;
        request.detached = detached;
        return request;
    }

    Request& start_at(void* memory, const weft_op_params_t& params, Stage stage) {
        Request& request = *static_cast<Request*>(memory);
        const auto [callback, user_data] = std::pair(params.callback, params.user_data);
        request.callback = callback;
        request.user_data = user_data;
        request.worker = &worker_;
        request.outcome.store(WEFT_IN_PROGRESS, std::memory_order_relaxed);
        request.stage = stage;
        request.pooled = false;
        request.detached = false;
        request.posted_in = PostedIn::recent;
        request.result = WEFT_OK;
        return request;
    }

    // For Peer::tell.
    Request& start_notice() { return start({}, Stage::finished, true); }

    // Whether the next start cannot fail.
    bool has_spare() const { return !spare_.empty(); }

    // After this, so many starts cannot fail.
    void reserve(std::size_t count);

    // For a request that the caller has finished with, or has never seen.
    void release(Request& request) {
        if (request.pooled) spare_.push_back(request);
    }

    // A callback waits until the worker is between steps, so no protocol is ever re-entered.
    void complete(Request& request) {
        request.stage = Stage::finished;
        if (request.callback != nullptr) return callbacks_.push_back(request);
        publish(request);
    }

    void complete(Request& request, Status result) {
        request.result = result;
        complete(request);
    }

    // As unlinking and completing a request that has a callback. That runs later, so it may still be filled
    // in.
    void move_to_callbacks(Request& request) {
        callbacks_.move_to_back(request);
        request.stage = Stage::finished;
    }

    Request* next_callback() { return callbacks_.empty() ? nullptr : &callbacks_.pop_front(); }
    bool has_callbacks() const { return !callbacks_.empty(); }

    // The last touch: the caller may reuse the request's memory at once.
    void publish(Request& request) {
        const bool recycle = request.detached && request.pooled;
        // Pairs with weft_request_test.
        request.outcome.store(request.result, std::memory_order_release);
        if (recycle) spare_.push_back(request);
    }

    // After this, one assign_id cannot fail.
    void reserve_id() {
        if (free_id_ == no_slot) [[unlikely]]
            add_id();
    }
    void assign_id(Request& request);
    void release_id(const Request& request);

    // nullptr if the request has finished. Rejects an id that was never that peer's to use.
    Request* find(RequestId id, const Peer& peer) const;

    // For a request that cannot have finished.
    Request& at_index(std::uint32_t index, const Peer& peer) const;

    // `visit` may release ids.
    template <class Visit>
    void for_each_with_id(Visit visit) {
        for (const Slot& slot : slots_) {
            if (slot.request != nullptr) visit(*slot.request);
        }
    }

private:
    static constexpr std::uint32_t no_slot = UINT32_MAX;

    struct Slot {
        Request* request;
        std::uint32_t generation;
        std::uint32_t next_free;
    };

    Request* take_from_pool() { return spare_.empty() ? &pool_.emplace_back() : &spare_.pop_back(); }
    void add_id();

    Worker& worker_;
    List<Request> callbacks_;
    List<Request> spare_;
    std::uint32_t free_id_ = no_slot;
    std::vector<Slot> slots_;
    std::deque<Request> pool_;
};

// Makes a failed request's cause the calling thread's last error, and returns `result`.
[[gnu::cold]] Status report_failure(Worker& worker, Status result, Cause cause);
inline Status report_failure(const Request& request, Status result) {
    return report_failure(*request.worker, result, request.cause);
}

}  // namespace weft::protocol
