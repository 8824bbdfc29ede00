/* The cases of mpi_stress. */
#ifndef TEST_MPI_STRESS_CASES_H
#define TEST_MPI_STRESS_CASES_H

#include "../support.h"

/* traffic.c */
void all_pairs(int size);
double over_ranks(MPI_Op operation, double value);
void exchange(void);
void linger(void);
void oversubscribed(void);
void reductions(void);
void threads(void);

/* memory.c */
void flood(void);
void huge(void);
void remap(void);
void soak(void);
void footprint(void);

/* windows.c */
void window(void);
void busy_target(void);

/* stock.c */
void shared_window(void);
void file_io(void);

/* mixed.c */
void mixed(void);

#endif
