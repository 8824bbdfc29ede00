/* The benchmark engine, as its caller sees it. It knows nothing of command lines or sockets, prints nothing,
 * and never ends the process. */
#ifndef WEFT_PERFTEST_H
#define WEFT_PERFTEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NAME_SIZE = 32, REASON_SIZE = 1024 };

typedef enum { LAYOUT_SHORT, LAYOUT_BUFFERED, LAYOUT_ZERO_COPY, LAYOUTS } Layout;

extern const char* const perftest_layouts[LAYOUTS];

#define DEFAULT_HEADER UINT64_MAX

/* The client sends these to the server as they are. */
typedef struct {
    char test[NAME_SIZE];
    char transport[NAME_SIZE];
    char device[NAME_SIZE];
    uint64_t size;
    uint64_t header;      /* bytes, or DEFAULT_HEADER */
    uint64_t iterations;  /* 0: no end */
    uint64_t warm_up;     /* iterations, at most */
    uint64_t outstanding; /* 0: the test's default */
    uint64_t window;
    uint64_t layout; /* a Layout */
    uint32_t verify;
    uint32_t defer;
} Parameters;

typedef enum { PING_PONG, STREAMING } Pattern;
typedef enum { ACTIVE_MESSAGE, BYTE_STREAM } Operation;

typedef struct {
    const char* name;
    const char* summary;
    const struct Level* level;
    Operation operation;
    Pattern pattern;
    uint64_t outstanding;
} Test;

/* Ends with a test that has no name. */
extern const Test perftest_tests[];

/* NULL if there is none. */
const Test* perftest_find(const char* name);

/* Ordered bytes between the two sides, for the set-up. Both calls return NULL, or why they failed. While
 * `receive` waits it must keep calling `idle`, if that is given. */
typedef struct {
    void* state;
    const char* (*send)(void* state, const void* data, size_t length);
    const char* (*receive)(void* state, void* data, size_t length, void (*idle)(void*), void* argument);
} Exchange;

/* A round trip counts as two messages. */
typedef struct {
    double latency;   /* seconds per message */
    double bandwidth; /* bytes per second */
    double rate;      /* messages per second */
} Averages;

typedef struct {
    uint64_t iterations;
    double median;   /* seconds per message, over the latest iterations */
    Averages recent; /* since the report before */
    Averages overall;
    bool final;
} Result;

typedef struct {
    bool is_client;
    Parameters parameters; /* a server takes the client's, but keeps a transport and a device of its own */
    Exchange exchange;
    /* Runs on the client about once a second, and at the end. */
    void (*report)(void* user_data, const Result* result);
    void* user_data;
    char reason[REASON_SIZE]; /* after a failure, on either side */
} Job;

bool perftest_run(Job* job);

#endif
