/* Fences, quiets, waits, and progress at a PE that makes no call. */
#include <sched.h>

#include "support.h"

static const size_t sizes[] = {8, 900, 20 * KIB, 600 * KIB};

enum { ROUNDS = 3 * LENGTH(sizes) };

static void flag_follows_data(char* data, long* flag, long* answer, char* source) {
    for (int round = 1; round <= ROUNDS; round++) {
        const size_t size = sizes[round % LENGTH(sizes)];
        shmem_putmem_nbi(data, fill(source, size, key_of(me, round)), size, right);
        shmem_fence();
        if (round % 3 == 0) {
            shmem_long_atomic_inc(flag, right);
        } else {
            shmem_long_p(flag, round, right);
        }
        shmem_long_wait_until(flag, SHMEM_CMP_EQ, round);
        VERIFY(data, size, key_of(left, round));
        shmem_long_p(answer, round, left);
        shmem_long_wait_until(answer, SHMEM_CMP_GE, round);
        shmem_quiet();
    }
}

static void fence_orders_one_kind_of_memory(Arena* arena) {
    flag_follows_data(arena->target, &arena->words[0], &arena->words[1], arena->source);
}

static void fence_orders_heap_against_static_data(Arena* arena) {
    flag_follows_data(arena->target, &other_arena->words[0], &other_arena->words[1], arena->source);
}

static void last_of_fenced_puts_stays(Arena* arena) {
    enum { SIZE = 400 * KIB };
    shmem_putmem_nbi(arena->target, fill(arena->source, SIZE, key_of(me, 0)), SIZE, right);
    for (long i = 1; i <= 100; i++) {
        shmem_fence();
        shmem_long_p((long*)(arena->target + SIZE) - 1, i, right);
    }
    shmem_barrier_all();
    VERIFY(arena->target, SIZE - sizeof(long), key_of(left, 0));
    REQUIRE_EQUAL(((long*)(arena->target + SIZE))[-1], 100);
}

/* PE 0 writes to PE 1, and tells the last PE, which reads. */
static void quiet_shows_a_put_to_a_third_pe(Arena* arena) {
    const int reader = pes - 1;
    for (int round = 1; round <= ROUNDS; round++) {
        const size_t size = sizes[round % LENGTH(sizes)];
        if (me == 0) {
            shmem_putmem(arena->target, fill(arena->source, size, key_of(0, round)), size, 1);
            shmem_quiet();
            shmem_long_p(other_arena->words, round, reader);
        } else if (me == reader) {
            shmem_long_wait_until(other_arena->words, SHMEM_CMP_EQ, round);
            shmem_getmem(arena->source, arena->target, size, 1);
            VERIFY(arena->source, size, key_of(0, round));
        }
        shmem_barrier_all();
    }
}

/* A word goes from `before`, for which the comparison with -5 is false, to `after`. */
static const struct {
    int comparison;
    short before;
    short after;
} changes[] = {{SHMEM_CMP_EQ, 251, -5}, {SHMEM_CMP_NE, -5, 251}, {SHMEM_CMP_GT, -5, 3},
               {SHMEM_CMP_GE, -6, -5},  {SHMEM_CMP_LT, -5, -6},  {SHMEM_CMP_LE, 3, -5}};

#define DEFINE_WAITS(name, type)                                                       \
    static void waits_and_tests_on_##name(Arena* arena) {                              \
        typedef type Word;                                                             \
        Word* word = (Word*)arena->words;                                              \
        word[1] = 0x1234;                                                              \
        for (int i = 0; i < 2 * LENGTH(changes); i++) {                                \
            const int comparison = changes[i / 2].comparison;                          \
            *word = changes[i / 2].before;                                             \
            REQUIRE(!shmem_##name##_test(word, comparison, -5));                       \
            shmem_barrier_all();                                                       \
            shmem_##name##_p(word, changes[i / 2].after, right);                       \
            if (i % 2 == 0) shmem_##name##_wait_until(word, comparison, -5);           \
            while (i % 2 == 1 && !shmem_##name##_test(word, comparison, -5)) continue; \
            REQUIRE_EQUAL(*word, changes[i / 2].after);                                \
            shmem_barrier_all();                                                       \
        }                                                                              \
    }

DEFINE_WAITS(short, short)
DEFINE_WAITS(int, int)
DEFINE_WAITS(long, long)
DEFINE_WAITS(longlong, long long)

/* A put that stored its word twice could undo the reset. */
static void waiter_may_reset_its_flag(Arena* arena) {
    const int partner = me ^ 1;
    for (int round = 1; partner < pes && round <= 500; round++) {
        if (me < partner) shmem_long_p(arena->words, round, partner);
        shmem_long_wait_until(arena->words, SHMEM_CMP_NE, 0);
        REQUIRE_EQUAL(arena->words[0], round);
        arena->words[0] = 0;
        if (me > partner) shmem_long_p(arena->words, round, partner);
    }
}

static void polling_by_fetches_ends(Arena* arena) {
    for (long turn = me; turn < 20L * pes; turn += pes) {
        while (shmem_long_atomic_fetch(arena->words, 0) != turn) continue;
        shmem_long_atomic_inc(arena->words, 0);
    }
    while (shmem_long_g(arena->words, 0) != 20L * pes) continue;
}

/* PE 0 makes no call until all the others are done with it, so nothing here depends on time. */
static void busy_target_holds_nobody_up(Arena* arena) {
    enum { SIZE = 300 * KIB };
    long* done = &arena->words[0];
    long* sum = &arena->words[1];
    if (me == 0) {
        while (__atomic_load_n(done, __ATOMIC_ACQUIRE) != pes - 1) sched_yield();
        REQUIRE_EQUAL(*sum, pes * (pes - 1) / 2);
        for (int pe = 1; pe < pes; pe++) VERIFY(arena->target + pe * SIZE, SIZE, key_of(pe, 0));
        return;
    }
    shmem_putmem(arena->target + me * SIZE, fill(arena->source, SIZE, key_of(me, 0)), SIZE, 0);
    shmem_quiet();
    shmem_getmem(arena->target, arena->target + me * SIZE, SIZE, 0);
    VERIFY(arena->target, SIZE, key_of(me, 0));
    shmem_long_atomic_fetch_add(sum, me, 0);
    shmem_long_atomic_inc(done, 0);
}

static void burst_arrives_while_its_origin_is_busy(Arena* arena) {
    for (int i = 0; i < WORDS; i++) shmem_long_p(&arena->words[i], i + 1, right);
    for (int i = 0; i < WORDS; i++) {
        while (__atomic_load_n(&arena->words[i], __ATOMIC_ACQUIRE) != i + 1) sched_yield();
    }
}

const Case ordering_cases[] = {
    CASE(fence_orders_one_kind_of_memory),
    CASE(fence_orders_heap_against_static_data),
    CASE(last_of_fenced_puts_stays),
    CASE(quiet_shows_a_put_to_a_third_pe),
    CASE(waits_and_tests_on_short),
    CASE(waits_and_tests_on_int),
    CASE(waits_and_tests_on_long),
    CASE(waits_and_tests_on_longlong),
    CASE(waiter_may_reset_its_flag),
    CASE(polling_by_fetches_ends),
    CASE(busy_target_holds_nobody_up),
    CASE(burst_arrives_while_its_origin_is_busy),
    {NULL, NULL},
};
