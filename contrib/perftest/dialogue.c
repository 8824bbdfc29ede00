/* The notes that the two sides pass through the caller's exchange, and how a failure reaches both. In place
 * of any note, a side may send the reason why it has given up. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "run.h"

/* It changes with the notes and with Parameters, and reads differently in the other byte order. */
enum { VERSION = 0x77707401 };

typedef struct {
    uint32_t version;
    uint16_t is_reason;
    uint16_t length;
} Heading;

static const char* peer_name(const Run* run) { return run->is_client ? "server" : "client"; }

bool run_fail(Run* run, const char* format, ...) {
    if (run->failed) return false;
    run->failed = true;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(run->job->reason, REASON_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

bool run_fail_with(Run* run, weft_status_t status, const char* cause) {
    if (run->failed) return false;
    run->peer_is_lost = status == WEFT_ERR_PEER_CLOSED || status == WEFT_ERR_PEER_FAILED;
    return run->peer_is_lost ? run_fail(run, "lost the %s: %s", peer_name(run), cause)
                             : run_fail(run, "%s", cause);
}

void run_on_error(void* user_data, weft_status_t status) {
    Run* run = user_data;
    /* Callbacks also run from the close, when the handles must no longer be used. */
    if (run->failed || run->is_leaving) return;
    const bool has_cause = (run->endpoint != NULL && weft_endpoint_status(run->endpoint) < 0) ||
                           (run->lane != NULL && weft_lane_status(run->lane) < 0);
    run_fail_with(run, status, has_cause ? weft_last_error() : weft_status_string(status));
}

void run_on_sent(void* user_data, weft_status_t status) {
    Run* run = user_data;
    run->outstanding--;
    if (status < 0) run_on_error(run, status);
}

static bool check_exchange(Run* run, const char* trouble) {
    if (trouble == NULL) return true;
    run->exchange_is_over = true;
    return run_fail(run, "lost the %s: %s", peer_name(run), trouble);
}

static bool send_note(Run* run, bool is_reason, const void* data, size_t length) {
    const Exchange* exchange = &run->job->exchange;
    const Heading heading = {.version = VERSION, .is_reason = is_reason, .length = (uint16_t)length};
    return exchange->send(exchange->state, &heading, sizeof heading) == NULL &&
           exchange->send(exchange->state, data, length) == NULL;
}

static bool receive_bytes(Run* run, void* data, size_t length) {
    const Exchange* exchange = &run->job->exchange;
    const bool is_open = run->worker != NULL || run->interface != NULL;
    void (*idle)(void*) = is_open && !run->failed && !run->is_leaving ? run->test->level->progress : NULL;
    return check_exchange(run, exchange->receive(exchange->state, data, length, idle, run));
}

/* It replaces a reason of this side's, which can only be its consequence. */
static bool receive_reason(Run* run, size_t length) {
    char reason[REASON_SIZE] = "";
    if (!receive_bytes(run, reason, length)) return false;
    for (size_t i = 0; i < length; i++) {
        if (!isprint((unsigned char)reason[i]) && reason[i] != '\n') reason[i] = '?';
    }
    run->failed = false;
    run->exchange_is_over = true;
    return run_fail(run, "the %s says: %s", peer_name(run), reason);
}

/* If the peer has hung up, the receive that follows every send finds its reason, or reports the loss. */
bool dialogue_send(Run* run, const void* data, size_t length) {
    if (length > MAX_NOTE) run_fail(run, "an address of %zu bytes is too long to exchange", length);
    if (!run->failed) send_note(run, false, data, length);
    return !run->failed;
}

bool dialogue_receive(Run* run, void* data, size_t capacity, size_t* length) {
    Heading heading = {0};
    if (!receive_bytes(run, &heading, sizeof heading)) return false;
    const bool fits = heading.is_reason ? heading.length < REASON_SIZE
                      : length != NULL  ? heading.length <= capacity
                                        : heading.length == capacity;
    if (heading.version != VERSION || !fits)
        return run_fail(run, "the %s is not a weft_perftest of this version", peer_name(run));
    if (heading.is_reason) return receive_reason(run, heading.length);
    if (length != NULL) *length = heading.length;
    return receive_bytes(run, data, heading.length) && !run->failed;
}

void dialogue_abandon(Run* run) {
    if (run->exchange_is_over) return;
    size_t length = strlen(run->job->reason);
    send_note(run, true, run->job->reason, length);
    char note[MAX_NOTE];
    while (run->peer_is_lost && !run->exchange_is_over) dialogue_receive(run, note, sizeof note, &length);
}
