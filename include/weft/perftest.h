/* The engine of weft_perftest, for a runtime that embeds it; see weft_perftest_run(3). It is a library of its
 * own, prints nothing, and never ends the process. Structs with a `size` are as in weft/weft.h. */
#ifndef WEFT_PERFTEST_H
#define WEFT_PERFTEST_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tests ---- */

#define WEFT_PERFTEST_PING_PONG 0x1U       /* otherwise the client streams */
#define WEFT_PERFTEST_TRANSPORT_LEVEL 0x2U /* it needs a transport and a device */

typedef struct weft_perftest_test {
    size_t size;
    const char* name;
    const char* summary;
    uint64_t traits; /* the two above */
} weft_perftest_test_t;

/* Past the last index, WEFT_NONE. */
weft_status_t weft_perftest_query_test(size_t index, weft_perftest_test_t* test);

/* ---- Parameters ---- */

typedef enum weft_perftest_layout {
    WEFT_PERFTEST_SHORT = 0,
    WEFT_PERFTEST_SHORT_VECTOR = 1,
    WEFT_PERFTEST_BUFFERED = 2,
    WEFT_PERFTEST_ZERO_COPY = 3
} weft_perftest_layout_t;

typedef enum weft_perftest_memory {
    WEFT_PERFTEST_HOST = 0,    /* private, but shared for a target that the transport would map */
    WEFT_PERFTEST_PRIVATE = 1, /* from malloc */
    WEFT_PERFTEST_SHARED = 2,  /* from weft_region_allocate */
    WEFT_PERFTEST_CUDA = 3,
    WEFT_PERFTEST_CUDA_MANAGED = 4,
    WEFT_PERFTEST_CUDA_HOST = 5 /* private, and page-locked by CUDA */
} weft_perftest_memory_t;

#define WEFT_PERFTEST_VERIFY 0x1U         /* check every byte that arrives */
#define WEFT_PERFTEST_NO_DEFER 0x2U       /* no send waits to leave with the next ones */
#define WEFT_PERFTEST_SEND_VECTOR 0x4U    /* protocol level: the entries are a datatype */
#define WEFT_PERFTEST_RECEIVE_VECTOR 0x8U /* likewise */
#define WEFT_PERFTEST_WILDCARD 0x10U      /* tagged receives match any tag */
#define WEFT_PERFTEST_UNEXPECTED 0x20U    /* tagged receives follow a probe */
#define WEFT_PERFTEST_IN_PLACE 0x40U      /* a stream's bytes are taken where they lie */
#define WEFT_PERFTEST_SLEEP 0x80U         /* sleep, and do not poll */
#define WEFT_PERFTEST_ONE_SIDED 0x100U    /* the target of an access makes no progress */
#define WEFT_PERFTEST_ONE_WORKER 0x200U   /* the threads share it, in WEFT_THREAD_MULTI */
#define WEFT_PERFTEST_DRY_RUN 0x400U      /* set the test up, and measure nothing */
#define WEFT_PERFTEST_MORE 0x800U         /* the server stays for another test */

typedef struct weft_perftest_params {
    size_t size;
    const char* test;
    uint64_t flags;        /* the twelve above */
    const size_t* lengths; /* of a message's entries; NULL: one of 8 bytes */
    size_t entries;
    size_t stride; /* from the start of one entry to that of the next; 0: no gaps */
    size_t header; /* of an active message */

    uint64_t iterations; /* for each thread; 0: no limit */
    double seconds;      /* 0: no limit */
    uint64_t warm_up_iterations;
    double warm_up_seconds; /* 0: 0.1 */
    uint64_t outstanding;   /* 0: the test's default */
    uint64_t window;        /* 0: 127 */

    const char* transport;
    const char* device;
    uint64_t layout;      /* a weft_perftest_layout_t */
    uint64_t send_memory; /* a weft_perftest_memory_t */
    uint64_t receive_memory;
    uint64_t threads;     /* 0: 1 */
    uint64_t thread_mode; /* a weft_thread_mode_t */

    double percentile; /* 0: 50 */
    double interval;   /* seconds between reports; 0: 1 */

    const char* local_daemon; /* HOST[:PORT]; with both, the daemons move the data */
    const char* remote_daemon;
    const char* const* settings; /* for this side, as in weft_context_params_t */
} weft_perftest_params_t;

/* ---- Results ---- */

/* It lasts for the call, as do its strings. A round trip counts as two messages. Times are the seconds that a
 * thread takes for a message; bandwidths and rates are per second, and of all threads. */
typedef struct weft_perftest_result {
    size_t size; /* as this release has it */
    uint64_t is_final;
    uint64_t iterations; /* of all threads */
    double seconds;
    double done;       /* from 0 to 1; 0 in a test without limits */
    double percentile; /* of each thread's latest 2048 iterations */
    double p50;        /* these three are of all iterations */
    double p99;
    double p99_9;
    double latency; /* these three since the warm-up */
    double bandwidth;
    double rate;
    double recent_latency; /* these three since the report before */
    double recent_bandwidth;
    double recent_rate;
    const char* lane;     /* such as "tcp/eth0" */
    const char* protocol; /* such as "rendezvous" */
} weft_perftest_result_t;

/* ---- Running ---- */

typedef enum weft_perftest_role {
    WEFT_PERFTEST_ALONE = 0, /* the process is its own peer, and needs no exchange */
    WEFT_PERFTEST_CLIENT = 1,
    WEFT_PERFTEST_SERVER = 2
} weft_perftest_role_t;

/* The calls all run on the thread of weft_perftest_run. */
typedef struct weft_perftest_job {
    size_t size;
    uint64_t role; /* a weft_perftest_role_t */
    /* Ordered bytes between the two sides, for the set-up. Both return NULL, or why they failed. While
     * `receive` waits it must keep calling `idle`, unless that is NULL. */
    const char* (*send)(void* user_data, const void* data, size_t length);
    const char* (*receive)(void* user_data, void* data, size_t length, void (*idle)(void*), void* argument);
    /* May be NULL. A server has no results. It returns WEFT_OK, or an error that cancels the test. */
    weft_status_t (*report)(void* user_data, const weft_perftest_result_t* result);
    void* user_data;
} weft_perftest_job_t;

/* A server takes the client's parameters, but keeps its settings, and its transport and device if it has
 * them. After an error on either side, `reason` has the cause, cut to `reason_size` bytes. */
weft_status_t weft_perftest_run(const weft_perftest_job_t* job, const weft_perftest_params_t* params,
                                char* reason, size_t reason_size);

#ifdef __cplusplus
}
#endif

#endif
