/* Creating and freeing windows, and what they say about themselves. */
#include "cases.h"

#include <sys/resource.h>

static int int_attribute(int key) {
    int* value = NULL;
    MPI_Win_get_attr(win, key, &value, &(int){0});
    return *value;
}

static void model_is_unified(void) {
    REQUIRE_EQUAL(int_attribute(MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    REQUIRE_EQUAL(int_attribute(MPI_WIN_CREATE_FLAVOR), flavor);
}

static void require_hint(const char* key, const char* expected) {
    char value[64] = "";
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &(int){0});
    MPI_Info_free(&info);
    if (strcmp(value, expected) != 0)
        fail_at(__FILE__, __LINE__, "%s is '%s', not '%s'", key, value, expected);
}

static void set_hint(const char* key, const char* value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
}

static void hints_are_kept(void) {
    require_hint("no_locks", "false");
    require_hint("accumulate_ordering", "rar,raw,war,waw");
    set_hint("accumulate_ordering", "none");
    require_hint("accumulate_ordering", "none");

    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    set_hint("no_locks", "true");
    require_hint("no_locks", "true");
    if (IS_OPEN_MPI) {
        REQUIRE_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win), MPI_ERR_RMA_SYNC);
        REQUIRE_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    }
    set_hint("no_locks", "false");
    REQUIRE_EQUAL(MPI_Win_lock_all(0, win), MPI_SUCCESS);
    REQUIRE_EQUAL(MPI_Win_unlock_all(win), MPI_SUCCESS);
}

/* The ranks are reversed, and the communicator is freed first. Place N has 2N units of N + 1 bytes. */
static void each_rank_has_its_own_size_and_unit(bool allocated) {
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    const int place = ranks - 1 - rank;
    const MPI_Aint size = 2 * place * (place + 1);
    char* own = allocated || size == 0 ? NULL : allocate(size);
    char* data = own;
    if (allocated)
        MPI_Win_allocate(size, place + 1, MPI_INFO_NULL, reversed, &data, &win);
    else
        MPI_Win_create(data, size, place + 1, MPI_INFO_NULL, reversed, &win);
    MPI_Comm_free(&reversed);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);

    const int next = (place + 1) % ranks;
    const char mark = 9;
    MPI_Win_fence(0, win);
    REQUIRE_ERROR(MPI_Put(&mark, 1, MPI_CHAR, next, 2 * next, 1, MPI_CHAR, win), MPI_ERR_RMA_RANGE);
    if (next != 0)
        REQUIRE_EQUAL(MPI_Put(&mark, 1, MPI_CHAR, next, 2 * next - 1, 1, MPI_CHAR, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    if (data != NULL) REQUIRE_EQUAL(data[size - place - 1], mark);
    MPI_Win_free(&win);
    free(own);
}

static void freeing_waits_for_the_origins(void) {
    open_window(MPI_WIN_FLAVOR_CREATE);
    if (rank != 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(0, win);
    }
    MPI_Win_free(&win);
    if (rank == 0) REQUIRE_EQUAL(*CELLS(int), ranks - 1);
    free(memory);
}

/* The job must still end well. */
static void windows_are_left_to_finalize(void) {
    open_window(MPI_WIN_FLAVOR_ALLOCATE);
    open_window(MPI_WIN_FLAVOR_DYNAMIC);
    MPI_Win_lock_all(0, win);
    MPI_Get(memory, 1, vector_of(2, 1, 2, MPI_INT), right, at(right, KIB), 2, MPI_INT, win);
}

void life_cycle(void) {
    on_each_flavor(model_is_unified);
    on_each_flavor(hints_are_kept);
    each_rank_has_its_own_size_and_unit(false);
    each_rank_has_its_own_size_and_unit(true);
    freeing_waits_for_the_origins();
    windows_are_left_to_finalize();
}

/* More allocated windows than the process may have descriptors. Each has a lock of its own. */
void many_windows(void) {
    enum { DESCRIPTORS = 128, WINDOWS = 200 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = DESCRIPTORS;
    REQUIRE_EQUAL(setrlimit(RLIMIT_NOFILE, &limit), 0);

    MPI_Win windows[WINDOWS];
    int* cells[WINDOWS];
    for (int i = 0; i < WINDOWS; i++)
        MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &cells[i], &windows[i]);
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, windows[i]);
        MPI_Put(&i, 1, MPI_INT, right, 0, 1, MPI_INT, windows[i]);
        MPI_Win_flush_local(right, windows[i]);
    }
    for (int i = 0; i < WINDOWS; i++) MPI_Win_unlock(right, windows[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < WINDOWS; i++) REQUIRE_EQUAL(*cells[i], i);
    for (int i = 0; i < WINDOWS; i++) MPI_Win_free(&windows[i * 7 % WINDOWS]);
}
