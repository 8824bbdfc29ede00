/* The one-sided patterns. Rank 0 accesses a window under MPI_Win_lock_all and flushes each time, while rank 1
 * waits in a barrier. */
#include <stddef.h>

#include "patterns.h"

typedef enum { PUT, GET, FETCH_ADD, ACCUMULATE } Access;

static double local[MIB / sizeof(double)];
static double exposed[MIB / sizeof(double)];

static inline void access_once(Access access, int size, MPI_Win window) {
    const int doubles = size / (int)sizeof(double);
    static const long one = 1;
    switch (access) {
    case PUT: MPI_Put(local, size, MPI_CHAR, peer, 0, size, MPI_CHAR, window); break;
    case GET: MPI_Get(local, size, MPI_CHAR, peer, 0, size, MPI_CHAR, window); break;
    case FETCH_ADD: MPI_Fetch_and_op(&one, local, MPI_LONG, peer, 0, MPI_SUM, window); break;
    case ACCUMULATE:
        MPI_Accumulate(local, doubles, MPI_DOUBLE, peer, 0, doubles, MPI_DOUBLE, MPI_SUM, window);
        break;
    }
    MPI_Win_flush(peer, window);
}

/* The window lasts for one sample, so that the other patterns run without any. */
static double one_sided(Access access, bool allocated, int size, int rounds) {
    MPI_Win window = MPI_WIN_NULL;
    double* memory = exposed;
    if (allocated)
        MPI_Win_allocate(MIB, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    else
        MPI_Win_create(memory, MIB, 1, MPI_INFO_NULL, WORLD, &window);
    for (size_t i = 0; i < MIB / sizeof(double); i++) memory[i] = local[i] = 1;
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    double start = 0;
    for (int i = -1 - rounds / 8; rank == 0 && i < rounds; i++) {
        if (i == 0) start = MPI_Wtime();
        access_once(access, size, window);
    }
    const double each = (MPI_Wtime() - start) / rounds;
    MPI_Barrier(WORLD);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return each;
}

double put(int size, int rounds) { return one_sided(PUT, false, size, rounds); }
double get(int size, int rounds) { return one_sided(GET, false, size, rounds); }
double fetch_add(int size, int rounds) { return one_sided(FETCH_ADD, false, size, rounds); }
double accumulate(int size, int rounds) { return one_sided(ACCUMULATE, false, size, rounds); }
double put_allocated(int size, int rounds) { return one_sided(PUT, true, size, rounds); }
double fetch_add_allocated(int size, int rounds) { return one_sided(FETCH_ADD, true, size, rounds); }
double accumulate_allocated(int size, int rounds) { return one_sided(ACCUMULATE, true, size, rounds); }
