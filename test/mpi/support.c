/* The start and end of a test program, its assertions and its data. */
#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

int rank;
int ranks;
int left;
int right;
int partner;
bool is_sender;
uint64_t parameter = 1;
double init_seconds;

static char figures[256];

void report(const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(figures, sizeof figures, pattern, arguments);
    va_end(arguments);
}

void fail_at(const char* file, int line, const char* pattern, ...) {
    char sentence[512];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(sentence, sizeof sentence, pattern, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, rank, sentence);
    MPI_Abort(WORLD, 1);
    abort();
}

void require_equal_at(const char* file, int line, const char* text, long long actual, long long expected) {
    if (actual != expected) fail_at(file, line, "%s is %lld, not %lld", text, actual, expected);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The multipliers are those of SplitMix64. */
static uint64_t hash(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U + 1;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

int pick(uint64_t* state, int choices) { return (int)(hash(++*state) % choices); }

uint64_t key_of(int sender, uint64_t number) { return hash(hash(hash(parameter) + sender) + number); }

char* allocate(size_t size) {
    char* data = calloc(size + 1, 1);
    REQUIRE(data != NULL);
    return data;
}

char* fill(char* data, size_t size, uint64_t key) {
    size_t at = 0;
    for (; at + 8 <= size; at += 8) memcpy(data + at, &(uint64_t){hash(key + at)}, 8);
    memcpy(data + at, &(uint64_t){hash(key + at)}, size - at);
    return data;
}

void verify_at(const char* file, int line, const char* data, size_t size, uint64_t key) {
    char expected[4 * KIB];
    for (size_t at = 0; at < size; at += sizeof expected) {
        const size_t part = size - at < sizeof expected ? size - at : sizeof expected;
        if (memcmp(data + at, fill(expected, part, key + at), part) == 0) continue;
        fail_at(file, line, "wrong data in bytes %zu to %zu of %zu", at, at + part, size);
    }
}

static void take_places(Ranks needed) {
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    REQUIRE(ranks >= 2);
    if (needed == TWO_RANKS) REQUIRE_EQUAL(ranks, 2);
    if (needed == PAIRS_OF_RANKS) REQUIRE_EQUAL(ranks % 2, 0);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    partner = rank ^ 1;
    is_sender = rank % 2 == 0;
}

static int run_case(const Case* chosen) {
    int provided = 0;
    const double launched = now();
    MPI_Init_thread(NULL, NULL, chosen->thread_level, &provided);
    init_seconds = now() - launched;
    take_places(chosen->ranks);
    REQUIRE(provided >= chosen->thread_level);

    const double start = now();
    chosen->run();
    MPI_Barrier(WORLD);
    if (rank == 0) printf("%s ok ranks=%d seconds=%.2f %s\n", chosen->name, ranks, now() - start, figures);
    (void)fflush(stdout);
    return MPI_Finalize();
}

int run_program(int argc, char** argv, const Case* cases, int count) {
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (int i = 0; i < count; i++) puts(cases[i].name);
        return 0;
    }
    if (argc > 2) parameter = strtoull(argv[2], NULL, 0);
    for (int i = 0; argc > 1 && i < count; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0) return run_case(&cases[i]);
    }
    (void)fprintf(stderr, "usage: %s CASE [NUMBER]; --list names the cases\n", argv[0]);
    return 2;
}
