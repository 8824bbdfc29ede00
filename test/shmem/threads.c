/* Several threads of each PE at once. */
#include <pthread.h>

#include "support.h"

enum { THREADS = 3 };

typedef struct {
    void (*work)(Arena* arena, int thread);
    Arena* arena;
    int thread;
    pthread_barrier_t* start;
} Task;

static void* run_task(void* argument) {
    const Task* task = argument;
    pthread_barrier_wait(task->start);
    task->work(task->arena, task->thread);
    return NULL;
}

static void in_threads(void (*work)(Arena*, int), Arena* arena) {
    pthread_t threads[THREADS];
    Task tasks[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        tasks[i] = (Task){work, arena, i, &start};
        REQUIRE_EQUAL(pthread_create(&threads[i], NULL, run_task, &tasks[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
}

enum { ADDS = 2000, ADDS_PER_FETCH = 50 };

static void count_at_each_pe(Arena* arena, int thread) {
    (void)thread;
    for (int i = 0; i < ADDS * pes; i++) {
        if (i / pes % ADDS_PER_FETCH == 0) {
            shmem_long_atomic_fetch_inc(arena->words, i % pes);
        } else {
            shmem_long_atomic_inc(arena->words, i % pes);
        }
    }
}

/* As the first case, it also has the threads race to open each route. */
static void threads_lose_no_update(Arena* arena) {
    in_threads(count_at_each_pe, arena);
    shmem_barrier_all();
    REQUIRE_EQUAL(arena->words[0], (long)ADDS * THREADS * pes);
}

static void write_and_read_back(Arena* arena, int thread) {
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    if (thread != 0) REQUIRE_EQUAL(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context), 0);
    char* remote = arena->target + thread * MIB;
    char* local = arena->source + thread * MIB;
    for (size_t size = 1; size < MIB; size = 2 * size + thread) {
        shmem_ctx_putmem(context, remote, fill(local, size, key_of(me, size)), size, right);
        memset(local, 0, size);
        shmem_ctx_quiet(context);
        shmem_ctx_getmem_nbi(context, local, remote, size, right);
        shmem_ctx_quiet(context);
        VERIFY(local, size, key_of(me, size));
    }
    if (thread != 0) shmem_ctx_destroy(context);
}

static void threads_transfer_on_their_own_contexts(Arena* arena) { in_threads(write_and_read_back, arena); }

static void pass_a_token(Arena* arena, int thread) {
    enum { SIZE = 2 * KIB };
    long* token = &other_arena->words[thread];
    char* data = arena->target + thread * SIZE;
    char source[SIZE];
    for (long lap = 1; lap <= 20; lap++) {
        if (me != 0) shmem_long_wait_until(token, SHMEM_CMP_EQ, lap);
        if (me != 0) VERIFY(data, SIZE, key_of(left, lap * THREADS + thread));
        shmem_putmem(data, fill(source, SIZE, key_of(me, lap * THREADS + thread)), SIZE, right);
        shmem_fence();
        shmem_long_p(token, lap, right);
        if (me == 0) shmem_long_wait_until(token, SHMEM_CMP_EQ, lap);
        if (me == 0) VERIFY(data, SIZE, key_of(left, lap * THREADS + thread));
    }
}

static void waiting_thread_blocks_no_other(Arena* arena) { in_threads(pass_a_token, arena); }

const Case thread_cases[] = {
    CASE(threads_lose_no_update),
    CASE(threads_transfer_on_their_own_contexts),
    CASE(waiting_thread_blocks_no_other),
    {NULL, NULL},
};
