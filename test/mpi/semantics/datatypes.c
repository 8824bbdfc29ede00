/* Derived datatypes. MPI_Pack and MPI_Unpack, which send nothing, say what must arrive where. */
#include "cases.h"

enum { GUARD = 64 };

/* `count` elements in memory of their own, between guards. */
typedef struct {
    MPI_Datatype type;
    int count;
    char* memory;
    size_t span;
    void* base;
} Array;

typedef enum {
    SENDER_PACKS = 1,
    RECEIVER_UNPACKS = 2,
    RECEIVE_FIRST = 4,
    VARIANTS = 8, /* every combination of the above */
    FROM_BOTTOM = 8,
    FREE_EARLY = 16,
    SPARE_ROOM = 32,
} Option;

static Array new_array(MPI_Datatype element, int count, bool from_bottom) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Aint true_lower = 0;
    MPI_Aint true_extent = 0;
    MPI_Type_get_extent(element, &lower, &extent);
    MPI_Type_get_true_extent(element, &true_lower, &true_extent);
    Array array = {.count = count, .span = (count - 1) * extent + true_extent + GUARD + GUARD};
    array.memory = allocate(array.span);
    array.base = array.memory + GUARD - true_lower;
    if (from_bottom) {
        MPI_Aint address = 0;
        MPI_Get_address(array.base, &address);
        MPI_Type_create_hindexed(1, &count, &address, element, &array.type);
        array.base = MPI_BOTTOM;
        array.count = 1;
    } else {
        MPI_Type_dup(element, &array.type);
    }
    MPI_Type_commit(&array.type);
    return array;
}

static void free_array(Array* array) {
    if (array->type != MPI_DATATYPE_NULL) MPI_Type_free(&array->type);
    free(array->memory);
}

static void pack(const Array* array, char* packed, int size) {
    int position = 0;
    MPI_Pack(array->base, array->count, array->type, packed, size, &position, WORLD);
    REQUIRE_EQUAL(position, size);
}

static void unpack(const char* packed, int size, const Array* array) {
    int position = 0;
    MPI_Unpack(packed, size, &position, array->base, array->count, array->type, WORLD);
    REQUIRE_EQUAL(position, size);
}

/* Runs one side of a transfer, from or into `array`. */
static void transfer(Array* array, int size, int options, MPI_Status* status) {
    const bool plain = options & (is_sender ? SENDER_PACKS : RECEIVER_UNPACKS);
    const bool first = is_sender != ((options & RECEIVE_FIRST) != 0);
    char* packed = allocate(size);
    const Array bytes = {.type = MPI_PACKED, .count = size, .base = packed};
    const Array* used = plain ? &bytes : array;
    MPI_Comm comm = WORLD;
    MPI_Request request;
    if (options & FREE_EARLY) MPI_Comm_dup(WORLD, &comm);
    if (plain && is_sender) pack(array, packed, size);

    if (!first) meet();
    if (is_sender) {
        MPI_Isend(used->base, used->count, used->type, partner, TAG, comm, &request);
    } else {
        MPI_Irecv(used->base, used->count, used->type, partner, TAG, comm, &request);
    }
    if (options & FREE_EARLY) {
        MPI_Type_free(&array->type);
        MPI_Comm_free(&comm);
    }
    if (first) meet();
    MPI_Wait(&request, status);

    if (plain && !is_sender) unpack(packed, size, array);
    free(packed);
}

static void deliver(MPI_Datatype element, int count, int size, int options) {
    const int room = !is_sender && (options & SPARE_ROOM) ? 2 * count : count;
    Array array = new_array(element, room, options & FROM_BOTTOM);
    Array expected = new_array(element, room, false);
    char* packed = fill(allocate(size), size, key_of(rank & ~1, (uint64_t)size * VARIANTS + options));
    /* The gaps differ between the sides, so that a copy of them shows. */
    memset(array.memory, is_sender ? 'S' : 'R', array.span);
    memset(expected.memory, is_sender ? 'S' : 'R', expected.span);
    expected.count = count;
    unpack(packed, size, &expected);
    if (is_sender) unpack(packed, size, &array);

    MPI_Status status;
    transfer(&array, size, options, &status);
    if (!is_sender) REQUIRE_STATUS(&status, partner, TAG, size);
    if (memcmp(array.memory, expected.memory, array.span) != 0) {
        fail_at(__FILE__, __LINE__, "wrong data in %d elements, %d bytes, with options %d", count, size,
                options);
    }
    free(packed);
    free_array(&array);
    free_array(&expected);
}

/* Frees the type. */
static void deliver_every_way(MPI_Datatype element, int options) {
    static const int targets[] = {KIB, 32 * KIB, MIB};
    const int excluded = options & (FREE_EARLY | SPARE_ROOM) ? SENDER_PACKS | RECEIVER_UNPACKS : 0;
    int element_size = 0;
    MPI_Type_size(element, &element_size);
    for (int i = 0; i < LENGTH(targets); i++) {
        const int nearest = targets[i] / element_size;
        for (int count = nearest - 1; count <= nearest + 1; count++) {
            for (int variant = 0; variant < VARIANTS; variant++) {
                if ((variant & excluded) == 0)
                    deliver(element, count, count * element_size, options | variant);
            }
        }
    }
    MPI_Type_free(&element);
}

static MPI_Datatype new_vector(void) {
    MPI_Datatype type;
    MPI_Type_vector(4, 2, 5, MPI_INT, &type);
    return type;
}

/* 39 bytes, so the boundaries between a large message's parts fall inside its numbers. */
static MPI_Datatype new_mixed_struct(void) {
    const int lengths[] = {1, 3, 1, 3};
    const MPI_Aint offsets[] = {0, 8, 34, 40};
    const MPI_Datatype members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT, MPI_INT};
    MPI_Datatype type;
    MPI_Type_create_struct(LENGTH(members), lengths, offsets, members, &type);
    return type;
}

/* Frees the inner type. */
static MPI_Datatype resize(MPI_Datatype inner, MPI_Aint lower, MPI_Aint extent) {
    MPI_Datatype type;
    MPI_Type_create_resized(inner, lower, extent, &type);
    MPI_Type_free(&inner);
    return type;
}

/* One block of 32 bytes. Its array is contiguous, but need not start at the buffer's address. */
static MPI_Datatype new_block_at(MPI_Aint offset) {
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(1, 8, &offset, MPI_INT, &type);
    return type;
}

void vector_type_delivers(void) { deliver_every_way(new_vector(), 0); }

void mixed_struct_type_delivers(void) { deliver_every_way(new_mixed_struct(), 0); }

void negative_lower_bound_delivers(void) {
    MPI_Datatype backwards;
    MPI_Type_vector(4, 2, -3, MPI_INT, &backwards);
    deliver_every_way(backwards, 0);
    deliver_every_way(new_block_at(-48), 0);
}

void resized_type_delivers(void) {
    deliver_every_way(resize(new_block_at(0), 0, 40), 0);
    deliver_every_way(resize(new_block_at(16), -8, 32), 0);
}

void absolute_addresses_deliver(void) {
    deliver_every_way(new_mixed_struct(), FROM_BOTTOM);
    deliver_every_way(new_block_at(0), FROM_BOTTOM);
}

void short_message_fills_part_of_a_type(void) { deliver_every_way(new_mixed_struct(), SPARE_ROOM); }

void type_and_communicator_may_be_freed_early(void) {
    deliver_every_way(new_mixed_struct(), FREE_EARLY);
    deliver_every_way(new_block_at(0), FREE_EARLY);
}
