// The C functions of workers.
#include <bit>

#include "api/boundary.h"

using namespace weft;
using namespace weft::api;

namespace {

protocol::Wakeup& wakeup_of(weft_worker_t* worker) {
    require(worker != nullptr && from(worker)->wakeup.is_enabled(),
            "this call needs a worker that was created without WEFT_WORKER_NO_WAKEUP");
    return from(worker)->wakeup;
}

}  // namespace

weft_status_t weft_worker_create(weft_context_t* context, const weft_worker_params_t* params,
                                 weft_worker_t** worker) {
    return guarded([&] {
        clear_results(worker);
        require(context != nullptr && worker != nullptr,
                "weft_worker_create needs a context and a place for the worker");
        const weft_worker_params_t given = read(params);
        require(given.thread_mode <= WEFT_THREAD_MULTI, "params->thread_mode must be one of WEFT_THREAD_*");
        require_flags(given.flags, WEFT_WORKER_NO_WAKEUP);
        require(given.am_alignment == 0 || (std::has_single_bit(given.am_alignment) &&
                                            given.am_alignment <= protocol::am::most_alignment),
                "params->am_alignment must be a power of two, up to weft_worker_query's max_am_alignment");
        auto* created =
            new protocol::Worker(*from(context), static_cast<weft_thread_mode_t>(given.thread_mode),
                                 given.flags == 0, given.am_alignment);
        *worker = reinterpret_cast<weft_worker_t*>(created);
        return WEFT_OK;
    });
}

void weft_worker_destroy(weft_worker_t* worker) { delete from(worker); }

weft_status_t weft_worker_address(weft_worker_t* worker, const void** address, size_t* length) {
    return guarded([&] {
        clear_results(address, length);
        require(worker != nullptr, "weft_worker_address needs a worker");
        return hand_out(from(worker)->station.address.bytes(), address, length);
    });
}

weft_status_t weft_worker_query(weft_worker_t* worker, weft_worker_info_t* info) {
    return guarded([&] {
        require(worker != nullptr, "weft_worker_query needs a worker");
        return write(info, {0, protocol::wire::most_prefix, protocol::am::most_alignment});
    });
}

unsigned weft_worker_progress(weft_worker_t* worker) {
    return worker != nullptr ? from(worker)->progress() : 0;
}

unsigned weft_worker_progress_or_yield(weft_worker_t* worker) {
    return worker != nullptr ? from(worker)->progress_or_yield() : 0;
}

weft_status_t weft_worker_describe_pending(weft_worker_t* worker, char* text, size_t size, size_t* length) {
    return guarded([&] {
        clear_results(size != 0 ? text : nullptr, length);
        require(worker != nullptr, "weft_worker_describe_pending needs a worker");
        const Gate::Pass pass(from(worker)->gate);
        return write_text(protocol::describe_pending(*from(worker)), text, size, length);
    });
}

weft_status_t weft_worker_query_traffic(weft_worker_t* worker, size_t index, weft_traffic_info_t* info) {
    return guarded([&] {
        require(worker != nullptr, "weft_worker_query_traffic needs a worker");
        const auto& devices = from(worker)->context.inventory.devices;
        if (index >= devices.size()) return WEFT_NONE;
        const Gate::Pass pass(from(worker)->gate);
        const transport::Traffic traffic = from(worker)->traffic(index);
        return write(info, {0, devices[index].transport->name, devices[index].name.c_str(), traffic.sent,
                            traffic.received});
    });
}

weft_status_t weft_worker_query_counters(weft_worker_t* worker, weft_counters_t* counters) {
    return guarded([&] {
        require(worker != nullptr, "weft_worker_query_counters needs a worker");
        const Gate::Pass pass(from(worker)->gate);
        return write(counters, from(worker)->counters());
    });
}

weft_status_t weft_worker_descriptor(weft_worker_t* worker, int* descriptor) {
    return guarded([&] {
        require(descriptor != nullptr, "weft_worker_descriptor needs a place for the descriptor");
        *descriptor = wakeup_of(worker).descriptor();
        return WEFT_OK;
    });
}

weft_status_t weft_worker_arm(weft_worker_t* worker) {
    return guarded([&] { return wakeup_of(worker).arm() ? WEFT_OK : WEFT_IN_PROGRESS; });
}

weft_status_t weft_worker_wait(weft_worker_t* worker, double timeout) {
    return guarded([&] { return wakeup_of(worker).wait(read_timeout(timeout)); });
}

weft_status_t weft_worker_signal(weft_worker_t* worker) {
    return guarded([&] {
        wakeup_of(worker).signal();
        return WEFT_OK;
    });
}
