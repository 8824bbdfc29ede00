/* The patterns of traffic that mpi_probe times. */
#include "patterns.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE = 4 * KIB, WINDOW = 64, DEPTH = 4096, BUFFER = 256 * MIB };

static char* out;
static char* in;
static MPI_Request requests[DEPTH];

void allocate_buffers(void) {
    out = aligned_alloc(PAGE, BUFFER);
    in = aligned_alloc(PAGE, BUFFER);
    require(out != NULL && in != NULL, "out of memory");
    memset(out, 1, BUFFER);
    memset(in, 2, BUFFER);
}

double ping_pong(int size, int rounds) {
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++) {
        if (rank == 0) MPI_Send(out, size, MPI_CHAR, peer, 1, WORLD);
        MPI_Recv(in, size, MPI_CHAR, peer, 1, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(out, size, MPI_CHAR, peer, 1, WORLD);
    }
    return (MPI_Wtime() - start) / rounds / 2;
}

/* Windows of non-blocking sends, each answered by an empty message. */
double stream(int size, int rounds) {
    const int window = size >= MIB ? 8 : WINDOW;
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++) {
        if (rank == 0) {
            for (int k = 0; k < window; k++) MPI_Isend(out, size, MPI_CHAR, peer, 2, WORLD, &requests[k]);
            MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
            MPI_Recv(NULL, 0, MPI_CHAR, peer, 3, WORLD, MPI_STATUS_IGNORE);
        } else {
            for (int k = 0; k < window; k++) MPI_Irecv(in, size, MPI_CHAR, peer, 2, WORLD, &requests[k]);
            MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
            MPI_Send(NULL, 0, MPI_CHAR, peer, 3, WORLD);
        }
    }
    return (MPI_Wtime() - start) / rounds / window;
}

/* What an application does: write the data, exchange it both ways, read all that arrived. */
double halo(int size, int rounds) {
    const double start = MPI_Wtime();
    for (int i = 1; i <= rounds; i++) {
        memset(out, i, size);
        MPI_Sendrecv(out, size, MPI_CHAR, peer, 4, in, size, MPI_CHAR, peer, 4, WORLD, MPI_STATUS_IGNORE);
        require(memcmp(in, out, size) == 0, "halo data differ");
    }
    return (MPI_Wtime() - start) / rounds;
}

/* One side at a time: the receiver reads all that arrived, writes its answer and sends it. */
double relay(int size, int rounds) {
    const double start = MPI_Wtime();
    for (int i = 1; i <= 2 * rounds; i++) {
        if (i % 2 == rank) {
            MPI_Send(memset(out, i, size), size, MPI_CHAR, peer, 5, WORLD);
        } else {
            MPI_Recv(in, size, MPI_CHAR, peer, 5, WORLD, MPI_STATUS_IGNORE);
            require(in[0] == (char)i && memcmp(in, in + 1, size - 1) == 0, "relay data differ");
        }
    }
    return (MPI_Wtime() - start) / rounds / 2;
}

/* A ping-pong that walks through buffers too large for the cache. */
double cold(int size, int rounds) {
    static size_t at;
    const double start = MPI_Wtime();
    for (int i = 0; i < 2 * rounds; i++) {
        if (i % 2 == rank) {
            MPI_Send(out + at, size, MPI_CHAR, peer, 6, WORLD);
        } else {
            MPI_Recv(in + at, size, MPI_CHAR, peer, 6, WORLD, MPI_STATUS_IGNORE);
        }
        at = (at + size) % BUFFER;
    }
    return (MPI_Wtime() - start) / rounds / 2;
}

/* Receives are posted in one order and their messages sent in the opposite one. */
double deep_queue(int size, int rounds) {
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++) {
        for (int k = 0; rank == 1 && k < DEPTH; k++) {
            MPI_Irecv(in + (size_t)k * size, size, MPI_CHAR, peer, k, WORLD, &requests[k]);
        }
        MPI_Barrier(WORLD);
        for (int k = DEPTH - 1; rank == 0 && k >= 0; k--) MPI_Send(out, size, MPI_CHAR, peer, k, WORLD);
        if (rank == 1) MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
    return (MPI_Wtime() - start) / rounds / DEPTH;
}

double allreduce(int size, int rounds) {
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++)
        MPI_Allreduce(out, in, size / (int)sizeof(long), MPI_LONG, MPI_SUM, WORLD);
    return (MPI_Wtime() - start) / rounds;
}
