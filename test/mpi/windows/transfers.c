/* Puts and gets. The expected bytes come from MPI_Pack and MPI_Unpack. */
#include "cases.h"

enum { INTS = 6144, BYTES = INTS * sizeof(int), ROOM = 4 * BYTES, LAYOUTS = 7 };

/* Each holds INTS ints, within ROOM bytes if it is placed at `offset`. */
typedef struct {
    MPI_Datatype type;
    int count;
    int offset;
} Layout;

static MPI_Datatype resized(MPI_Aint extent) {
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, extent, &type);
    return committed(type);
}

static MPI_Datatype indexed(int blocks, const int* lengths, const int* places) {
    MPI_Datatype type;
    MPI_Type_indexed(blocks, lengths, places, MPI_INT, &type);
    return committed(type);
}

static Layout layout(int number) {
    switch (number) {
    case 0: return (Layout){MPI_INT, INTS, 4};
    case 1: return (Layout){vector_of(INTS / 12, 12, 17, MPI_INT), 1, 0};
    case 2: return (Layout){vector_of(3, INTS / 6, INTS / 5, MPI_INT), 2, 0};
    case 3: return (Layout){indexed(1, (int[]){INTS}, (int[]){-9}), 1, 40};
    case 4: return (Layout){indexed(3, (int[]){INTS - 6, 1, 5}, (int[]){20, -3, 2}), 1, 12};
    case 5: return (Layout){resized(12), INTS, 0};
    default: return (Layout){vector_of(INTS / 64, 64, -70, MPI_INT), 1, 2 * BYTES};
    }
}

static void free_layout(Layout* layout) {
    if (layout->type != MPI_INT) MPI_Type_free(&layout->type);
}

/* ROOM bytes, zero outside the layout. */
static char* laid_out(int number, uint64_t key) {
    Layout shape = layout(number);
    char* packed = fill(allocate(BYTES), BYTES, key);
    char* data = allocate(ROOM);
    MPI_Unpack(packed, BYTES, &(int){0}, data + shape.offset, shape.count, shape.type, WORLD);
    free(packed);
    free_layout(&shape);
    return data;
}

static void require_laid_out(const char* data, int number, uint64_t key) {
    char* expected = laid_out(number, key);
    REQUIRE(memcmp(data, expected, ROOM) == 0);
    free(expected);
}

/* The types are freed while the access is under way. */
static void transfer(bool is_put, char* data, int here, int target, int there, bool with_request) {
    Layout origin = layout(here);
    Layout remote = layout(there);
    char* buffer = data + origin.offset;
    const MPI_Aint place = at(target, remote.offset);
    MPI_Request request = MPI_REQUEST_NULL;
    if (is_put && with_request)
        MPI_Rput(buffer, origin.count, origin.type, target, place, remote.count, remote.type, win, &request);
    else if (is_put)
        MPI_Put(buffer, origin.count, origin.type, target, place, remote.count, remote.type, win);
    else if (with_request)
        MPI_Rget(buffer, origin.count, origin.type, target, place, remote.count, remote.type, win, &request);
    else
        MPI_Get(buffer, origin.count, origin.type, target, place, remote.count, remote.type, win);
    free_layout(&origin);
    free_layout(&remote);
    with_request ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Win_flush_local(target, win);
}

static void round_trip(int here, int there, int target, int origin, bool with_request) {
    const int number = here * LAYOUTS + there;
    memset(memory, 0, ROOM);
    meet();
    char* data = laid_out(here, key_of(rank, number));
    transfer(true, data, here, target, there, with_request);
    memset(data, 0, ROOM);
    meet();
    require_laid_out(memory, there, key_of(origin, number));
    transfer(false, data, here, target, there, with_request);
    require_laid_out(data, here, key_of(rank, number));
    free(data);
    MPI_Barrier(WORLD);
}

static void every_pair_of_layouts_transfers(void) {
    for (int here = 0; here < LAYOUTS; here++) {
        for (int there = 0; there < LAYOUTS; there++)
            round_trip(here, there, right, left, (here + there + flavor) % 2);
        round_trip(here, LAYOUTS - 1 - here, rank, rank, here % 2);
    }
}

static void every_size_reaches_the_windows_end(void) {
    static const int sizes[] = {0, 1, 8, 100, 4 * KIB + 1, 64 * KIB - 1, WINDOW_SIZE};
    char* data = allocate(WINDOW_SIZE);
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        const int size = sizes[i / 2];
        const int target = i % 2 == 0 ? right : rank;
        const MPI_Aint place = at(target, WINDOW_SIZE - size);
        MPI_Put(fill(data, size, key_of(rank, i)), size, MPI_CHAR, target, place, size, MPI_CHAR, win);
        meet();
        VERIFY(memory + WINDOW_SIZE - size, size, key_of(i % 2 == 0 ? left : rank, i));
        MPI_Get(memset(data, 0, size), size, MPI_CHAR, target, place, size, MPI_CHAR, win);
        meet();
        VERIFY(data, size, key_of(rank, i));
    }
    free(data);
}

static void short_origin_fills_part_of_the_target(void) {
    MPI_Datatype every_other = vector_of(4, 1, 2, MPI_INT);
    MPI_Put((int[]){1, 2, 3}, 3, MPI_INT, right, at(right, 0), 1, every_other, win);
    meet();
    REQUIRE(memcmp(memory, (int[]){1, 0, 2, 0, 3, 0, 0}, 7 * sizeof(int)) == 0);
    MPI_Type_free(&every_other);
}

static void origin_may_have_absolute_addresses(void) {
    int values[] = {1, 2, 3};
    MPI_Aint places[2];
    MPI_Get_address(&values[2], &places[0]);
    MPI_Get_address(&values[0], &places[1]);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Put(MPI_BOTTOM, 1, type, right, at(right, 0), 2, MPI_INT, win);
    meet();
    REQUIRE(memcmp(memory, (int[]){3, 1}, 2 * sizeof(int)) == 0);
    MPI_Type_free(&type);
}

/* More than the component lets wait at a time, plain and staged. */
static void long_bursts_arrive(void) {
    enum { PUTS = 20000, GETS = 600 };
    int* values = (int*)fill(allocate(PUTS * sizeof(int)), PUTS * sizeof(int), key_of(rank, 0));
    for (int i = 0; i < PUTS; i++)
        MPI_Put(values + i, 1, MPI_INT, right, at(right, i * sizeof(int)), 1, MPI_INT, win);
    meet();
    VERIFY(memory, PUTS * sizeof(int), key_of(left, 0));

    int(*ends)[3] = (int(*)[3])allocate(GETS * sizeof *ends);
    MPI_Datatype two_ends = vector_of(2, 1, 2, MPI_INT);
    for (int i = 0; i < GETS; i++)
        MPI_Get(ends[i], 1, two_ends, right, at(right, i * sizeof(int)), 2, MPI_INT, win);
    MPI_Win_flush(right, win);
    for (int i = 0; i < GETS; i++)
        REQUIRE(ends[i][0] == values[i] && ends[i][1] == 0 && ends[i][2] == values[i + 1]);
    MPI_Type_free(&two_ends);
    free(ends);
    free(values);
}

static void requests_may_be_tested_freed_or_left_to_a_flush(void) {
    const int values[] = {4, 5, 6};
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++)
        MPI_Rput(values + i, 1, MPI_INT, right, at(right, i * sizeof(int)), 1, MPI_INT, win, &requests[i]);
    /* MPI does not allow it, and MPICH refuses. */
    IS_OPEN_MPI ? MPI_Request_free(&requests[0]) : MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (int done = 0; !done;) MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    meet();
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    REQUIRE(memcmp(memory, values, sizeof values) == 0);
}

void transfers(void) {
    locked_on_each_flavor(every_pair_of_layouts_transfers);
    locked_on_each_flavor(every_size_reaches_the_windows_end);
    locked_on_each_flavor(short_origin_fills_part_of_the_target);
    locked_on_each_flavor(origin_may_have_absolute_addresses);
    locked_on_each_flavor(long_bursts_arrive);
    locked_on_each_flavor(requests_may_be_tested_freed_or_left_to_a_flush);
}
