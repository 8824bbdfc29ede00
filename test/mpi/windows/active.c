/* Fences, and post, start, complete and wait. */
#include "cases.h"

#include <unistd.h>

enum { SIZE = 300 * KIB, ROUNDS = 5, LATE_MICROSECONDS = 10000 };

static void fences_separate_epochs(void) {
    char* data = allocate(SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
        MPI_Put(fill(data, SIZE, key_of(rank, round)), SIZE, MPI_BYTE, right, at(right, 0), SIZE, MPI_BYTE,
                win);
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT, win);
        VERIFY(memory, SIZE, key_of(left, round));
        MPI_Get(data, SIZE, MPI_BYTE, left, at(left, 0), SIZE, MPI_BYTE, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        VERIFY(data, SIZE, key_of((left + ranks - 1) % ranks, round));
    }
    free(data);
}

static void no_access_precedes_the_targets_fence(void) {
    int seen = 0;
    if (rank == 0) usleep(LATE_MICROSECONDS);
    *CELLS(int) = 7;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Get(&seen, 1, MPI_INT, 0, at(0, 0), 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    REQUIRE_EQUAL(seen, 7);
}

static void lock_may_follow_a_fence(void) {
    MPI_Win_fence(0, win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, right, at(right, 0), 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    MPI_Accumulate(&(int){2}, 1, MPI_INT, right, at(right, 0), 1, MPI_INT, MPI_SUM, win);
    MPI_Win_unlock(right, win);
    MPI_Win_fence(0, win);
    REQUIRE_EQUAL(*CELLS(int), 3);
}

static void exposure_follows_the_post_and_ends_with_the_data(void) {
    MPI_Group origin = group_of(left);
    MPI_Group target = group_of(right);
    char* data = allocate(SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        const int assertion = round == ROUNDS - 1 ? MPI_MODE_NOCHECK : 0;
        if (rank == round) usleep(LATE_MICROSECONDS);
        memset(memory, 0, SIZE);
        MPI_Win_post(origin, assertion, win);
        if (assertion != 0) MPI_Barrier(WORLD);
        MPI_Win_start(target, assertion, win);
        MPI_Put(fill(data, SIZE, key_of(rank, round)), SIZE, MPI_BYTE, right, at(right, 0), SIZE, MPI_BYTE,
                win);
        MPI_Win_complete(win);
        memset(data, 0, SIZE);
        if (round % 2 == 0) MPI_Win_wait(win);
        for (int done = round % 2 == 0; !done;) MPI_Win_test(win, &done);
        VERIFY(memory, SIZE, key_of(left, round));
    }
    free(data);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

static void exposure_waits_for_every_origin(void) {
    MPI_Group all;
    MPI_Win_get_group(win, &all);
    MPI_Win_post(all, 0, win);
    MPI_Win_start(all, 0, win);
    for (int target = 0; target < ranks; target++)
        MPI_Accumulate(&(int){1}, 1, MPI_INT, target, at(target, 0), 1, MPI_INT, MPI_SUM, win);
    if (rank != 0) MPI_Win_complete(win);
    MPI_Barrier(WORLD);
    int done = 1;
    MPI_Win_test(win, &done);
    REQUIRE(!done);
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Win_complete(win);
    MPI_Win_wait(win);
    REQUIRE_EQUAL(*CELLS(int), ranks);
    MPI_Group_free(&all);
}

/* Rank 0 visits the others in turn, and the last of them posts first. */
static void post_for_a_later_epoch_does_not_count(void) {
    if (rank != 0) {
        MPI_Group origin = group_of(0);
        usleep((ranks - 1 - rank) * LATE_MICROSECONDS);
        *CELLS(int) = 7;
        MPI_Win_post(origin, 0, win);
        MPI_Win_wait(win);
        MPI_Group_free(&origin);
    }
    for (int next = 1; rank == 0 && next < ranks; next++) {
        MPI_Group target = group_of(next);
        int seen = 0;
        MPI_Win_start(target, 0, win);
        MPI_Get(&seen, 1, MPI_INT, next, at(next, 0), 1, MPI_INT, win);
        MPI_Win_complete(win);
        REQUIRE_EQUAL(seen, 7);
        MPI_Group_free(&target);
    }
}

static void groups_may_be_empty(void) {
    int done = 0;
    MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_complete(win);
    MPI_Win_test(win, &done);
    REQUIRE(done);
}

void active_target(void) {
    on_each_flavor(fences_separate_epochs);
    on_each_flavor(no_access_precedes_the_targets_fence);
    on_each_flavor(lock_may_follow_a_fence);
    on_each_flavor(exposure_follows_the_post_and_ends_with_the_data);
    on_each_flavor(exposure_waits_for_every_origin);
    on_each_flavor(post_for_a_later_epoch_does_not_count);
    on_each_flavor(groups_may_be_empty);
}
