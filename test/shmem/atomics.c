/* Atomics, and the locks that Open MPI builds from them. */
#include "support.h"

#define EXPECT_WORD(name, op)                                                                             \
    require_equal_at(__FILE__, __LINE__, "the word after " #op, shmem_##name##_atomic_fetch(word, right), \
                     model)

#define FETCHING(name, op, next)                                          \
    value = (Word)key_of(me, ++step);                                     \
    REQUIRE_EQUAL(shmem_##name##_atomic_##op(word, value, right), model); \
    model = (next);                                                       \
    EXPECT_WORD(name, op)

#define UPDATING(name, op, next)                    \
    value = (Word)key_of(me, ++step);               \
    shmem_##name##_atomic_##op(word, value, right); \
    shmem_quiet();                                  \
    model = (next);                                 \
    EXPECT_WORD(name, op)

/* Each result is checked against the same step on `model`. The operands use all bits, and the word has
 * neighbours that must stay 0. */
#define DEFINE_EACH_ATOMIC(name, type)                                                             \
    static void each_atomic_on_##name(Arena* arena) {                                              \
        typedef type Word;                                                                         \
        const Word ones = ~(Word)0;                                                                \
        const Word top_bit = ~(ones >> 1);                                                         \
        Word* word = (Word*)arena->words + 1;                                                      \
        Word model = (Word)key_of(me, 0);                                                          \
        Word value = 0;                                                                            \
        uint64_t step = 0;                                                                         \
        shmem_##name##_atomic_set(word, model, right);                                             \
        shmem_quiet();                                                                             \
        FETCHING(name, fetch_add, model + value);                                                  \
        FETCHING(name, fetch_and, (model & value));                                                \
        FETCHING(name, fetch_or, model | value);                                                   \
        FETCHING(name, fetch_xor, model ^ value);                                                  \
        FETCHING(name, swap, value);                                                               \
        UPDATING(name, add, model + value);                                                        \
        UPDATING(name, and, (model & value));                                                      \
        UPDATING(name, or, model | value);                                                         \
        UPDATING(name, xor, model ^ value);                                                        \
        REQUIRE_EQUAL(shmem_##name##_atomic_fetch_inc(word, right), model);                        \
        shmem_##name##_atomic_inc(word, right);                                                    \
        shmem_quiet();                                                                             \
        model += 2;                                                                                \
        REQUIRE_EQUAL(shmem_##name##_atomic_compare_swap(word, model ^ top_bit, 5, right), model); \
        REQUIRE_EQUAL(shmem_##name##_atomic_compare_swap(word, model, ones, right), model);        \
        REQUIRE_EQUAL(shmem_##name##_atomic_fetch_add(word, me + 2, right), ones);                 \
        shmem_barrier_all();                                                                       \
        REQUIRE(word[-1] == 0 && word[0] == (Word)left + 1 && word[1] == 0);                       \
    }

DEFINE_EACH_ATOMIC(uint, unsigned)
DEFINE_EACH_ATOMIC(ulong, unsigned long)

static void negative_operands_keep_to_their_word(Arena* arena) {
    int* word = (int*)arena->words;
    REQUIRE_EQUAL(shmem_int_atomic_fetch_add(word, -7, right), 0);
    REQUIRE_EQUAL(shmem_int_atomic_compare_swap(word, -7, -9, right), -7);
    REQUIRE_EQUAL(shmem_int_atomic_swap(word, -11, right), -9);
    shmem_barrier_all();
    REQUIRE(word[0] == -11 && word[1] == 0);
}

static void floats_move_unchanged(Arena* arena) {
    float* narrow = (float*)arena->source;
    double* wide = (double*)arena->target;
    shmem_float_atomic_set(narrow, -1.5F, right);
    shmem_double_atomic_set(wide, 1e300, right);
    shmem_quiet();
    REQUIRE(shmem_float_atomic_swap(narrow, 0.1F, right) == -1.5F);
    REQUIRE(shmem_double_atomic_swap(wide, -0.1, right) == 1e300);
    REQUIRE(shmem_float_atomic_fetch(narrow, right) == 0.1F);
    REQUIRE(shmem_double_atomic_fetch(wide, right) == -0.1);
}

static void no_ticket_is_drawn_twice(Arena* arena) {
    enum { DRAWS = 300 };
    int* drawn = (int*)arena->target;
    for (int i = 0; i < DRAWS; i++) {
        const long ticket = shmem_long_atomic_fetch_inc(arena->words, 0);
        REQUIRE(ticket >= 0 && ticket < DRAWS * pes);
        shmem_int_atomic_inc(&drawn[ticket], 1);
    }
    shmem_barrier_all();
    for (int i = 0; me == 1 && i < DRAWS * pes; i++) REQUIRE_EQUAL(drawn[i], 1);
}

static void mixed_updates_are_never_lost(Arena* arena) {
    enum { ROUNDS = 50, ADDS = 200 };
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < ADDS; i++) shmem_long_atomic_add(arena->words, 1, 0);
        long expected = -1;
        for (long found = 0; found != expected;) {
            expected = found;
            found = shmem_long_atomic_compare_swap(arena->words, expected, expected + 1, 0);
        }
    }
    shmem_barrier_all();
    REQUIRE_EQUAL(shmem_long_g(arena->words, 0), (long)pes * ROUNDS * (ADDS + 1));
}

/* There is no quiet: the release has to complete the puts. The data lies in both kinds of memory. */
static void lock_guards_data_at_another_pe(Arena* arena) {
    enum { ROUNDS = 30, SIZE = 40 * KIB };
    long* lock = &arena->words[0];
    long* turn = &arena->words[1];
    char* data = allocate(SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        shmem_set_lock(lock);
        const long number = shmem_long_g(turn, pes - 1);
        shmem_getmem(data, other_arena->target, SIZE, 1);
        if (number > 0) VERIFY(data, SIZE, key_of(0, number));
        shmem_putmem(other_arena->target, fill(data, SIZE, key_of(0, number + 1)), SIZE, 1);
        shmem_long_p(turn, number + 1, pes - 1);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    REQUIRE_EQUAL(shmem_long_g(turn, pes - 1), (long)ROUNDS * pes);
    free(data);
}

static void only_a_free_lock_passes_its_test(Arena* arena) {
    for (int holder = 0; holder < pes; holder++) {
        if (me == holder) REQUIRE_EQUAL(shmem_test_lock(arena->words), 0);
        shmem_barrier_all();
        if (me != holder) REQUIRE_EQUAL(shmem_test_lock(arena->words), 1);
        shmem_barrier_all();
        if (me == holder) shmem_clear_lock(arena->words);
        shmem_barrier_all();
    }
}

const Case atomic_cases[] = {
    CASE(each_atomic_on_uint),
    CASE(each_atomic_on_ulong),
    CASE(negative_operands_keep_to_their_word),
    CASE(floats_move_unchanged),
    CASE(no_ticket_is_drawn_twice),
    CASE(mixed_updates_are_never_lost),
    CASE(lock_guards_data_at_another_pe),
    CASE(only_a_free_lock_passes_its_test),
    {NULL, NULL},
};
