/* Checks the one-sided rules of the MPI standard on created, allocated and dynamic windows.
 *
 * usage: mpi_windows CASE [NUMBER]     NUMBER is the seed; for one_counter it is each rank's number of
 * updates
 */
#include "cases.h"

static const Case cases[] = {
    {"active_target", active_target, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"passive_target", passive_target, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"transfers", transfers, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"accumulates", accumulates, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"attachments", attachments, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"errors", errors, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"life_cycle", life_cycle, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"many_windows", many_windows, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
    {"threads", threads, TWO_OR_MORE_RANKS, MPI_THREAD_MULTIPLE},
    {"one_counter", one_counter, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
};

int main(int argc, char** argv) { return run_program(argc, argv, cases, LENGTH(cases)); }
