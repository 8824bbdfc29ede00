/* The patterns of traffic that mpi_probe times. */
#ifndef BENCH_PATTERNS_H
#define BENCH_PATTERNS_H

#include <mpi.h>
#include <stdbool.h>

#define WORLD MPI_COMM_WORLD

enum { KIB = 1 << 10, MIB = 1 << 20 };

extern int rank;
extern int peer;

/* Ends the job unless it holds. */
void require(bool holds, const char* complaint);

void allocate_buffers(void);

/* Each returns the time of one operation, in seconds. */
double ping_pong(int size, int rounds);
double stream(int size, int rounds);
double halo(int size, int rounds);
double relay(int size, int rounds);
double cold(int size, int rounds);
double deep_queue(int size, int rounds);
double allreduce(int size, int rounds);

/* one_sided.c */
double put(int size, int rounds);
double get(int size, int rounds);
double fetch_add(int size, int rounds);
double accumulate(int size, int rounds);
double put_allocated(int size, int rounds);
double fetch_add_allocated(int size, int rounds);
double accumulate_allocated(int size, int rounds);

#endif
