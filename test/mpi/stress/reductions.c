/* Reductions of every length at which a library is likely to change its algorithm. */
#include "cases.h"

static int operand(int of_rank, int index) { return (index * 7 + of_rank * 13) % 101 - 50; }

static int expected(MPI_Op op, int index) {
    int result = operand(0, index);
    for (int other = 1; other < ranks; other++) {
        const int value = operand(other, index);
        result = op == MPI_SUM ? result + value : value > result ? value : result;
    }
    return result;
}

#define DEFINE_CHECK(type, mpi_type)                                                                    \
    static void check_##type(int count, MPI_Op op, bool in_place) {                                     \
        typedef type element;                                                                           \
        element* operands = (element*)allocate(count * sizeof(element));                                \
        element* result = (element*)allocate(count * sizeof(element));                                  \
        for (int i = 0; i < count; i++) (in_place ? result : operands)[i] = (element)operand(rank, i);  \
        MPI_Allreduce(in_place ? MPI_IN_PLACE : operands, result, count, mpi_type, op, WORLD);          \
        for (int i = 0; i < count; i++) REQUIRE(result[i] == (element)expected(op, i));                 \
        for (int i = 0; i < count && !in_place; i++) REQUIRE(operands[i] == (element)operand(rank, i)); \
        REQUIRE_EQUAL(*(char*)(result + count), 0);                                                     \
        free(result);                                                                                   \
        free(operands);                                                                                 \
    }

DEFINE_CHECK(short, MPI_SHORT)
DEFINE_CHECK(int, MPI_INT)
DEFINE_CHECK(long, MPI_LONG)
DEFINE_CHECK(float, MPI_FLOAT)
DEFINE_CHECK(double, MPI_DOUBLE)

void reductions(void) {
    void (*const checks[])(int, MPI_Op, bool) = {check_short, check_int, check_long, check_float,
                                                 check_double};
    uint64_t state = parameter;
    for (int power = 1; power <= 256 * KIB; power *= 2) {
        for (int count = power - 1; count <= power + 1; count++) {
            for (int round = 0; round < 4; round++)
                checks[pick(&state, LENGTH(checks))](count, round < 2 ? MPI_SUM : MPI_MAX, round % 2 != 0);
        }
    }
}
