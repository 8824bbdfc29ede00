/* The symmetric heap, direct pointers and contexts. */
#include "support.h"

static int initialised_data[3] = {7, 8, 9};

static bool maps_heaps(void) {
    const char* transports = getenv("WEFT_TLS");
    if (transports == NULL && getenv("UCX_TLS") != NULL) return strstr(getenv("UCX_TLS"), "sm") != NULL;
    return transports == NULL || strstr(transports, "shm") != NULL;
}

static void only_a_local_heap_has_pointers(Arena* arena) {
    REQUIRE(shmem_ptr(arena->target, me) == arena->target);
    char* direct = shmem_ptr(arena->target + 3, right);
    REQUIRE_EQUAL(direct != NULL, on_heap && maps_heaps());
    if (direct == NULL) return;
    fill(direct, MIB, key_of(me, 0));
    shmem_fence();
    shmem_long_p(other_arena->words, 1, right);
    shmem_long_wait_until(other_arena->words, SHMEM_CMP_EQ, 1);
    VERIFY(arena->target + 3, MIB, key_of(left, 0));
    REQUIRE(is_zero(arena->target, 3));
}

static void only_symmetric_memory_is_accessible(Arena* arena) {
    int local = 0;
    REQUIRE(shmem_pe_accessible(right));
    REQUIRE(shmem_addr_accessible(arena->target, right));
    REQUIRE(!shmem_addr_accessible(&local, right));
}

static void initialised_data_is_symmetric(Arena* arena) {
    (void)arena;
    shmem_int_p(&initialised_data[1], me, right);
    shmem_barrier_all();
    REQUIRE_EQUAL(shmem_int_g(&initialised_data[2], left), 9);
    REQUIRE_EQUAL(initialised_data[1], left);
}

static void exchange_through(long* word) {
    *word = -1;
    shmem_barrier_all();
    shmem_long_p(word, me, right);
    shmem_barrier_all();
    REQUIRE_EQUAL(*word, left);
}

static void aligned_memory_is_symmetric(Arena* arena) {
    (void)arena;
    for (size_t alignment = 64; alignment <= 64 * MIB; alignment *= 16) {
        long* word = shmem_align(alignment, sizeof *word);
        REQUIRE(word != NULL && (uintptr_t)word % alignment == 0);
        exchange_through(word);
        shmem_free(word);
    }
}

static void far_end_of_the_heap_is_reached(Arena* arena) {
    enum { WORD_COUNT = 100 * MIB / sizeof(long) };
    (void)arena;
    long* words = shmem_malloc(WORD_COUNT * sizeof *words);
    REQUIRE(words != NULL);
    exchange_through(&words[WORD_COUNT - 1]);
    shmem_free(words);
}

static void each_context_completes_its_accesses(Arena* arena) {
    enum { SIZE = 100 * KIB };
    const long options[] = {0, SHMEM_CTX_PRIVATE, SHMEM_CTX_SERIALIZED, SHMEM_CTX_NOSTORE};
    shmem_ctx_t contexts[LENGTH(options)];
    for (int i = 0; i < LENGTH(options); i++) {
        REQUIRE_EQUAL(shmem_ctx_create(options[i], &contexts[i]), 0);
        REQUIRE(contexts[i] != SHMEM_CTX_DEFAULT && (i == 0 || contexts[i] != contexts[i - 1]));
        const char* source = fill(arena->source + i * SIZE, SIZE, key_of(me, i));
        shmem_ctx_putmem_nbi(contexts[i], arena->target + i * SIZE, source, SIZE, right);
        shmem_ctx_fence(contexts[i]);
        shmem_ctx_long_atomic_inc(contexts[i], &arena->words[i], right);
    }
    for (int i = 0; i < LENGTH(options); i++) {
        shmem_ctx_quiet(contexts[i]);
        REQUIRE_EQUAL(shmem_ctx_long_atomic_fetch(contexts[i], &arena->words[i], right), 1);
        shmem_long_wait_until(&arena->words[i], SHMEM_CMP_EQ, 1);
        VERIFY(arena->target + i * SIZE, SIZE, key_of(left, i));
        shmem_ctx_destroy(contexts[i]);
    }
}

static void destroying_a_context_completes_its_gets(Arena* arena) {
    shmem_ctx_t context = NULL;
    fill(arena->source, MIB, key_of(me, 0));
    shmem_barrier_all();
    REQUIRE_EQUAL(shmem_ctx_create(0, &context), 0);
    shmem_ctx_getmem_nbi(context, arena->target, arena->source, MIB, right);
    shmem_ctx_destroy(context);
    VERIFY(arena->target, MIB, key_of(right, 0));
}

const Case memory_cases[] = {
    CASE(only_a_local_heap_has_pointers),          CASE(only_symmetric_memory_is_accessible),
    CASE(initialised_data_is_symmetric),           CASE(aligned_memory_is_symmetric),
    CASE(far_end_of_the_heap_is_reached),          CASE(each_context_completes_its_accesses),
    CASE(destroying_a_context_completes_its_gets), {NULL, NULL},
};
