/* Sets up a worker and an endpoint for the tests of weft/weft.h. The settings choose the transports. */
#include <inttypes.h>

#include "run.h"

static bool check_limits(Run* run) {
    const Parameters* given = &run->parameters;
    if (run->test->operation == BYTE_STREAM)
        return given->size > 0 || run_fail(run, "a stream's message has at least 1 byte");
    weft_worker_info_t info = {.size = sizeof info};
    if (!run_check(run, weft_worker_query(run->worker, &info))) return false;
    return given->header <= info.max_am_header ||
           run_fail(run, "an active message's header has at most %zu bytes, not %" PRIu64, info.max_am_header,
                    given->header);
}

static void open_worker(Run* run, const void** address, size_t* length) {
    const weft_worker_params_t params = {.size = sizeof params, .flags = WEFT_WORKER_NO_WAKEUP};
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = run};
    if (!run_check(run, weft_worker_create(run->context, &params, &run->worker)) || !check_limits(run))
        return;
    run_check(run, weft_am_set_handler(run->worker, MESSAGE_ID, protocol_on_message, &handler));
    run_check(run, weft_worker_address(run->worker, address, length));
    if (run->parameters.defer && run->test->pattern == STREAMING && run->is_client)
        run->send_flags = WEFT_OP_DEFER;
}

static void connect_endpoint(Run* run, const void* address, size_t length) {
    const weft_endpoint_params_t params = {.size = sizeof params,
                                           .name = run->is_client ? "the server" : "the client",
                                           .on_error = run_on_error,
                                           .user_data = run};
    run_check(run, weft_endpoint_create(run->worker, address, length, &params, &run->endpoint));
}

static void progress(void* run) { weft_worker_progress(((Run*)run)->worker); }

/* The close is forced: either the peer has confirmed that all has arrived, or the run has failed. */
static void close_worker(Run* run) {
    const weft_op_params_t params = {.size = sizeof params, .flags = WEFT_OP_FORCE};
    if (run->endpoint != NULL) weft_endpoint_close(run->endpoint, &params, NULL);
    weft_worker_destroy(run->worker);
}

const Level protocol_level = {.default_header = 0,
                              .open = open_worker,
                              .connect = connect_endpoint,
                              .progress = progress,
                              .round = protocol_round,
                              .close = close_worker};
