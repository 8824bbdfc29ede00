/* The arenas, the assertions and the data. */
#include "support.h"

#include <stdarg.h>
#include <stdio.h>

int me;
int pes;
int left;
int right;
Arena* other_arena;
bool on_heap;

static const char* case_name = "start";

void take_places(void) {
    me = shmem_my_pe();
    pes = shmem_n_pes();
    REQUIRE(pes >= 2 && pes <= MOST_PES);
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
}

static void prepare(Arena* arena) {
    memset(arena, 0, sizeof *arena);
    for (int i = 0; i < LENGTH(arena->sync); i++) arena->sync[i] = SHMEM_SYNC_VALUE;
}

void run_case(const Case* chosen) {
    static Arena static_arena;
    static Arena* heap_arena;
    case_name = chosen->name;
    if (heap_arena == NULL) heap_arena = shmem_align(_Alignof(Arena), sizeof(Arena));
    REQUIRE(heap_arena != NULL);
    for (int turn = 0; turn < 2; turn++) {
        on_heap = turn == 0;
        other_arena = on_heap ? &static_arena : heap_arena;
        prepare(heap_arena);
        prepare(&static_arena);
        shmem_barrier_all();
        chosen->run(on_heap ? heap_arena : &static_arena);
        shmem_barrier_all();
    }
}

void fail_at(const char* file, int line, const char* pattern, ...) {
    char sentence[512];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(sentence, sizeof sentence, pattern, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s:%d: %s on %s, PE %d: %s\n", file, line, case_name,
                  on_heap ? "the heap" : "static data", me, sentence);
    shmem_global_exit(1);
    abort();
}

void require_equal_at(const char* file, int line, const char* text, long long actual, long long expected) {
    if (actual != expected) fail_at(file, line, "%s is %lld, not %lld", text, actual, expected);
}

/* The multipliers are those of SplitMix64. */
static uint64_t hash(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U + 1;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

uint64_t key_of(int pe, uint64_t number) { return hash(hash(pe) + number); }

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

bool is_zero(const char* data, size_t size) {
    return size == 0 || (data[0] == 0 && memcmp(data, data + 1, size - 1) == 0);
}

char* allocate(size_t size) {
    char* data = calloc(size + 1, 1);
    REQUIRE(data != NULL);
    return data;
}
