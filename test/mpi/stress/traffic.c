/* Regular traffic among many ranks or threads. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "cases.h"

double over_ranks(MPI_Op operation, double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, WORLD);
    return value;
}

/* Every rank exchanges one message with every other, point to point so that all pairs connect. */
void all_pairs(int size) {
    char* out = allocate(size);
    char* in = allocate(size);
    for (int step = 1; step < ranks; step++) {
        const int to = (rank + step) % ranks;
        const int from = (rank + ranks - step) % ranks;
        fill(out, size, key_of(rank, to));
        MPI_Sendrecv(out, size, MPI_BYTE, to, 0, in, size, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
        VERIFY(in, size, key_of(from, rank));
    }
    free(out);
    free(in);
}

/* The plain case, to be run in awkward surroundings. */
void exchange(void) {
    all_pairs(8);
    MPI_Barrier(WORLD);
    for (uint64_t round = 0; round < parameter; round++) all_pairs(4 * MIB);
}

/* Keeps exchanging until someone kills the job and looks at what it left behind. */
void linger(void) {
    enum { SECONDS = 60 };
    exchange();
    (void)fprintf(stderr, "mpi_stress: pid %d\n", getpid());
    const double end = now() + SECONDS;
    while (over_ranks(MPI_MIN, now() < end) != 0) all_pairs(MIB);
}

/* Run with more ranks than cores. Stops early, on all ranks together, when one runs out of time. */
void oversubscribed(void) {
    enum { ROUNDS = 2000, SECONDS = 10 };
    long done = 0;
    MPI_Barrier(WORLD);
    const double start = now();
    for (bool late = false; done < ROUNDS && !late; done++) {
        long sums[2] = {done + rank, now() > start + SECONDS};
        MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_LONG, MPI_SUM, WORLD);
        REQUIRE_EQUAL(sums[0], done * ranks + ranks * (ranks - 1L) / 2);
        late = sums[1] != 0;
    }
    report("allreduces=%ld each_us=%.0f", done, (now() - start) / (double)done * 1e6);
}

enum { THREADS = 4, THREAD_ROUNDS = 250, THREAD_WINDOW = 16 };

/* Sizes run from 8 B to 256 KiB, and each message lies at the offset of its size. */
static void* one_thread(void* argument) {
    const int tag = *(const int*)argument;
    char* out = allocate(8 << THREAD_WINDOW);
    char* in = allocate(8 << THREAD_WINDOW);
    MPI_Request requests[2 * THREAD_WINDOW];
    for (int i = tag; i < THREAD_ROUNDS * THREADS; i += THREADS) {
        for (int k = 0; k < THREAD_WINDOW; k++) {
            const int size = 8 << k;
            fill(out + size, size, key_of(rank, i) + k);
            MPI_Irecv(in + size, size, MPI_BYTE, left, tag, WORLD, &requests[k]);
            MPI_Isend(out + size, size, MPI_BYTE, right, tag, WORLD, &requests[THREAD_WINDOW + k]);
        }
        MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
        for (int k = 0; k < THREAD_WINDOW; k++) VERIFY(in + (8 << k), 8 << k, key_of(left, i) + k);
    }
    free(out);
    free(in);
    return NULL;
}

/* The threads of a rank share one communicator and differ by tag. */
void threads(void) {
    pthread_t ids[THREADS];
    int tags[THREADS];
    for (int t = 0; t < THREADS; t++) {
        tags[t] = t;
        REQUIRE_EQUAL(pthread_create(&ids[t], NULL, one_thread, &tags[t]), 0);
    }
    for (int t = 0; t < THREADS; t++) pthread_join(ids[t], NULL);
    report("messages_per_rank=%d", THREADS * THREAD_ROUNDS * THREAD_WINDOW);
}
