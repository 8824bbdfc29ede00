/* The table of tests, and the plan of a run, which the client sends to the server as it is. */
#ifndef WEFT_PERFTEST_PLAN_H
#define WEFT_PERFTEST_PLAN_H

#include <stdbool.h>

#include <weft/perftest.h>

/* As in weft(7). */
enum { MAX_STRUCT_SIZE = 4096 };

enum { NAME_SIZE = 32, DAEMON_SIZE = 256, MAX_ENTRIES = 1024, MAX_THREADS = 256 };

/* A lane's header, which counts as part of a transport-level message. */
enum { LANE_HEADER = sizeof(uint64_t) };

/* From PUT on they are accesses, and from ADD on atomics. */
typedef enum {
    TAG,
    SYNC_TAG,
    STREAM,
    MESSAGE,
    PACKET,
    PUT,
    GET,
    ADD,
    FETCH_ADD,
    SWAP,
    COMPARE_SWAP
} Operation;

typedef struct {
    const char* name;
    const char* summary;
    uint64_t traits;
    Operation operation;
    uint64_t outstanding;
} Test;

/* NULL if there is none. */
const Test* test_named(const char* name);

typedef struct {
    char test[NAME_SIZE];
    char transport[NAME_SIZE];
    char device[NAME_SIZE];
    char daemon[DAEMON_SIZE]; /* of the side that holds the plan */
    uint64_t flags;
    uint64_t header;
    uint64_t outstanding;
    uint64_t window;
    uint64_t layout;
    uint64_t send_memory;
    uint64_t receive_memory;
    uint64_t threads;
    uint64_t thread_mode;
    uint64_t stride;
    uint64_t entries;
    uint64_t lengths[MAX_ENTRIES];
} Plan;

#endif
