/* The accumulate calls. The expected values come from MPI_Reduce_local. */
#include "cases.h"

#include <complex.h>

enum { COUNT = 5, WIDEST = 32, ROOM = 3 * COUNT * WIDEST, ROUNDS = 25 };

typedef enum { INTEGER = 1, FLOATING = 2, COMPLEX = 4, PAIR = 8, LOGICAL = 16, BYTE = 32, ANY = 63 } Family;

typedef struct {
    MPI_Datatype type;
    Family family;
    void (*set)(void* element, int value);
} Element;

#define SETTER(name, type) \
    static void name(void* element, int value) { memcpy(element, &(type){value}, sizeof(type)); }
#define PAIR_SETTER(name, type)                  \
    static void name(void* element, int value) { \
        const struct {                           \
            type value;                          \
            int index;                           \
        } pair = {value & ~1, value + 9};        \
        memcpy(element, &pair, sizeof pair);     \
    }
SETTER(set_8, int8_t)
SETTER(set_16, int16_t)
SETTER(set_32, int32_t)
SETTER(set_64, int64_t)
SETTER(set_long, long)
SETTER(set_bool, bool)
SETTER(set_float, float)
SETTER(set_double, double)
SETTER(set_long_double, long double)
SETTER(set_complex, double complex)
SETTER(set_float_complex, float complex)
PAIR_SETTER(set_2int, int)
PAIR_SETTER(set_short_int, short)
PAIR_SETTER(set_double_int, double)

/* A long double has bytes that hold nothing. */
static void require_same(const Element* element, const char* actual, const char* expected) {
    if (element->type == MPI_LONG_DOUBLE) {
        long double values[2];
        memcpy(&values[0], actual, sizeof *values);
        memcpy(&values[1], expected, sizeof *values);
        REQUIRE(values[0] == values[1]);
        return;
    }
    char packed[2][WIDEST] = {{0}};
    MPI_Pack(actual, 1, element->type, packed[0], WIDEST, &(int){0}, WORLD);
    MPI_Pack(expected, 1, element->type, packed[1], WIDEST, &(int){0}, WORLD);
    if (memcmp(packed[0], packed[1], WIDEST) == 0) return;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(element->type, name, &(int){0});
    fail_at(__FILE__, __LINE__, "a wrong %s", name);
}

typedef enum { ACCUMULATE, GET_ACCUMULATE, RACCUMULATE, RGET_ACCUMULATE, FETCH_AND_OP, CALLS } Call;

/* Strides are in elements; with 1 the side has the predefined type. */
typedef struct {
    Call call;
    int target;
    int misalignment;
    int strides[3];
} Way;

enum { ORIGIN, RESULT, TARGET };

static void make_call(const Way* way, const Element* element, MPI_Aint extent, MPI_Op op, const char* origin,
                      char* result) {
    MPI_Datatype types[3];
    int counts[3];
    for (int side = 0; side < 3; side++) {
        const int stride = way->strides[side];
        types[side] = stride == 1 ? element->type : vector_of(COUNT, 1, stride, element->type);
        counts[side] = stride == 1 ? COUNT : 1;
    }
    const MPI_Aint place = at(way->target, (size_t)rank * ROOM + way->misalignment);
    MPI_Request request = MPI_REQUEST_NULL;
#define FROM origin, counts[ORIGIN], types[ORIGIN]
#define INTO result, counts[RESULT], types[RESULT]
#define ONTO way->target, place, counts[TARGET], types[TARGET], op, win
    if (way->call == ACCUMULATE) MPI_Accumulate(FROM, ONTO);
    if (way->call == GET_ACCUMULATE) MPI_Get_accumulate(FROM, INTO, ONTO);
    if (way->call == RACCUMULATE) MPI_Raccumulate(FROM, ONTO, &request);
    if (way->call == RGET_ACCUMULATE) MPI_Rget_accumulate(FROM, INTO, ONTO, &request);
    for (int i = 0; way->call == FETCH_AND_OP && i < COUNT; i++) {
        MPI_Fetch_and_op(origin + i * way->strides[ORIGIN] * extent,
                         result + i * way->strides[RESULT] * extent, element->type, way->target,
                         place + i * way->strides[TARGET] * extent, op, win);
    }
    for (int side = 0; side < 3; side++) {
        if (way->strides[side] != 1) MPI_Type_free(&types[side]);
    }
    request != MPI_REQUEST_NULL ? MPI_Wait(&request, MPI_STATUS_IGNORE)
                                : MPI_Win_flush_local(way->target, win);
}

/* Each rank has a part of its own at every target, so the ranks need not meet. */
static void check_op(const Way* way, const Element* element, MPI_Op op, uint64_t* random) {
    _Alignas(WIDEST) char origin[ROOM] = {0}, result[ROOM] = {0}, before[ROOM] = {0}, after[ROOM];
    MPI_Aint extent = 0;
    MPI_Type_get_extent(element->type, &(MPI_Aint){0}, &extent);
    for (int i = 0; i < COUNT; i++) {
        element->set(origin + i * way->strides[ORIGIN] * extent, pick(random, 9) - 4);
        element->set(before + i * way->strides[TARGET] * extent, pick(random, 9) - 4);
    }
    const MPI_Aint place = at(way->target, (size_t)rank * ROOM + way->misalignment);
    const int size = ROOM - way->misalignment;
    MPI_Put(before, size, MPI_BYTE, way->target, place, size, MPI_BYTE, win);
    MPI_Win_flush(way->target, win);
    make_call(way, element, extent, op, origin, result);

    for (int i = 0; i < COUNT; i++) {
        const char* operand = origin + i * way->strides[ORIGIN] * extent;
        char* value = before + i * way->strides[TARGET] * extent;
        if (way->call != ACCUMULATE && way->call != RACCUMULATE)
            require_same(element, result + i * way->strides[RESULT] * extent, value);
        if (op == MPI_REPLACE)
            memcpy(value, operand, extent);
        else if (op != MPI_NO_OP)
            MPI_Reduce_local(operand, value, 1, element->type, op);
    }
    MPI_Win_flush(way->target, win);
    MPI_Get(after, size, MPI_BYTE, way->target, place, size, MPI_BYTE, win);
    MPI_Win_flush(way->target, win);
    for (int i = 0; i < COUNT * way->strides[TARGET]; i++)
        require_same(element, after + i * extent, before + i * extent);
}

static Way random_way(uint64_t* random, Call call) {
    Way way = {call, pick(random, 4) == 0 ? rank : right, pick(random, 5) == 0, {1, 1, 1}};
    for (int side = 0; side < 3; side++) way.strides[side] += pick(random, 3) == 0;
    return way;
}

static void every_op_applies_to_its_types(void) {
    const Element elements[] = {{MPI_INT8_T, INTEGER, set_8},
                                {MPI_UINT8_T, INTEGER, set_8},
                                {MPI_SHORT, INTEGER, set_16},
                                {MPI_UINT16_T, INTEGER, set_16},
                                {MPI_INT, INTEGER, set_32},
                                {MPI_UNSIGNED, INTEGER, set_32},
                                {MPI_LONG, INTEGER, set_long},
                                {MPI_INT64_T, INTEGER, set_64},
                                {MPI_UINT64_T, INTEGER, set_64},
                                {MPI_C_BOOL, LOGICAL, set_bool},
                                {MPI_BYTE, BYTE, set_8},
                                {MPI_FLOAT, FLOATING, set_float},
                                {MPI_DOUBLE, FLOATING, set_double},
                                {MPI_LONG_DOUBLE, FLOATING, set_long_double},
                                {MPI_C_FLOAT_COMPLEX, COMPLEX, set_float_complex},
                                {MPI_C_DOUBLE_COMPLEX, COMPLEX, set_complex},
                                {MPI_2INT, PAIR, set_2int},
                                {MPI_SHORT_INT, PAIR, set_short_int},
                                {MPI_DOUBLE_INT, PAIR, set_double_int}};
    const struct {
        MPI_Op op;
        int families;
    } ops[] = {{MPI_SUM, INTEGER | FLOATING | COMPLEX},
               {MPI_PROD, INTEGER | FLOATING | COMPLEX},
               {MPI_MIN, INTEGER | FLOATING},
               {MPI_MAX, INTEGER | FLOATING},
               {MPI_BAND, INTEGER | BYTE},
               {MPI_BOR, INTEGER | BYTE},
               {MPI_BXOR, INTEGER | BYTE},
               {MPI_LAND, INTEGER | LOGICAL},
               {MPI_LOR, INTEGER | LOGICAL},
               {MPI_LXOR, INTEGER | LOGICAL},
               {MPI_MINLOC, PAIR},
               {MPI_MAXLOC, PAIR},
               {MPI_REPLACE, ANY},
               {MPI_NO_OP, ANY}};
    uint64_t random = key_of(rank, flavor);
    for (const Element* element = elements; element < elements + LENGTH(elements); element++) {
        for (int i = 0; i < LENGTH(ops); i++) {
            for (Call call = 0; call < CALLS && (ops[i].families & element->family) != 0; call++) {
                if (ops[i].op == MPI_NO_OP && (call == ACCUMULATE || call == RACCUMULATE)) continue;
                const Way way = random_way(&random, call);
                check_op(&way, element, ops[i].op, &random);
            }
        }
    }
}

static void compare_and_swap_stores_only_on_a_match(void) {
    const Element elements[] = {{MPI_INT8_T, INTEGER, set_8},
                                {MPI_SHORT, INTEGER, set_16},
                                {MPI_INT, INTEGER, set_32},
                                {MPI_LONG, INTEGER, set_long}};
    for (int i = 0; i < 2 * LENGTH(elements); i++) {
        const Element* element = &elements[i / 2];
        const MPI_Aint place = at(right, i * WIDEST + i % 2);
        /* The operand, the comparand, and what the target holds before. */
        static const int steps[][3] = {{-1, 1, 0}, {-2, 0, 0}, {3, 0, -2}, {4, -2, -2}, {0, 0, 4}};
        for (int step = 0; step < LENGTH(steps); step++) {
            char values[3][WIDEST];
            char result[WIDEST];
            for (int k = 0; k < 3; k++) element->set(memset(values[k], k, WIDEST), steps[step][k]);
            memset(result, 2, WIDEST);
            MPI_Compare_and_swap(values[0], values[1], result, element->type, right, place, win);
            MPI_Win_flush(right, win);
            REQUIRE(memcmp(result, values[2], WIDEST) == 0);
        }
    }
}

static void contended_updates_are_atomic(void) {
    enum { ALIGNED = 0, MISALIGNED = 9, WIDE = 32 };
    long fetched[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        static const long one = 1;
        static const long double wide_one = 1;
        MPI_Fetch_and_op(&one, &fetched[round], MPI_LONG, 0, at(0, ALIGNED), MPI_SUM, win);
        MPI_Accumulate(&one, 1, MPI_LONG, 0, at(0, MISALIGNED), 1, MPI_LONG, MPI_SUM, win);
        MPI_Accumulate(&wide_one, 1, MPI_LONG_DOUBLE, 0, at(0, WIDE), 1, MPI_LONG_DOUBLE, MPI_SUM, win);
    }
    meet();
    const long total = ranks * ROUNDS;
    long sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum += fetched[round];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, WORLD);
    REQUIRE_EQUAL(sum, total * (total - 1) / 2);
    if (rank != 0) return;
    REQUIRE(memcmp(memory + ALIGNED, &total, sizeof total) == 0);
    REQUIRE(memcmp(memory + MISALIGNED, &total, sizeof total) == 0);
    REQUIRE(*(long double*)(memory + WIDE) == total);
}

/* Short calls follow a long one with no flush between them. */
static void accumulates_keep_their_order(void) {
    enum { LONG = 50000, LAST = (LONG - 1) * sizeof(int) };
    int* sevens = (int*)allocate(LONG * sizeof(int));
    for (int i = 0; i < LONG; i++) sevens[i] = 7;
    const int three = 3;
    int seen[2] = {0};
    MPI_Accumulate(sevens, LONG, MPI_INT, right, at(right, 0), LONG, MPI_INT, MPI_REPLACE, win);
    MPI_Fetch_and_op(&three, &seen[0], MPI_INT, right, at(right, LAST), MPI_PROD, win);
    MPI_Accumulate(sevens, LONG, MPI_INT, right, at(right, 0), LONG, MPI_INT, MPI_SUM, win);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, &seen[1], 1, MPI_INT, right, at(right, LAST), 1, MPI_INT,
                       MPI_NO_OP, win);
    meet();
    REQUIRE_EQUAL(seen[0], 7);
    REQUIRE_EQUAL(seen[1], 28);
    for (int i = 0; i < LONG; i++) REQUIRE_EQUAL(CELLS(int)[i], i == LONG - 1 ? 28 : 14);
    free(sevens);
}

/* MPI does not promise this, but mpi4py's tests free such a result before they synchronise. */
static void fetch_from_the_own_rank_completes_in_its_call(void) {
    int seen = 0;
    *CELLS(int) = 6;
    MPI_Fetch_and_op(&(int){1}, &seen, MPI_INT, rank, at(rank, 0), MPI_SUM, win);
    REQUIRE_EQUAL(seen, 6);
}

void accumulates(void) {
    locked_on_each_flavor(fetch_from_the_own_rank_completes_in_its_call);
    locked_on_each_flavor(every_op_applies_to_its_types);
    locked_on_each_flavor(compare_and_swap_stores_only_on_a_match);
    locked_on_each_flavor(contended_updates_are_atomic);
    locked_on_each_flavor(accumulates_keep_their_order);
}
