/* Puts an MPI library under one kind of stress and checks every byte that it delivers. Each case prints one
 * line of figures, and the exit status is 0 only if all data were right. Linux only.
 *
 * usage: mpi_stress CASE [NUMBER]     NUMBER is the seed; for flood it is the receiver's budget in MiB,
 *                                     for soak its seconds, and for exchange the number of large
 *                                     messages to each peer
 */
#include "cases.h"

static const Case cases[] = {
    {"exchange", exchange, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"linger", linger, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"reductions", reductions, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"oversubscribed", oversubscribed, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"threads", threads, TWO_OR_MORE_RANKS, MPI_THREAD_MULTIPLE},
    {"flood", flood, TWO_RANKS, MPI_THREAD_SINGLE},
    {"huge", huge, TWO_RANKS, MPI_THREAD_SINGLE},
    {"remap", remap, TWO_RANKS, MPI_THREAD_SINGLE},
    {"footprint", footprint, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"mixed", mixed, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"soak", soak, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"window", window, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"busy_target", busy_target, TWO_RANKS, MPI_THREAD_SINGLE},
    {"shared_window", shared_window, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
#ifdef MPI_MODE_CREATE /* an MPICH may be built without MPI-IO */
    {"file_io", file_io, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
#endif
};

int main(int argc, char** argv) { return run_program(argc, argv, cases, LENGTH(cases)); }
