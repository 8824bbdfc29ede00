/* Puts and gets. */
#include <shmemx.h>

#include "support.h"

/* Around the limits of weft's protocols. */
static const size_t sizes[] = {0,
                               1,
                               2,
                               3,
                               4,
                               7,
                               8,
                               9,
                               16,
                               48,
                               255,
                               1000,
                               KIB + 1,
                               4 * KIB,
                               16 * KIB - 1,
                               32 * KIB + 5,
                               256 * KIB,
                               MIB + 1,
                               3 * MIB + 11};

enum { GUARD = 64 };

typedef void Transfer(void* target, const void* source, size_t size, int pe);

/* Transfers start at every alignment. */
static size_t offset_of(int number) { return GUARD + number % 8; }

static void verify_and_clear(char* buffer, int number, uint64_t key) {
    char* data = buffer + offset_of(number);
    VERIFY(data, sizes[number], key);
    REQUIRE(is_zero(buffer, offset_of(number)) && is_zero(data + sizes[number], GUARD));
    memset(data, 0, sizes[number]);
}

static void put_each_size(Arena* arena, Transfer* put, bool blocks, int to, int from) {
    char* source = allocate(ARENA_BYTES);
    for (int i = 0; i < LENGTH(sizes); i++) {
        put(arena->target + offset_of(i), fill(source, sizes[i], key_of(me, i)), sizes[i], to);
        if (!blocks) shmem_quiet();
        memset(source, 0, sizes[i]);
        shmem_barrier_all();
        verify_and_clear(arena->target, i, key_of(from, i));
        shmem_barrier_all();
    }
    free(source);
}

static void get_each_size(Arena* arena, Transfer* get, bool blocks, int from) {
    char* target = allocate(ARENA_BYTES);
    for (int i = 0; i < LENGTH(sizes); i++) {
        const char* source = fill(arena->source + i % 5, sizes[i], key_of(me, i));
        shmem_barrier_all();
        get(target + offset_of(i), source, sizes[i], from);
        if (!blocks) shmem_quiet();
        verify_and_clear(target, i, key_of(from, i));
        shmem_barrier_all();
    }
    free(target);
}

static void put_frees_its_source(Arena* arena) { put_each_size(arena, shmem_putmem, true, right, left); }
static void get_returns_with_its_data(Arena* arena) { get_each_size(arena, shmem_getmem, true, right); }
static void quiet_ends_a_put(Arena* arena) { put_each_size(arena, shmem_putmem_nbi, false, right, left); }
static void quiet_ends_a_get(Arena* arena) { get_each_size(arena, shmem_getmem_nbi, false, right); }
static void put_to_oneself(Arena* arena) { put_each_size(arena, shmem_putmem, true, me, me); }
static void get_from_oneself(Arena* arena) { get_each_size(arena, shmem_getmem, true, me); }

static void empty_transfers_need_no_local_buffer(Arena* arena) {
    shmem_putmem(arena->target, NULL, 0, right);
    shmem_getmem(NULL, arena->source, 0, right);
    shmem_putmem_nbi(arena->target, NULL, 0, right);
    shmem_getmem_nbi(NULL, arena->source, 0, right);
    shmem_barrier_all();
    REQUIRE(is_zero(arena->target, ARENA_BYTES));
}

static void single_elements_reach_every_pe(Arena* arena) {
    short* shorts = (short*)arena->target;
    double* doubles = (double*)arena->source;
    for (int pe = 0; pe < pes; pe++) {
        shmem_short_p(&shorts[me], (short)(-100 * me - pe), pe);
        shmem_double_p(&doubles[me], me + pe / 16.0, pe);
    }
    shmem_barrier_all();
    for (int pe = 0; pe < pes; pe++) {
        REQUIRE_EQUAL(shorts[pe], -100 * pe - me);
        REQUIRE_EQUAL(shmem_short_g(&shorts[left], pe), -100 * left - pe);
        REQUIRE(shmem_double_g(&doubles[right], pe) == right + pe / 16.0);
    }
    REQUIRE_EQUAL(shorts[pes], 0);
}

static void strides_leave_the_gaps_alone(Arena* arena) {
    enum { COUNT = 200 };
    int* target = (int*)arena->target;
    int source[2 * COUNT];
    int fetched[5 * COUNT] = {0};
    for (int i = 0; i < LENGTH(source); i++) source[i] = 1000 * me + i + 1;
    shmem_int_iput(target, source, 3, 2, COUNT, right);
    shmem_barrier_all();
    for (int i = 0; i < 3 * COUNT; i++)
        REQUIRE_EQUAL(target[i], i % 3 == 0 ? 1000 * left + i / 3 * 2 + 1 : 0);
    shmem_int_iget(fetched, target, 5, 3, COUNT, right);
    for (int i = 0; i < 5 * COUNT; i++) REQUIRE_EQUAL(fetched[i], i % 5 == 0 ? 1000 * me + i / 5 * 2 + 1 : 0);
}

static void one_quiet_ends_thousands_of_transfers(Arena* arena) {
    enum { COUNT = 10000, PIECE = 24, SIZE = COUNT * PIECE };
    char* fetched = allocate(SIZE);
    fill(arena->source, SIZE, key_of(me, 0));
    shmem_barrier_all();
    for (size_t at = 0; at < SIZE; at += PIECE) {
        shmem_putmem_nbi(arena->target + at, arena->source + at, PIECE, right);
        shmem_getmem_nbi(fetched + at, arena->source + at, PIECE, left);
    }
    shmem_quiet();
    VERIFY(fetched, SIZE, key_of(left, 0));
    shmem_barrier_all();
    VERIFY(arena->target, SIZE, key_of(left, 0));
    free(fetched);
}

static void counter_follows_an_exchange_with_all(Arena* arena) {
    const size_t blocks[] = {0, 8, 300 * KIB + 1};
    long* counter = other_arena->words;
    for (int i = 0; i < LENGTH(blocks); i++) {
        const size_t size = blocks[i];
        for (int pe = 0; pe < pes; pe++) fill(arena->source + pe * size, size, key_of(me, pe + size));
        shmemx_alltoall_global_nb(arena->target, arena->source, size, counter);
        shmem_long_wait_until(counter, SHMEM_CMP_EQ, (long)(i + 1) * pes);
        memset(arena->source, 0, pes * size);
        for (int pe = 0; pe < pes; pe++) VERIFY(arena->target + pe * size, size, key_of(pe, me + size));
        shmem_barrier_all();
    }
}

const Case transfer_cases[] = {
    CASE(put_frees_its_source),
    CASE(get_returns_with_its_data),
    CASE(quiet_ends_a_put),
    CASE(quiet_ends_a_get),
    CASE(put_to_oneself),
    CASE(get_from_oneself),
    CASE(empty_transfers_need_no_local_buffer),
    CASE(single_elements_reach_every_pe),
    CASE(strides_leave_the_gaps_alone),
    CASE(one_quiet_ends_thousands_of_transfers),
    CASE(counter_follows_an_exchange_with_all),
    {NULL, NULL},
};
