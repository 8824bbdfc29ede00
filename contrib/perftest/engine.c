/* The table of tests, and the steps of a run: parameters, addresses, warm-up and the measured round. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "run.h"

/* The names and the numbers of outstanding sends are ucx_perftest's. */
const Test perftest_tests[] = {
    {"am_lat", "transport level: active message latency", &transport_level, ACTIVE_MESSAGE, PING_PONG, 1},
    {"am_bw", "transport level: active message bandwidth", &transport_level, ACTIVE_MESSAGE, STREAMING, 1},
    {"ucp_am_lat", "protocol level: active message latency", &protocol_level, ACTIVE_MESSAGE, PING_PONG, 1},
    {"ucp_am_bw", "protocol level: active message bandwidth", &protocol_level, ACTIVE_MESSAGE, STREAMING, 32},
    {"stream_lat", "protocol level: stream latency", &protocol_level, BYTE_STREAM, PING_PONG, 1},
    {"stream_bw", "protocol level: stream bandwidth", &protocol_level, BYTE_STREAM, STREAMING, 1},
    {0},
};

/* It bounds what a client can make its server allocate. */
static const uint64_t max_size = UINT64_C(1) << 30;
static const double warm_up_seconds = 0.1;

const Test* perftest_find(const char* name) {
    for (const Test* test = perftest_tests; test->name != NULL; test++) {
        if (strcmp(test->name, name) == 0) return test;
    }
    return NULL;
}

static bool is_name(const char* name) {
    for (int i = 0; i < NAME_SIZE && (name[i] == '\0' || (name[i] > ' ' && name[i] <= '~')); i++) {
        if (name[i] == '\0') return true;
    }
    return false;
}

static bool share_parameters(Run* run) {
    const Parameters* own = &run->job->parameters;
    Parameters* shared = &run->parameters;
    if (run->is_client) {
        *shared = *own;
        return dialogue_send(run, shared, sizeof *shared);
    }
    if (!dialogue_receive(run, shared, sizeof *shared, NULL)) return false;
    if (own->transport[0] != '\0') memcpy(shared->transport, own->transport, NAME_SIZE);
    if (own->device[0] != '\0') memcpy(shared->device, own->device, NAME_SIZE);
    return true;
}

static bool settle_parameters(Run* run) {
    Parameters* given = &run->parameters;
    if (!is_name(given->test) || !is_name(given->transport) || !is_name(given->device) ||
        given->layout >= LAYOUTS)
        return run_fail(run, "the parameters are malformed");
    run->test = perftest_find(given->test);
    if (run->test == NULL) return run_fail(run, "there is no test %s", given->test);
    if (given->header == DEFAULT_HEADER) given->header = run->test->level->default_header;
    if (given->outstanding == 0) given->outstanding = run->test->outstanding;
    if (given->iterations == 0) given->iterations = UINT64_MAX;
    if (given->size > max_size || given->header > max_size)
        return run_fail(run, "a message has at most %" PRIu64 " bytes", max_size);
    return true;
}

static bool connect_sides(Run* run) {
    const void* mine = NULL;
    char theirs[MAX_NOTE];
    size_t length = 0;
    if (!run_check(run, weft_context_create(NULL, &run->context))) return false;
    run->test->level->open(run, &mine, &length);
    if (!run->failed) payload_create(run);
    if (!dialogue_send(run, mine, length) || !dialogue_receive(run, theirs, sizeof theirs, &length))
        return false;
    run->test->level->connect(run, theirs, length);
    return !run->failed;
}

/* A barrier. True if both sides wish to go on, and neither has failed. */
static bool agree(Run* run, bool wish) {
    const uint8_t mine = wish;
    uint8_t theirs = 0;
    return dialogue_send(run, &mine, sizeof mine) && dialogue_receive(run, &theirs, sizeof theirs, NULL) &&
           mine && theirs;
}

/* The rounds double, so that slow iterations end near the time limit and fast ones meet few barriers. */
static void warm_up(Run* run) {
    const double deadline = clock_seconds() + warm_up_seconds;
    uint64_t left = run->parameters.warm_up;
    for (uint64_t length = 1; left > 0 && agree(run, length == 1 || clock_seconds() < deadline);
         length *= 2) {
        const uint64_t iterations = length < left ? length : left;
        meter_start(&run->meter, iterations, NULL);
        run->test->level->round(run, iterations);
        left -= iterations;
    }
}

static void measure(Run* run) {
    const Job* job = run->job;
    meter_create(&run->meter, run->test->pattern);
    warm_up(run);
    if (!agree(run, true)) return;
    meter_start(&run->meter, run->parameters.iterations, run->is_client ? job : NULL);
    run->test->level->round(run, run->parameters.iterations);
    if (run->failed) return;
    const Result result = meter_result(&run->meter, run->parameters.size);
    if (!agree(run, true)) return;
    if (run->is_client) job->report(job->user_data, &result);
    /* Whoever left first would look like a lost peer to a side that still made progress. */
    run->is_leaving = true;
    agree(run, true);
}

bool perftest_run(Job* job) {
    Run run = {.job = job, .is_client = job->is_client};
    if (share_parameters(&run) && settle_parameters(&run) && connect_sides(&run)) measure(&run);
    const bool succeeded = !run.failed;
    if (!succeeded) dialogue_abandon(&run);
    if (run.test != NULL) run.test->level->close(&run);
    weft_context_destroy(run.context);
    free(run.source);
    free(run.sink);
    return succeeded;
}
