// The C functions of requests.
#include "api/boundary.h"

using namespace weft;
using namespace weft::api;

size_t weft_request_size() { return sizeof(protocol::Request); }

weft_status_t weft_request_test(weft_request_t* request) {
    if (request == nullptr) return report(WEFT_ERR_INVALID_ARGUMENT, "only WEFT_IN_PROGRESS gives a request");
    // Pairs with Requests::publish.
    const Status outcome = from(request)->outcome.load(std::memory_order_acquire);
    return outcome < 0 ? report_failure(*from(request), outcome) : outcome;
}

weft_status_t weft_request_wait(weft_request_t* request) {
    if (request != nullptr && from(request)->outcome.load(std::memory_order_relaxed) == WEFT_IN_PROGRESS &&
        !from(request)->worker->wait_for(*from(request))) {
        return report(WEFT_ERR_WOULD_BLOCK,
                      "a handler cannot wait for a request, which goes on; give it a callback, or wait after "
                      "the handler has returned");
    }
    return weft_request_test(request);
}

void weft_request_cancel(weft_request_t* request) {
    if (request == nullptr) return;
    protocol::Worker& worker = *from(request)->worker;
    const Gate::Pass pass(worker.gate);
    worker.cancel(*from(request));
}

weft_status_t weft_request_withdraw(weft_request_t* request) {
    if (request == nullptr) return WEFT_NONE;
    protocol::Request& receive = *from(request);
    protocol::Worker& worker = *receive.worker;
    const Gate::Pass pass(worker.gate);
    if (receive.stage != protocol::Stage::posted && receive.stage != protocol::Stage::posted_from)
        return WEFT_NONE;
    worker.posted.remove(receive);
    receive.callback = nullptr;
    receive.detached = true;
    worker.requests.complete(receive, WEFT_ERR_CANCELED);
    return WEFT_OK;
}

void weft_request_free(weft_request_t* request) {
    if (request == nullptr) return;
    protocol::Request& freed = *from(request);
    const Gate::Pass pass(freed.worker->gate);
    freed.detached = true;
    if (freed.outcome.load(std::memory_order_relaxed) != WEFT_IN_PROGRESS)
        freed.worker->requests.release(freed);
}
