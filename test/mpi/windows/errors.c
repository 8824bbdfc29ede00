/* Wrong calls give MPI's error for them, change nothing, and leave the window usable. */
#include "cases.h"

#define REQUIRE_SUCCESS(call) REQUIRE_EQUAL(call, MPI_SUCCESS)
#define REQUIRE_WRONG_EPOCH(call) REQUIRE_ERROR(call, MPI_ERR_RMA_SYNC)

static const long ones[4] = {1, 1, 1, 1};

static void require_every_access_fails(int target, MPI_Aint place, int class) {
    long result = 0;
    MPI_Request request;
    REQUIRE_ERROR(MPI_Put(ones, 1, MPI_LONG, target, place, 1, MPI_LONG, win), class);
    REQUIRE_ERROR(MPI_Get(&result, 1, MPI_LONG, target, place, 1, MPI_LONG, win), class);
    REQUIRE_ERROR(MPI_Accumulate(ones, 1, MPI_LONG, target, place, 1, MPI_LONG, MPI_SUM, win), class);
    REQUIRE_ERROR(
        MPI_Get_accumulate(ones, 1, MPI_LONG, &result, 1, MPI_LONG, target, place, 1, MPI_LONG, MPI_SUM, win),
        class);
    REQUIRE_ERROR(MPI_Fetch_and_op(ones, &result, MPI_LONG, target, place, MPI_SUM, win), class);
    REQUIRE_ERROR(MPI_Compare_and_swap(ones, &(long){0}, &result, MPI_LONG, target, place, win), class);
    REQUIRE_ERROR(MPI_Rput(ones, 1, MPI_LONG, target, place, 1, MPI_LONG, win, &request), class);
    REQUIRE_ERROR(MPI_Rget(&result, 1, MPI_LONG, target, place, 1, MPI_LONG, win, &request), class);
}

static void require_no_passive_epoch(void) {
    REQUIRE_WRONG_EPOCH(MPI_Win_unlock(right, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_unlock_all(win));
    REQUIRE_WRONG_EPOCH(MPI_Win_flush(right, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_flush_local(right, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_flush_all(win));
    REQUIRE_WRONG_EPOCH(MPI_Win_flush_local_all(win));
}

static void require_no_second_epoch(void) {
    REQUIRE_WRONG_EPOCH(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_lock_all(0, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
}

static void require_untouched(void) {
    MPI_Barrier(WORLD);
    for (size_t i = 0; i < WINDOW_SIZE / sizeof(long); i++) REQUIRE_EQUAL(CELLS(long)[i], 0);
}

static void calls_outside_an_epoch_fail(void) {
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    require_every_access_fails(right, at(right, 0), MPI_ERR_RMA_SYNC);
    require_no_passive_epoch();
    REQUIRE_WRONG_EPOCH(MPI_Win_complete(win));
    REQUIRE_WRONG_EPOCH(MPI_Win_wait(win));
    REQUIRE_WRONG_EPOCH(MPI_Win_test(win, &(int){0}));
    require_untouched();
}

static void calls_of_another_epoch_fail(void) {
    long value = 0;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    REQUIRE_SUCCESS(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
    require_every_access_fails(rank, at(rank, 0), MPI_ERR_RMA_SYNC);
    require_no_second_epoch();
    REQUIRE_WRONG_EPOCH(MPI_Win_flush(rank, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_unlock_all(win));
    REQUIRE_WRONG_EPOCH(MPI_Win_fence(0, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_free(&win));
    REQUIRE_SUCCESS(MPI_Win_unlock(right, win));

    REQUIRE_SUCCESS(MPI_Win_lock_all(0, win));
    require_no_second_epoch();
    REQUIRE_WRONG_EPOCH(MPI_Win_unlock(rank, win));
    REQUIRE_SUCCESS(MPI_Win_unlock_all(win));
    require_every_access_fails(rank, at(rank, 0), MPI_ERR_RMA_SYNC);

    REQUIRE_SUCCESS(MPI_Win_fence(0, win));
    REQUIRE_SUCCESS(MPI_Get(&value, 1, MPI_LONG, right, at(right, 0), 1, MPI_LONG, win));
    require_no_second_epoch();
    require_no_passive_epoch();
    REQUIRE_SUCCESS(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    require_every_access_fails(right, at(right, 0), MPI_ERR_RMA_SYNC);

    REQUIRE_SUCCESS(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    REQUIRE_WRONG_EPOCH(MPI_Win_fence(0, win));
    REQUIRE_SUCCESS(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    require_every_access_fails(right, at(right, 0), MPI_ERR_RMA_SYNC);
    require_no_second_epoch();
    REQUIRE_SUCCESS(MPI_Win_complete(win));
    REQUIRE_SUCCESS(MPI_Win_wait(win));
    require_untouched();
}

static void accesses_out_of_range_fail(void) {
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Datatype backwards;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){-8}, MPI_LONG, &backwards);
    MPI_Type_commit(&backwards);
    for (int i = 0; i < 2; i++) {
        const int target = i == 0 ? right : rank;
        require_every_access_fails(target, at(target, WINDOW_SIZE), MPI_ERR_RMA_RANGE);
        require_every_access_fails(target, PTRDIFF_MAX - 7, MPI_ERR_RMA_RANGE);
        REQUIRE_ERROR(MPI_Put(ones, 1, MPI_LONG, target, at(target, 0), 1, backwards, win),
                      MPI_ERR_RMA_RANGE);
        /* A dynamic window checks block by block, so there the part that fits would be written. */
        if (flavor != MPI_WIN_FLAVOR_DYNAMIC)
            require_every_access_fails(target, WINDOW_SIZE - 7, MPI_ERR_RMA_RANGE);
        REQUIRE_SUCCESS(MPI_Put(ones, 0, MPI_LONG, target, at(target, WINDOW_SIZE), 0, MPI_LONG, win));
    }
    MPI_Type_free(&backwards);
    meet();
    require_untouched();
}

static void user_function(void* in, void* out, int* count, MPI_Datatype* type) {
    (void)in, (void)out, (void)count, (void)type;
    REQUIRE(false);
}

static void wrong_arguments_fail(void) {
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    const MPI_Aint place = at(right, 0);
    long results[4];
    MPI_Op own;
    MPI_Op_create(user_function, 1, &own);
    MPI_Datatype pair = vector_of(2, 1, 2, MPI_LONG);
    REQUIRE_ERROR(MPI_Put(ones, 2, MPI_LONG, right, place, 1, MPI_LONG, win), MPI_ERR_TRUNCATE);
    REQUIRE_ERROR(MPI_Get(results, 1, MPI_LONG, right, place, 2, MPI_LONG, win), MPI_ERR_TRUNCATE);
    REQUIRE_ERROR(MPI_Accumulate(ones, 2, MPI_LONG, right, place, 1, MPI_LONG, MPI_SUM, win),
                  MPI_ERR_TRUNCATE);
    REQUIRE_ERROR(
        MPI_Get_accumulate(ones, 2, MPI_LONG, results, 1, MPI_LONG, right, place, 2, MPI_LONG, MPI_SUM, win),
        MPI_ERR_TRUNCATE);
    REQUIRE_ERROR(MPI_Get_accumulate(ones, 1, MPI_LONG, results, 1, MPI_DATATYPE_NULL, right, place, 1,
                                     MPI_LONG, MPI_SUM, win),
                  MPI_ERR_TYPE);
    REQUIRE_ERROR(MPI_Fetch_and_op(ones, results, MPI_DOUBLE, right, place, MPI_BXOR, win), MPI_ERR_OP);
    REQUIRE_ERROR(MPI_Fetch_and_op(ones, results, MPI_LONG, right, place, MPI_MINLOC, win), MPI_ERR_OP);
    REQUIRE_ERROR(MPI_Fetch_and_op(ones, results, MPI_LONG, right, place, MPI_OP_NULL, win), MPI_ERR_OP);
    REQUIRE_ERROR(MPI_Fetch_and_op(ones, results, MPI_LONG, right, place, own, win), MPI_ERR_OP);
    REQUIRE_ERROR(MPI_Compare_and_swap(ones, ones, results, pair, right, place, win), MPI_ERR_TYPE);
    REQUIRE_ERROR(MPI_Win_flush(ranks, win), MPI_ERR_RANK);
    REQUIRE_ERROR(MPI_Win_flush_local(-7, win), MPI_ERR_RANK);
    REQUIRE_SUCCESS(MPI_Win_flush(MPI_PROC_NULL, win));
    if (flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        REQUIRE_ERROR(MPI_Win_attach(win, results, sizeof results), MPI_ERR_RMA_FLAVOR);
        REQUIRE_ERROR(MPI_Win_detach(win, results), MPI_ERR_RMA_FLAVOR);
    }
    MPI_Type_free(&pair);
    MPI_Op_free(&own);
    meet();
    require_untouched();
}

static void group_outside_the_window_fails(void) {
    MPI_Group stranger = group_of(right);
    MPI_Win own;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &own);
    MPI_Win_set_errhandler(own, MPI_ERRORS_RETURN);
    REQUIRE_ERROR(MPI_Win_post(stranger, 0, own), MPI_ERR_GROUP);
    REQUIRE_ERROR(MPI_Win_start(stranger, 0, own), MPI_ERR_GROUP);
    REQUIRE_SUCCESS(MPI_Win_free(&own));
    MPI_Group_free(&stranger);
}

static void creation_that_fails_on_one_rank_fails_on_all(void) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    void* base = NULL;
    MPI_Win failed;
    REQUIRE_ERROR(MPI_Win_allocate(rank == 1 ? PTRDIFF_MAX / 2 : KIB, 1, MPI_INFO_NULL, comm, &base, &failed),
                  MPI_ERR_WIN);
    MPI_Comm_free(&comm);
}

void errors(void) {
    creation_that_fails_on_one_rank_fails_on_all();
    on_each_flavor(calls_outside_an_epoch_fail);
    on_each_flavor(calls_of_another_epoch_fail);
    locked_on_each_flavor(accesses_out_of_range_fail);
    locked_on_each_flavor(wrong_arguments_fail);
    group_outside_the_window_fails();
}
