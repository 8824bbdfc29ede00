/* The tests. Their names and their numbers of outstanding operations are ucx_perftest's. */
#include <string.h>
#include <strings.h>

#include "plan.h"

enum { PING_PONG = WEFT_PERFTEST_PING_PONG, ON_LANE = WEFT_PERFTEST_TRANSPORT_LEVEL };

static const Test tests[] = {
    {"tag_lat", "latency of tagged messages", PING_PONG, TAG, 1},
    {"tag_bw", "bandwidth of tagged messages", 0, TAG, 32},
    {"tag_sync_lat", "latency of synchronous tagged messages", PING_PONG, SYNC_TAG, 1},
    {"tag_sync_bw", "bandwidth of synchronous tagged messages", 0, SYNC_TAG, 32},
    {"stream_lat", "latency of a stream", PING_PONG, STREAM, 1},
    {"stream_bw", "bandwidth of a stream", 0, STREAM, 1},
    {"ucp_am_lat", "latency of active messages", PING_PONG, MESSAGE, 1},
    {"ucp_am_bw", "bandwidth of active messages", 0, MESSAGE, 32},
    {"ucp_put_lat", "latency of puts", PING_PONG, PUT, 1},
    {"ucp_put_bw", "bandwidth of puts", 0, PUT, 32},
    {"ucp_get", "latency of gets, or with -O their bandwidth", 0, GET, 1},
    {"ucp_add", "rate of atomic additions", 0, ADD, 1},
    {"ucp_fadd", "latency of fetch-and-add", 0, FETCH_ADD, 1},
    {"ucp_swap", "latency of atomic swaps", 0, SWAP, 1},
    {"ucp_cswap", "latency of compare-and-swap", 0, COMPARE_SWAP, 1},
    {"am_lat", "latency of active messages", ON_LANE | PING_PONG, PACKET, 1},
    {"am_bw", "bandwidth of active messages", ON_LANE, PACKET, 1},
    {"put_lat", "latency of puts", ON_LANE | PING_PONG, PUT, 1},
    {"put_bw", "bandwidth of puts", ON_LANE, PUT, 32},
    {"get", "latency of gets", ON_LANE, GET, 1},
    {"get_bw", "bandwidth of gets", ON_LANE, GET, 32},
    {"add_lat", "latency of atomic additions", ON_LANE | PING_PONG, ADD, 1},
    {"add_mr", "rate of atomic additions", ON_LANE, ADD, 1},
    {"fadd", "latency of fetch-and-add", ON_LANE, FETCH_ADD, 1},
    {"swap", "latency of atomic swaps", ON_LANE, SWAP, 1},
    {"cswap", "latency of compare-and-swap", ON_LANE, COMPARE_SWAP, 1},
};

enum { TESTS = sizeof tests / sizeof *tests };

const Test* test_named(const char* name) {
    for (size_t i = 0; i < TESTS; i++) {
        if (strcasecmp(tests[i].name, name) == 0) return &tests[i];
    }
    return NULL;
}

weft_status_t weft_perftest_query_test(size_t index, weft_perftest_test_t* test) {
    if (test == NULL || test->size < sizeof *test || test->size > MAX_STRUCT_SIZE)
        return WEFT_ERR_INVALID_ARGUMENT;
    if (index >= TESTS) return WEFT_NONE;
    const weft_perftest_test_t whole = {test->size, tests[index].name, tests[index].summary,
                                        tests[index].traits};
    memset(test, 0, whole.size);
    *test = whole;
    return WEFT_OK;
}
