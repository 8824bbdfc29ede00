/* One side of a running test: what the engine shares with the two levels of weft that it measures. */
#ifndef WEFT_PERFTEST_RUN_H
#define WEFT_PERFTEST_RUN_H

#include <sched.h>

#include <weft/transport.h>

#include "meter.h"
#include "perftest.h"

/* The counts of messages go on from round to round, since a round's first messages may arrive while this side
 * still waits for it to start. */
typedef struct {
    bool failed;
    bool is_client;
    unsigned idle_polls;
    uint64_t sent;
    uint64_t outstanding; /* sends that have not completed */
    uint64_t announced;   /* messages that have reached their handler */
    uint64_t received;
    uint64_t awaited;
    uint64_t acknowledged;
    uint64_t send_flags;
    unsigned char* source; /* never changes, so that any number of sends can share it */
    unsigned char* sink;
    size_t stream_length; /* of the latest receive */
    Parameters parameters;
    const Test* test;

    weft_context_t* context;
    weft_worker_t* worker;
    weft_endpoint_t* endpoint;
    weft_interface_t* interface;
    weft_lane_t* lane;

    Job* job;
    bool peer_is_lost; /* and it may yet say why */
    bool exchange_is_over;
    bool is_leaving;
    Meter meter;
} Run;

/* Each step reports trouble through run_fail. */
typedef struct Level {
    uint64_t default_header;
    /* Also refuses what the level cannot do. */
    void (*open)(Run* run, const void** address, size_t* length);
    void (*connect)(Run* run, const void* address, size_t length);
    void (*progress)(void* run);
    void (*round)(Run* run, uint64_t iterations);
    /* After any of the other steps, failed or not. */
    void (*close)(Run* run);
} Level;

extern const Level protocol_level;
extern const Level transport_level;

weft_status_t protocol_on_message(void* user_data, const weft_am_message_t* message);
void protocol_round(Run* run, uint64_t iterations);
weft_status_t transport_on_packet(void* user_data, const weft_packet_t* packet);
void transport_round(Run* run, uint64_t iterations);

enum { MESSAGE_ID = 1, LANE_HEADER = sizeof(uint64_t) };

/* The first failure stands. Both return false. */
__attribute__((cold, format(printf, 2, 3))) bool run_fail(Run* run, const char* format, ...);
__attribute__((cold)) bool run_fail_with(Run* run, weft_status_t status, const char* cause);

/* For what a call returns. */
static inline bool run_check(Run* run, weft_status_t status) {
    return status >= 0 || run_fail_with(run, status, weft_last_error());
}

/* Callbacks whose user data is the run. */
void run_on_error(void* user_data, weft_status_t status);
void run_on_sent(void* user_data, weft_status_t status);

/* Takes what a progress call returned. After a long silence, the peer may be waiting for this very CPU. */
static inline void run_polled(Run* run, unsigned events) {
    enum { PATIENCE = 4096 };
    run->idle_polls = events == 0 ? run->idle_polls + 1 : 0;
    if (run->idle_polls % PATIENCE == PATIENCE - 1) sched_yield();
}

/* ---- payload.c ---- */

/* A prime, so that no window or ring has the same period. */
enum { PAYLOAD_SHIFTS = 251 };

void payload_create(Run* run);
void payload_verify(Run* run, uint64_t number, const void* data, size_t length, size_t expected_length);

/* Messages that are verified start at different places of the source, so that each differs from the last. */
static inline const unsigned char* payload_of(const Run* run, uint64_t number) {
    return run->parameters.verify ? run->source + number % PAYLOAD_SHIFTS : run->source;
}

/* ---- dialogue.c ---- */

enum { MAX_NOTE = 16384 };

bool dialogue_send(Run* run, const void* data, size_t length);

/* With `length` NULL, the note must fill the buffer. Fails if the peer has. */
bool dialogue_receive(Run* run, void* data, size_t capacity, size_t* length);

/* After a failure: tells the peer the reason, or learns the peer's. */
void dialogue_abandon(Run* run);

#endif
