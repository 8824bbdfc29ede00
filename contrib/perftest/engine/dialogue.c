/* The notes that the two sides pass through the caller's exchange, and how a failure reaches both. In place
 * of any note, a side may send the reason why it has given up. */
#include <ctype.h>
#include <string.h>

#include "waiting.h"

/* It changes with the notes and with Plan, and reads differently in the other byte order. */
enum { VERSION = 0x77707402 };

typedef struct {
    uint32_t version;
    uint16_t is_reason;
    uint16_t length;
} Heading;

_Static_assert(sizeof(Plan) <= MAX_NOTE, "the plan is one note");

static bool send_note(const Run* run, bool is_reason, const void* data, size_t length) {
    const weft_perftest_job_t* job = &run->job;
    const Heading heading = {.version = VERSION, .is_reason = is_reason, .length = (uint16_t)length};
    return job->send(job->user_data, &heading, sizeof heading) == NULL &&
           (length == 0 || job->send(job->user_data, data, length) == NULL);
}

static void idle(void* side) { side_poll(side); }

static bool receive_bytes(Run* run, void* data, size_t length) {
    if (length == 0) return true;
    const bool is_open = run->sides != NULL && run_is_sound(run) && !run->is_leaving;
    const char* trouble =
        run->job.receive(run->job.user_data, data, length, is_open ? idle : NULL, run->sides);
    if (trouble == NULL) return true;
    run->exchange_is_over = true;
    return run_fail(run, WEFT_ERR_PEER_FAILED, "lost the %s: %s", run_peer(run), trouble);
}

static bool receive_reason(Run* run, size_t length) {
    char reason[REASON_SIZE] = "";
    if (!receive_bytes(run, reason, length)) return false;
    for (size_t i = 0; i < length; i++) {
        if (!isprint((unsigned char)reason[i]) && reason[i] != '\n') reason[i] = '?';
    }
    run->exchange_is_over = true;
    if (length > 0) run_adopt_reason(run, reason);
    /* The peer may be waiting for this side's. */
    if (!run->has_given_reason) send_note(run, true, NULL, 0);
    return run_fail(run, WEFT_ERR_PEER_FAILED, "the %s has given up", run_peer(run));
}

/* If the peer has hung up, the receive that follows every send finds its reason, or reports the loss. */
bool dialogue_send(Run* run, const void* data, size_t length) {
    if (length > MAX_NOTE)
        run_fail(run, WEFT_ERR_LIMIT, "an address of %zu bytes is too long to exchange", length);
    if (run_is_sound(run)) send_note(run, false, data, length);
    return run_is_sound(run);
}

bool dialogue_receive(Run* run, void* data, size_t capacity, size_t* length) {
    Heading heading = {0};
    if (!receive_bytes(run, &heading, sizeof heading)) return false;
    const bool fits = heading.is_reason ? heading.length < REASON_SIZE
                      : length != NULL  ? heading.length <= capacity
                                        : heading.length == capacity;
    if (heading.version != VERSION || !fits) {
        run->is_out_of_step = true;
        return run_fail(run, WEFT_ERR_PROTOCOL, "the %s is not a weft_perftest of this version",
                        run_peer(run));
    }
    if (heading.is_reason) return receive_reason(run, heading.length);
    if (length != NULL) *length = heading.length;
    return receive_bytes(run, data, heading.length) && run_is_sound(run);
}

void dialogue_abandon(Run* run) {
    if (run->exchange_is_over || run_is_alone(run)) return;
    size_t length = strlen(run->reason);
    send_note(run, true, run->reason, length);
    run->has_given_reason = true;
    char note[MAX_NOTE];
    while (run->peer_may_know && !run->exchange_is_over && !run->is_out_of_step)
        dialogue_receive(run, note, sizeof note, &length);
}
