/* Many threads on one window, and many ranks on one counter. */
#include "cases.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 30, PART = 4 * KIB, WIDE = 16 };

static void in_threads(int count, void* (*work)(void*)) {
    pthread_t handles[THREADS];
    for (intptr_t i = 0; i < count; i++) REQUIRE_EQUAL(pthread_create(&handles[i], NULL, work, (void*)i), 0);
    for (int i = 0; i < count; i++) pthread_join(handles[i], NULL);
}

static void* access_in_every_way(void* argument) {
    static const long one = 1;
    static const long double wide_one = 1;
    const int thread = (int)(intptr_t)argument;
    const MPI_Aint part = at(right, (thread + 1) * PART);
    MPI_Datatype every_other = vector_of(PART, 1, 2, MPI_BYTE);
    char data[PART];
    char spread[2 * PART];
    char own[64];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_Accumulate(&one, 1, MPI_LONG, 0, at(0, 0), 1, MPI_LONG, MPI_SUM, win);
        MPI_Accumulate(&wide_one, 1, MPI_LONG_DOUBLE, 0, at(0, WIDE), 1, MPI_LONG_DOUBLE, MPI_SUM, win);
        MPI_Rput(fill(data, PART, key_of(thread, round)), PART, MPI_BYTE, right, part, PART, MPI_BYTE, win,
                 &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        round % 2 == 0 ? MPI_Win_flush(right, win) : MPI_Win_flush_all(win);
        MPI_Get(spread, 1, every_other, right, part, PART, MPI_BYTE, win);
        round % 2 == 0 ? MPI_Win_flush_local(right, win) : MPI_Win_flush_local_all(win);
        for (int i = 0; i < PART; i++) REQUIRE_EQUAL(spread[2 * i], data[i]);
        if (flavor != MPI_WIN_FLAVOR_DYNAMIC || round % 8 != 0) continue;
        MPI_Win_attach(win, own, sizeof own);
        MPI_Win_detach(win, own);
    }
    MPI_Type_free(&every_other);
    return NULL;
}

static void threads_share_an_epoch(void) {
    in_threads(THREADS, access_in_every_way);
    meet();
    if (rank != 0) return;
    REQUIRE_EQUAL(*CELLS(long), ranks * THREADS * ROUNDS);
    REQUIRE(*(long double*)(memory + WIDE) == ranks * THREADS * ROUNDS);
}

static void* count_under_a_lock(void* argument) {
    const int target = (int)(intptr_t)argument;
    for (int round = 0; round < ROUNDS; round++) {
        int value = 0;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Get(&value, 1, MPI_INT, target, at(target, 0), 1, MPI_INT, win);
        MPI_Win_flush(target, win);
        value++;
        MPI_Put(&value, 1, MPI_INT, target, at(target, 0), 1, MPI_INT, win);
        MPI_Win_unlock(target, win);
    }
    return NULL;
}

static void threads_lock_a_target_each(void) {
    const int targets = ranks < THREADS ? ranks : THREADS;
    in_threads(targets, count_under_a_lock);
    MPI_Barrier(WORLD);
    if (rank < targets) REQUIRE_EQUAL(*CELLS(int), ranks * ROUNDS);
}

void threads(void) {
    locked_on_each_flavor(threads_share_an_epoch);
    on_each_flavor(threads_lock_a_target_each);
}

enum { COUNTER, FINISHED };

/* The owner also uses the CPU's atomics, and goes on for as long as any other rank does. */
static long count_at_home(void) {
    long updates = 0;
    while (updates < (long)parameter ||
           __atomic_load_n(&CELLS(long)[FINISHED], __ATOMIC_RELAXED) < ranks - 1) {
        __atomic_fetch_add(&CELLS(long)[COUNTER], 1, __ATOMIC_RELAXED);
        MPI_Accumulate(&(long){1}, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, win);
        MPI_Win_sync(win);
        MPI_Win_flush_local(0, win);
        updates += 2;
    }
    return updates;
}

static long count_from_afar(void) {
    enum { BATCH = 1000 };
    static const long one = 1;
    static long fetched[BATCH];
    long updates = 0;
    for (long latest = -1; updates < (long)parameter; updates += 2 * BATCH) {
        for (int i = 0; i < BATCH; i++) {
            MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, win);
            MPI_Fetch_and_op(&one, &fetched[i], MPI_LONG, 0, 0, MPI_SUM, win);
        }
        MPI_Win_flush(0, win);
        for (int i = 0; i < BATCH; latest = fetched[i++]) REQUIRE(fetched[i] >= latest + 2);
    }
    MPI_Accumulate(&one, 1, MPI_LONG, 0, FINISHED * sizeof one, 1, MPI_LONG, MPI_SUM, win);
    MPI_Win_flush(0, win);
    return updates;
}

/* The launch decides which ranks map the counter. */
void one_counter(void) {
    open_window(MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_lock_all(0, win);
    long updates = rank == 0 ? count_at_home() : count_from_afar();
    MPI_Win_unlock_all(win);
    MPI_Allreduce(MPI_IN_PLACE, &updates, 1, MPI_LONG, MPI_SUM, WORLD);
    if (rank == 0) REQUIRE_EQUAL(CELLS(long)[COUNTER], updates);
    report("updates=%ld", updates);
    close_window();
}
