/* Locks and flushes. */
#include "cases.h"

#include <unistd.h>

enum { SIZE = 300 * KIB, ROUNDS = 40, TAG = 7, LATE_MICROSECONDS = 5000 };

static long read_cell(int target, int cell) {
    long value = 0;
    MPI_Get(&value, 1, MPI_LONG, target, at(target, cell * sizeof value), 1, MPI_LONG, win);
    MPI_Win_flush(target, win);
    return value;
}

static void write_cell(int target, int cell, long value) {
    MPI_Put(&value, 1, MPI_LONG, target, at(target, cell * sizeof value), 1, MPI_LONG, win);
    MPI_Win_flush(target, win);
}

/* Writers raise two cells one after the other, and readers must find them equal. */
static void writers_exclude_each_other_and_readers(void) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        for (int cell = 0; cell < 2; cell++) {
            if (rank == 0)
                CELLS(volatile long)[cell]++;
            else
                write_cell(0, cell, read_cell(0, cell) + 1);
        }
        MPI_Win_unlock(0, win);

        round % 2 == 0 ? MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win) : MPI_Win_lock_all(0, win);
        const long first = read_cell(0, 0);
        REQUIRE_EQUAL(read_cell(0, 1), first);
        round % 2 == 0 ? MPI_Win_unlock(0, win) : MPI_Win_unlock_all(win);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) REQUIRE_EQUAL(*CELLS(long), ranks * ROUNDS);
}

static void shared_locks_are_held_together(void) {
    for (int target = 0; target < ranks; target++) MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win);
    MPI_Barrier(WORLD);
    for (int target = 0; target < ranks; target++) write_cell(target, rank, rank + 1);
    for (int target = 0; target < ranks; target++) MPI_Win_unlock(target, win);
    MPI_Barrier(WORLD);
    for (int origin = 0; origin < ranks; origin++) REQUIRE_EQUAL(CELLS(long)[origin], origin + 1);
}

/* Ranks 1 and 2 hand a shared lock to each other, so that it is never free, until the writer has been there.
 * A lock that puts readers first starves the writer; one that puts the writer first never lets the second
 * reader in. The holder lets go by itself after a while, as a real reader would. */
static void overlapping_readers_do_not_starve_a_writer(void) {
    const double longest_stay = 0.03;
    if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        *CELLS(long) = 1;
        MPI_Win_unlock(0, win);
    }
    if (rank != 1 && rank != 2) return;
    const int other = 3 - rank;
    for (long written = 0, turn = rank; written == 0; turn++) {
        MPI_Request request;
        if (turn % 2 == 0) {
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
            written = read_cell(0, 0);
            if (written != 0) MPI_Win_unlock(0, win);
            MPI_Ssend(&written, 1, MPI_LONG, other, TAG, WORLD);
            MPI_Recv(NULL, 0, MPI_BYTE, other, TAG, WORLD, MPI_STATUS_IGNORE);
            continue;
        }
        int done = 0;
        MPI_Irecv(&written, 1, MPI_LONG, other, TAG, WORLD, &request);
        for (const double end = now() + longest_stay; !done && now() < end;)
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, win);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, other, TAG, WORLD);
    }
}

static void waiting_writer_does_not_block_a_reader_that_the_holder_waits_for(void) {
    if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        REQUIRE_EQUAL(*CELLS(long), 5);
    } else if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 2, TAG, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        usleep(LATE_MICROSECONDS);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        write_cell(0, 0, 5);
        MPI_Send(NULL, 0, MPI_BYTE, 1, TAG, WORLD);
    }
    if (rank <= 2) MPI_Win_unlock(0, win);
}

static void unchecked_locks_allow_accesses(void) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, MPI_MODE_NOCHECK, win);
    write_cell(right, 0, rank + 1);
    MPI_Win_unlock(right, win);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    REQUIRE_EQUAL(read_cell(right, 0), rank + 1);
    MPI_Win_unlock_all(win);
    /* It would hang if one of the two had left a count behind. */
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    MPI_Win_unlock(right, win);
}

static void flush_in_way(int way) {
    if (way == 0) MPI_Win_flush(right, win);
    if (way == 1) MPI_Win_flush_all(win);
    if (way == 2) MPI_Win_flush_local(right, win);
    if (way == 3) MPI_Win_flush_local_all(win);
}

static void every_flush_frees_the_buffers(void) {
    char* data = allocate(SIZE);
    for (int way = 0; way < 4; way++) {
        MPI_Put(fill(data, SIZE, key_of(rank, way)), SIZE, MPI_BYTE, right, at(right, 0), SIZE, MPI_BYTE,
                win);
        flush_in_way(way);
        memset(data, 0, SIZE);
        if (way >= 2) MPI_Win_flush(right, win);
        MPI_Barrier(WORLD);
        MPI_Win_sync(win);
        VERIFY(memory, SIZE, key_of(left, way));
        MPI_Get(data, SIZE, MPI_BYTE, right, at(right, 0), SIZE, MPI_BYTE, win);
        flush_in_way(way);
        VERIFY(data, SIZE, key_of(rank, way));
        MPI_Barrier(WORLD);
    }
    free(data);
}

static void polling_with_sync_sees_a_put(void) {
    if (rank == 0) write_cell(right, 0, 1);
    while (*CELLS(volatile long) == 0) MPI_Win_sync(win);
    if (rank != 0) write_cell(right, 0, *CELLS(long) + 1);
    REQUIRE_EQUAL(*CELLS(long), left + 1);
}

/* The send cannot complete, nor its receiver set the cell, unless the polling calls make progress. */
static void poll_while_a_message_moves(long (*read)(int target, int cell)) {
    char* data = fill(allocate(SIZE), SIZE, key_of(0, 0));
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(data, SIZE, MPI_BYTE, 1, TAG, WORLD, &request);
        while (read(0, 0) == 0) continue;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Ssend(data, SIZE, MPI_BYTE, 0, TAG, WORLD);
        write_cell(0, 0, 1);
    }
    VERIFY(data, SIZE, key_of(0, 0));
    free(data);
}

static long fetch_by_request(int target, int cell) {
    long value = 0;
    MPI_Request request;
    MPI_Rget_accumulate(NULL, 0, MPI_LONG, &value, 1, MPI_LONG, target, at(target, cell * sizeof value), 1,
                        MPI_LONG, MPI_NO_OP, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value;
}

static void polling_with_flushes_moves_messages_on(void) { poll_while_a_message_moves(read_cell); }
static void polling_with_requests_moves_messages_on(void) { poll_while_a_message_moves(fetch_by_request); }

/* Rank 1's own lock comes last in the order of rank 0. */
static void lock_all_gets_along_with_ascending_exclusive_locks(void) {
    if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        usleep(LATE_MICROSECONDS);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        write_cell(0, 0, 1);
        write_cell(1, 0, 1);
        MPI_Win_unlock(1, win);
        MPI_Win_unlock(0, win);
    } else if (rank == 1) {
        MPI_Win_lock_all(0, win);
        REQUIRE_EQUAL(read_cell(0, 0) + read_cell(1, 0), 2);
        MPI_Win_unlock_all(win);
    }
}

static void window_from_the_bottom_reaches_any_address(void) {
    static long cell;
    MPI_Aint own = 0;
    MPI_Aint theirs = 0;
    MPI_Win all = MPI_WIN_NULL;
    MPI_Get_address(&cell, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, left, TAG, &theirs, 1, MPI_AINT, right, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_create(MPI_BOTTOM, PTRDIFF_MAX, 1, MPI_INFO_NULL, WORLD, &all);
    MPI_Win_lock_all(0, all);
    const long value = rank + 1;
    MPI_Put(&value, 1, MPI_LONG, right, theirs, 1, MPI_LONG, all);
    MPI_Put(&value, 1, MPI_LONG, MPI_PROC_NULL, theirs, 1, MPI_LONG, all);
    MPI_Win_unlock_all(all);
    MPI_Win_free(&all);
    REQUIRE_EQUAL(cell, left + 1);
}

void passive_target(void) {
    REQUIRE(ranks >= 3);
    on_each_flavor(writers_exclude_each_other_and_readers);
    on_each_flavor(shared_locks_are_held_together);
    on_each_flavor(overlapping_readers_do_not_starve_a_writer);
    on_each_flavor(waiting_writer_does_not_block_a_reader_that_the_holder_waits_for);
    on_each_flavor(unchecked_locks_allow_accesses);
    on_each_flavor(lock_all_gets_along_with_ascending_exclusive_locks);
    window_from_the_bottom_reaches_any_address();
    locked_on_each_flavor(every_flush_frees_the_buffers);
    locked_on_each_flavor(polling_with_sync_sees_a_put);
    locked_on_each_flavor(polling_with_flushes_moves_messages_on);
    locked_on_each_flavor(polling_with_requests_moves_messages_on);
}
