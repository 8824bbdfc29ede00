/* The daemon's service to one side of a benchmark. It has a worker of its own, so its end harms no other. */
#ifndef WEFT_PERFTEST_SESSION_H
#define WEFT_PERFTEST_SESSION_H

#include <stdbool.h>

#include <weft/weft.h>

typedef struct {
    weft_region_t* region;
    unsigned char* bytes;
    size_t length;
} Import;

/* A message of the other daemon's that waits for the benchmark to ask for it. */
typedef struct Arrival {
    struct Arrival* next;
    struct Session* session;
    weft_handle_t handle;
    size_t length;
} Arrival;

typedef struct Session {
    struct Session* next;
    weft_context_t* context;
    weft_worker_t* worker;
    weft_endpoint_t* benchmark;
    weft_endpoint_t* peer; /* the other daemon */
    Import source;
    Import sink;
    Arrival* first_arrival;
    Arrival* last_arrival;
    uint64_t wanted; /* receives that have no message yet */
    uint64_t bytes_sent;
    uint64_t bytes_received;
    bool has_failed; /* it then only waits for the benchmark to hang up */
    bool is_over;
    char reason[512];
} Session;

/* Takes the caller either way. NULL after a failure, with weft_last_error set unless memory ran out. */
Session* session_create(weft_context_t* context, weft_caller_t* caller);
void session_destroy(Session* session);

#endif
