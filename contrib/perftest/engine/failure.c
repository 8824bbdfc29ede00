/* The first failure of a run, from any of its threads. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "run.h"

static void record(Run* run, weft_status_t status, const char* format, va_list arguments) {
    pthread_mutex_lock(&run->failure_lock);
    if (run_is_sound(run)) {
        run->status = status;
        run->peer_may_know = status == WEFT_ERR_PEER_CLOSED || status == WEFT_ERR_PEER_FAILED ||
                             (status == WEFT_ERR_UNREACHABLE && run->level != &offload_level);
        (void)vsnprintf(run->reason, REASON_SIZE, format, arguments);
        run->failed = true;
    }
    pthread_mutex_unlock(&run->failure_lock);
}

bool run_fail(Run* run, weft_status_t status, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(run, status, format, arguments);
    va_end(arguments);
    return false;
}

bool run_refuse(Run* run, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(run, WEFT_ERR_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    return false;
}

bool run_fail_with(Run* run, weft_status_t status, const char* cause) {
    const bool is_lost = status == WEFT_ERR_PEER_CLOSED || status == WEFT_ERR_PEER_FAILED;
    if (run->level == &offload_level && (is_lost || status == WEFT_ERR_UNREACHABLE)) {
        return run_fail(run, WEFT_ERR_UNREACHABLE, "%s the daemon at %s: %s",
                        is_lost ? "lost" : "cannot reach", run->plan.daemon, cause);
    }
    /* The engine's own accesses are refused only once the peer has taken its target away. */
    if (is_lost || status == WEFT_ERR_ACCESS)
        return run_fail(run, WEFT_ERR_PEER_FAILED, "lost the %s: %s", run_peer(run), cause);
    return run_fail(run, status, "%s", cause);
}

void run_adopt_reason(Run* run, const char* reason) {
    pthread_mutex_lock(&run->failure_lock);
    const size_t kept = run->status == WEFT_ERR_UNREACHABLE && run->peer_may_know ? strlen(run->reason) : 0;
    if (kept == 0) run->status = WEFT_ERR_PEER_FAILED;
    (void)snprintf(run->reason + kept, REASON_SIZE - kept, "%sthe %s says: %s", kept > 0 ? "\n" : "",
                   run_peer(run), reason);
    run->failed = true;
    pthread_mutex_unlock(&run->failure_lock);
}

void side_on_error(void* user_data, weft_status_t status) {
    const Side* side = user_data;
    /* Callbacks also run from the close, when the handles must no longer be used. */
    if (!run_is_sound(side->run) || side->run->is_leaving) return;
    const bool has_cause = (side->endpoint != NULL && weft_endpoint_status(side->endpoint) < 0) ||
                           (side->lane != NULL && weft_lane_status(side->lane) < 0);
    run_fail_with(side->run, status, has_cause ? weft_last_error() : weft_status_string(status));
}
