/* Windows under load. mpi_windows checks their rules. */
#include "cases.h"

enum { SIZE = 256 * KIB };

void window(void) {
    char* exposed = allocate(SIZE);
    char* out = fill(allocate(SIZE), SIZE, key_of(rank, 0));
    MPI_Win win;
    MPI_Win_create(exposed, SIZE, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(out, SIZE, MPI_BYTE, right, 0, SIZE, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    VERIFY(exposed, SIZE, key_of(left, 0));
    MPI_Win_free(&win);
    free(exposed);
    free(out);
}

/* The target computes until it sees the origin's last step in its memory, and calls nothing meanwhile. The
 * limit only ends a hang. */
static void compute_until_set(const long* flag) {
    const double limit = 30;
    for (const double end = now() + limit; __atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0;) {
        if (now() > end) fail_at(__FILE__, __LINE__, "the origin has not finished while its target computed");
    }
}

typedef struct {
    long counter;
    long finished;
    long double wide;
    char data[SIZE];
} Exposed;

static double use_busy_target(MPI_Win win, MPI_Aint base) {
    const double head_start = 0.02;
    for (const double end = now() + head_start; now() < end;) continue;
    long earlier = 0;
    char* data = fill(allocate(SIZE), SIZE, key_of(0, 0));
    const double start = now();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Fetch_and_op(&(long){1}, &earlier, MPI_LONG, 1, base + offsetof(Exposed, counter), MPI_SUM, win);
    MPI_Win_flush(1, win);
    const double waited = now() - start;
    REQUIRE_EQUAL(earlier, 40);
    /* Under MPICH, only the target can add long doubles. */
    if (IS_OPEN_MPI) {
        MPI_Accumulate(&(long double){2}, 1, MPI_LONG_DOUBLE, 1, base + offsetof(Exposed, wide), 1,
                       MPI_LONG_DOUBLE, MPI_SUM, win);
    }
    MPI_Put(data, SIZE, MPI_BYTE, 1, base + offsetof(Exposed, data), SIZE, MPI_BYTE, win);
    MPI_Win_unlock(1, win);

    MPI_Win_lock_all(0, win);
    MPI_Get(memset(data, 0, SIZE), SIZE, MPI_BYTE, 1, base + offsetof(Exposed, data), SIZE, MPI_BYTE, win);
    MPI_Win_flush_all(win);
    VERIFY(data, SIZE, key_of(0, 0));
    MPI_Accumulate(&(long){1}, 1, MPI_LONG, 1, base + offsetof(Exposed, finished), 1, MPI_LONG, MPI_REPLACE,
                   win);
    MPI_Win_unlock_all(win);
    free(data);
    return waited;
}

static double wait_on_busy_target(int flavor) {
    Exposed* own = (Exposed*)allocate(sizeof *own);
    Exposed* exposed = own;
    MPI_Aint base = 0;
    MPI_Win win;
    if (flavor == MPI_WIN_FLAVOR_CREATE) {
        MPI_Win_create(exposed, sizeof *exposed, 1, MPI_INFO_NULL, WORLD, &win);
    } else if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate(sizeof *exposed, 1, MPI_INFO_NULL, WORLD, &exposed, &win);
    } else {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
        MPI_Win_attach(win, exposed, sizeof *exposed);
        MPI_Get_address(exposed, &base);
    }
    *exposed = (Exposed){.counter = 40, .wide = 1};
    MPI_Bcast(&base, 1, MPI_AINT, 1, WORLD);
    double waited = 0;
    if (rank == 0) {
        waited = use_busy_target(win, base);
    } else {
        compute_until_set(&exposed->finished);
        REQUIRE(exposed->counter == 41 && exposed->wide == (IS_OPEN_MPI ? 3 : 1));
        VERIFY(exposed->data, SIZE, key_of(0, 0));
    }
    MPI_Win_free(&win);
    free(own);
    return waited;
}

/* The figures are for a lock, a fetch-and-add and a flush. */
void busy_target(void) {
    const double created = wait_on_busy_target(MPI_WIN_FLAVOR_CREATE);
    const double allocated = wait_on_busy_target(MPI_WIN_FLAVOR_ALLOCATE);
    const double dynamic = wait_on_busy_target(MPI_WIN_FLAVOR_DYNAMIC);
    report("origin_waited_ms=%.3f allocated_ms=%.3f dynamic_ms=%.3f", created * 1e3, allocated * 1e3,
           dynamic * 1e3);
}
