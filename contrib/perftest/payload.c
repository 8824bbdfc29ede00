/* The buffers, and the check of every byte that arrives. */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run.h"

static unsigned char* allocate(size_t size) {
    void* memory = NULL;
    return posix_memalign(&memory, (size_t)sysconf(_SC_PAGESIZE), size) == 0 ? memory : NULL;
}

/* Both are written here, since an untouched buffer is one page of zeros, which always lies in the cache. */
void payload_create(Run* run) {
    const size_t longer =
        run->parameters.size > run->parameters.header ? run->parameters.size : run->parameters.header;
    const size_t size = longer + PAYLOAD_SHIFTS;
    run->source = allocate(size);
    run->sink = allocate(size);
    if (run->source == NULL || run->sink == NULL) {
        run_fail(run, "there is no memory for two buffers of %zu bytes", size);
        return;
    }
    memset(run->sink, 0, size);
    /* Knuth's linear congruential generator, whose high bits are its best. */
    uint64_t state = 0;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        run->source[i] = (unsigned char)(state >> 56);
    }
}

void payload_verify(Run* run, uint64_t number, const void* data, size_t length, size_t expected_length) {
    if (length != expected_length) {
        run_fail(run, "message %" PRIu64 " has %zu bytes in place of %zu", number, length, expected_length);
        return;
    }
    const unsigned char* expected = payload_of(run, number);
    const unsigned char* actual = data;
    if (length == 0 || memcmp(actual, expected, length) == 0) return;
    size_t at = 0;
    while (at + 1 < length && actual[at] == expected[at]) at++;
    run_fail(run, "byte %zu of message %" PRIu64 " is 0x%02x in place of 0x%02x", at, number, actual[at],
             expected[at]);
}
