/* Collectives. scoll/mpi sends messages for most of them, while scoll/basic uses puts, gets and waits. */
#include "support.h"

/* In elements of 8 bytes. */
static const size_t counts[] = {1, 100, 40001};

static void barrier_completes_puts(Arena* arena) {
    for (long round = 1; round <= 20; round++) {
        shmem_long_p(&arena->words[round % 2], round, right);
        if (round % 4 < 2) {
            shmem_barrier_all();
        } else {
            shmem_barrier(0, 0, pes, arena->sync);
        }
        REQUIRE_EQUAL(arena->words[round % 2], round);
    }
}

static void barrier_of_the_even_pes(Arena* arena) {
    const int count = (pes + 1) / 2;
    for (long round = 1; me % 2 == 0 && round <= 10; round++) {
        shmem_long_atomic_inc(&arena->words[round], 0);
        shmem_barrier(0, 1, count, arena->sync);
        REQUIRE_EQUAL(shmem_long_g(&arena->words[round], 0), count);
    }
}

static void broadcast_from_each_root(Arena* arena) {
    for (int turn = 0; turn < pes * LENGTH(counts); turn++) {
        const int root = turn % pes;
        const size_t count = counts[turn / pes];
        fill(arena->source, 8 * count, key_of(me, turn));
        shmem_broadcast64(arena->target, arena->source, count, root, 0, 0, pes, arena->sync);
        if (me != root) VERIFY(arena->target, 8 * count, key_of(root, turn));
        REQUIRE(is_zero(arena->target + 8 * count, 64));
        shmem_barrier_all();
    }
}

static void collect_equal_blocks(Arena* arena) {
    for (int i = 0; i < LENGTH(counts); i++) {
        const size_t size = 8 * counts[i];
        fill(arena->source, size, key_of(me, i));
        shmem_fcollect64(arena->target, arena->source, counts[i], 0, 0, pes, arena->sync);
        for (int pe = 0; pe < pes; pe++) VERIFY(arena->target + pe * size, size, key_of(pe, i));
        shmem_barrier_all();
    }
}

static void collect_unequal_blocks(Arena* arena) {
    for (int i = 0; i < LENGTH(counts); i++) {
        fill(arena->source, 4 * (counts[i] + me), key_of(me, i));
        shmem_collect32(arena->target, arena->source, counts[i] + me, 0, 0, pes, arena->sync);
        const char* block = arena->target;
        for (int pe = 0; pe < pes; block += 4 * (counts[i] + pe++))
            VERIFY(block, 4 * (counts[i] + pe), key_of(pe, i));
        shmem_barrier_all();
    }
}

/* The terms are small integers, so that any order gives the same result, also in floating point. */
#define DEFINE_REDUCTION(name, op, combined)                                                             \
    static void reduce_##name##_##op(Arena* arena) {                                                     \
        typedef name Term;                                                                               \
        Term* source = (Term*)arena->source;                                                             \
        Term* target = (Term*)arena->target;                                                             \
        for (int i = 0; i < LENGTH(counts); i++) {                                                       \
            const int count = (int)counts[i];                                                            \
            for (int at = 0; at < count; at++) source[at] = (Term)(key_of(me, at + i) % 13);             \
            shmem_barrier_all();                                                                         \
            shmem_##name##_##op##_to_all(target, source, count, 0, 0, pes, source + count, arena->sync); \
            for (int at = 0; at < count; at++) {                                                         \
                Term all = (Term)(key_of(0, at + i) % 13);                                               \
                for (int pe = 1; pe < pes; pe++) {                                                       \
                    const Term term = (Term)(key_of(pe, at + i) % 13);                                   \
                    all = (combined);                                                                    \
                }                                                                                        \
                REQUIRE(target[at] == all);                                                              \
            }                                                                                            \
            shmem_barrier_all();                                                                         \
        }                                                                                                \
    }

DEFINE_REDUCTION(long, sum, all + term)
DEFINE_REDUCTION(double, prod, (all * term))
DEFINE_REDUCTION(float, min, term < all ? term : all)
DEFINE_REDUCTION(short, max, term > all ? term : all)
DEFINE_REDUCTION(int, xor, all ^ term)

static void alltoall_of_blocks(Arena* arena) {
    for (int i = 0; i < LENGTH(counts); i++) {
        const size_t size = 8 * counts[i];
        for (int pe = 0; pe < pes; pe++) fill(arena->source + pe * size, size, key_of(me, pe + size));
        shmem_alltoall64(arena->target, arena->source, counts[i], 0, 0, pes, arena->sync);
        for (int pe = 0; pe < pes; pe++) VERIFY(arena->target + pe * size, size, key_of(pe, me + size));
        shmem_barrier_all();
    }
}

static void alltoall_with_strides(Arena* arena) {
    enum { COUNT = 10 };
    int* source = (int*)arena->source;
    const int* target = (int*)arena->target;
    for (int i = 0; i < 2 * COUNT * pes; i++) source[i] = 1000 * me + i + 1;
    shmem_alltoalls32(arena->target, source, 3, 2, COUNT, 0, 0, pes, arena->sync);
    for (int i = 0; i < COUNT * pes; i++) {
        REQUIRE_EQUAL(target[3 * i], 1000 * (i / COUNT) + 2 * (me * COUNT + i % COUNT) + 1);
        REQUIRE(target[3 * i + 1] == 0 && target[3 * i + 2] == 0);
    }
}

const Case collective_cases[] = {
    CASE(barrier_completes_puts),
    CASE(barrier_of_the_even_pes),
    CASE(broadcast_from_each_root),
    CASE(collect_equal_blocks),
    CASE(collect_unequal_blocks),
    CASE(reduce_long_sum),
    CASE(reduce_double_prod),
    CASE(reduce_float_min),
    CASE(reduce_short_max),
    CASE(reduce_int_xor),
    CASE(alltoall_of_blocks),
    CASE(alltoall_with_strides),
    {NULL, NULL},
};
