/* A reader-writer lock in a peer's region, made of remote atomics. A free one takes one round trip.
 *
 * Writers queue by ticket, and the first in line sets WANTED. A reader that finds a writer inside keeps its
 * count, so it comes before the next writer. A reader that finds WANTED gives way, but not for ever, since
 * the readers inside may be waiting for it. Each reader that overtakes makes the next one more patient, so
 * the writer gets its turn however long readers stay. */
#include "common_weft_lock.h"

#include <time.h>

/* The parts of the word `holders`. */
static const uint64_t READER = 1;
static const uint64_t READERS = UINT32_MAX;
static const uint64_t OVERTAKER = UINT64_C(1) << 32;
static const uint64_t WANTED = UINT64_C(1) << 62;
static const uint64_t WRITER = UINT64_C(1) << 63;

#define WORD(name) offsetof(mca_common_weft_lock_t, name)

/* After an error, every step does nothing and fetches 0, which ends every wait but that for a ticket. */
typedef struct {
    const mca_common_weft_lock_site_t* site;
    weft_status_t status;
    unsigned pause;
} attempt_t;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint64_t fetch(attempt_t* attempt, size_t word, weft_atomic_op_t op, uint64_t operand,
                      uint64_t compare) {
    const mca_common_weft_lock_site_t* site = attempt->site;
    if (attempt->status != WEFT_OK) return 0;
    const weft_atomic_t atomic = {op, WEFT_UINT64, operand, compare};
    uint64_t value = 0;
    weft_request_t* request = NULL;
    attempt->status =
        weft_atomic(site->endpoint, &atomic, &value, site->address + word, site->key, NULL, &request);
    while (attempt->status == WEFT_IN_PROGRESS) {
        site->poll(site->state);
        attempt->status = weft_request_test(request);
    }
    weft_request_free(request);
    return attempt->status == WEFT_OK ? value : 0;
}

/* weft keeps it in order with this rank's later atomics on the lock, so nobody waits for it. */
static void add(attempt_t* attempt, size_t word, uint64_t operand) {
    const mca_common_weft_lock_site_t* site = attempt->site;
    if (attempt->status != WEFT_OK) return;
    const weft_atomic_t atomic = {WEFT_ATOMIC_ADD, WEFT_UINT64, operand, 0};
    const weft_status_t status =
        weft_atomic(site->endpoint, &atomic, NULL, site->address + word, site->key, NULL, NULL);
    if (status != WEFT_IN_PROGRESS) attempt->status = status;
}

/* The pauses grow, so that the waiting ranks leave the target time for the holder. */
static uint64_t look_again(attempt_t* attempt, size_t word) {
    enum { LONGEST_PAUSE = 32 };
    if (attempt->pause < LONGEST_PAUSE) attempt->pause++;
    for (unsigned i = 0; i < attempt->pause; i++) attempt->site->poll(attempt->site->state);
    return fetch(attempt, word, WEFT_ATOMIC_READ, 0, 0);
}

static bool writer_waits_for_readers(uint64_t holders) { return (holders & (WANTED | WRITER)) == WANTED; }

static uint64_t give_way(attempt_t* attempt, uint64_t holders) {
    const double patience_seconds = 0.01;
    const uint64_t overtakers = (holders & ~WANTED) / OVERTAKER;
    const double end = now() + (double)(overtakers + 1) * patience_seconds;
    add(attempt, WORD(holders), -READER);
    while (writer_waits_for_readers(holders) && now() < end) holders = look_again(attempt, WORD(holders));
    const uint64_t entry = writer_waits_for_readers(holders) ? READER + OVERTAKER : READER;
    return fetch(attempt, WORD(holders), WEFT_ATOMIC_ADD, entry, 0);
}

static void acquire_shared(attempt_t* attempt) {
    uint64_t holders = fetch(attempt, WORD(holders), WEFT_ATOMIC_ADD, READER, 0);
    if (writer_waits_for_readers(holders)) holders = give_way(attempt, holders);
    while ((holders & WRITER) != 0) holders = look_again(attempt, WORD(holders));
}

static void acquire_exclusive(attempt_t* attempt) {
    if (fetch(attempt, WORD(holders), WEFT_ATOMIC_COMPARE_SWAP, WRITER, 0) == 0) return;
    const uint64_t ticket = fetch(attempt, WORD(next_ticket), WEFT_ATOMIC_ADD, 1, 0);
    while (look_again(attempt, WORD(served_ticket)) != ticket && attempt->status == WEFT_OK) continue;

    attempt->pause = 0;
    uint64_t holders = fetch(attempt, WORD(holders), WEFT_ATOMIC_OR, WANTED, 0) | WANTED;
    while (attempt->status == WEFT_OK) {
        if ((holders & (READERS | WRITER)) == 0 &&
            fetch(attempt, WORD(holders), WEFT_ATOMIC_COMPARE_SWAP, WRITER, holders) == holders)
            break;
        holders = look_again(attempt, WORD(holders));
    }
    add(attempt, WORD(served_ticket), 1);
}

/* The fences order the holder's own loads and stores, and pair with each other across processes. */
weft_status_t mca_common_weft_acquire(const mca_common_weft_lock_site_t* site, bool exclusive) {
    attempt_t attempt = {.site = site};
    if (exclusive)
        acquire_exclusive(&attempt);
    else
        acquire_shared(&attempt);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return attempt.status;
}

weft_status_t mca_common_weft_release(const mca_common_weft_lock_site_t* site, bool exclusive) {
    attempt_t attempt = {.site = site};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    add(&attempt, WORD(holders), exclusive ? -WRITER : -READER);
    return attempt.status;
}
