/* Checks the point-to-point rules of the MPI standard, one rule a case, on an even number of ranks.
 *
 * usage: mpi_semantics CASE [SEED]
 */
#include "cases.h"

#define LIST_CASE(name) {#name, name, PAIRS_OF_RANKS, MPI_THREAD_SINGLE},

static const Case cases[] = {FOR_EACH_CASE(LIST_CASE)};

int main(int argc, char** argv) { return run_program(argc, argv, cases, LENGTH(cases)); }
