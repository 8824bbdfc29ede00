/* A running test in one process. Each of its threads is a side, which works with one side of the peer. */
#ifndef WEFT_PERFTEST_RUN_H
#define WEFT_PERFTEST_RUN_H

#include <pthread.h>
#include <stdatomic.h>

#include <weft/transport.h>

#include "meter.h"
#include "payload.h"
#include "plan.h"

enum { REASON_SIZE = 1024, MAX_NOTE = 16384 };

typedef struct Run Run;

typedef struct {
    const void* data;
    size_t length;
} Bytes;

/* The counts go on from round to round, since a round's first messages may arrive while this side still waits
 * for it to start. The atomic ones are written by callbacks, which a shared worker runs on any thread. */
typedef struct Side {
    _Alignas(128) Run* run;
    unsigned index;
    unsigned idle_polls;
    unsigned patience; /* idle polls before it yields or sleeps */
    bool verifies;
    bool shares_worker;
    bool is_mapped; /* the peer's target */
    uint64_t target_flags;
    bool hides_target; /* a peer on this host would map it, and leave the device under test idle */
    uint64_t window;   /* operations that may be in progress */
    uint64_t sent;     /* also the number of the next message or access */
    uint64_t started;  /* operations that gave WEFT_IN_PROGRESS */
    _Atomic uint64_t completed;
    uint64_t awaited;
    uint64_t announced; /* messages that have reached their handler */
    _Atomic uint64_t received;
    uint64_t acknowledged;
    _Atomic uint64_t receipts;
    uint64_t signals;
    double next_look; /* when a one-sided target next looks for a lost peer */

    weft_worker_t* worker;
    weft_endpoint_t* endpoint;
    weft_op_params_t send_params;
    weft_interface_t* interface;
    weft_lane_t* lane;
    weft_send_params_t lane_params;
    weft_key_t* key; /* of the peer's target */
    uint64_t remote_address;
    Payload payload;
    struct {
        Bytes rest; /* of what was taken in place */
        weft_handle_t handle;
        size_t length; /* of the latest receive */
    } stream;

    Bytes address;
    Bytes peer_address; /* these two are the run's to free */
    Bytes peer_key;
    void* daemon_address;
    weft_counters_t counters; /* at the start of the measurement */
    pthread_t thread;
    Meter meter;
} Side;

/* A way to reach the peer. Each step reports trouble through run_fail. */
typedef struct {
    /* Sets the side's address, or refuses what cannot be done. With one worker, the first side has it. */
    void (*open)(Side* side);
    /* May be NULL. It runs once the side has its buffers. */
    void (*attach)(Side* side);
    void (*connect)(Side* side);
    /* Sends a receipt, and waits for the peer's, so that a lane that does not come up stops the run. */
    void (*greet)(Side* side);
    void (*round)(Side* side, uint64_t iterations);
    /* Names the lane, and returns the protocol of what the side has sent. */
    const char* (*describe)(Side* side, char* lane, size_t size);
    /* After any of the other steps, failed or not. */
    void (*close)(Side* side);
} Level;

struct Run {
    atomic_bool failed;
    bool is_client; /* both, in a process that is alone */
    bool is_server;
    bool is_ping_pong;
    uint64_t size; /* of a message */
    const Test* test;
    const Level* level;
    Plan plan;
    weft_perftest_job_t job;
    weft_perftest_params_t params;
    weft_context_t* context;
    Side* sides;

    uint64_t round; /* the iterations of the next one; 0 at the end */
    Schedule schedule;

    unsigned members; /* the sides whose threads have started */
    atomic_uint arrivals;
    atomic_uint meetings;
    bool verdict;

    atomic_bool is_leaving;
    bool exchange_is_over;
    bool has_given_reason;
    bool is_out_of_step;          /* the peer's notes make no sense */
    pthread_mutex_t failure_lock; /* for the next three */
    bool peer_may_know;           /* the cause of the failure */
    weft_status_t status;
    char reason[REASON_SIZE];
};

static inline bool run_has(const Run* run, uint64_t flag) { return (run->plan.flags & flag) != 0; }
static inline bool run_is_sound(const Run* run) {
    return !atomic_load_explicit(&run->failed, memory_order_relaxed);
}
static inline bool run_is_alone(const Run* run) { return run->is_client && run->is_server; }
static inline const char* run_peer(const Run* run) {
    return run_is_alone(run) ? "loopback" : run->is_client ? "server" : "client";
}

/* A fetch that is alone in its window has nothing to wait for. */
static inline bool run_defers(const Run* run) {
    const bool fetches = run->test->operation == GET || run->test->operation > ADD;
    return run->is_client && !run->is_ping_pong && !run_has(run, WEFT_PERFTEST_NO_DEFER) &&
           (!fetches || run->plan.outstanding > 1);
}

extern const Level protocol_level;
extern const Level transport_level;
extern const Level offload_level;

/* Gives the side its worker, with a handler for receipts. */
bool worker_open(Side* side);
void worker_greet(Side* side);

/* ---- failure.c ---- */

/* The first failure stands. All three return false. */
__attribute__((cold, format(printf, 3, 4))) bool run_fail(Run* run, weft_status_t status, const char* format,
                                                          ...);
__attribute__((cold, format(printf, 2, 3))) bool run_refuse(Run* run, const char* format, ...);
__attribute__((cold)) bool run_fail_with(Run* run, weft_status_t status, const char* cause);

/* It replaces a reason of this side's, which can only be its consequence, but for one why no lane connects.
 */
void run_adopt_reason(Run* run, const char* reason);

/* For what a call returns. */
static inline bool run_check(Run* run, weft_status_t status) {
    return status >= 0 || run_fail_with(run, status, weft_last_error());
}

/* A callback whose user data is the side. */
void side_on_error(void* user_data, weft_status_t status);

/* ---- plan.c ---- */

/* Gives both sides the client's plan, with its defaults, or refuses it. */
bool plan_settle(Run* run);

/* ---- dialogue.c ---- */

bool dialogue_send(Run* run, const void* data, size_t length);

/* With `length` NULL, the note must fill the buffer. Fails if the peer has. */
bool dialogue_receive(Run* run, void* data, size_t capacity, size_t* length);

/* After a failure: tells the peer the reason, or learns the peer's. */
void dialogue_abandon(Run* run);

/* ---- team.c ---- */

/* Runs `work` for each side: for the first on this thread, and for the others on threads of their own. */
void team_run(Run* run, void* (*work)(void* side));

/* Once all sides have come, the first runs `action` unless the run has failed. All get its result. */
bool team_meet(Side* side, bool (*action)(Run* run));

/* ---- The timed loops ---- */

void tag_round(Side* side, uint64_t iterations);
void stream_round(Side* side, uint64_t iterations);
void message_round(Side* side, uint64_t iterations);
void packet_round(Side* side, uint64_t iterations);
void access_round(Side* side, uint64_t iterations);

weft_status_t message_on_arrival(void* user_data, const weft_am_message_t* message);
weft_status_t packet_on_arrival(void* user_data, const weft_packet_t* packet);

#endif
