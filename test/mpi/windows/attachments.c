/* What only dynamic windows have. The pieces are cut from one array, so their addresses are known. */
#include "cases.h"

static int put_int(int value, size_t offset) {
    const int code = MPI_Put(&value, 1, MPI_INT, right, at(right, offset), 1, MPI_INT, win);
    REQUIRE_EQUAL(MPI_Win_flush(right, win), MPI_SUCCESS);
    return class_of(code);
}

static void attach(size_t offset, MPI_Aint size) {
    REQUIRE_EQUAL(MPI_Win_attach(win, memory + offset, size), MPI_SUCCESS);
}
static void detach(size_t offset) { REQUIRE_EQUAL(MPI_Win_detach(win, memory + offset), MPI_SUCCESS); }

/* Enough for the table to move several times, in falling order, while origins are reading it. */
static void attachments_show_within_an_epoch(void) {
    enum { PIECES = 400, PER_ROUND = 40, STRIDE = 4 };
    for (int first = PIECES - PER_ROUND; first >= 0; first -= PER_ROUND) {
        for (int i = first; i < first + PER_ROUND; i++) attach(i * STRIDE * sizeof(int), sizeof(int));
        MPI_Barrier(WORLD);
        for (int i = first; i < first + PER_ROUND; i++)
            REQUIRE_EQUAL(put_int(i + 1, i * STRIDE * sizeof(int)), MPI_SUCCESS);
    }
    if (IS_OPEN_MPI) REQUIRE_EQUAL(put_int(1, sizeof(int)), MPI_ERR_RMA_RANGE);
    meet();
    for (int i = 0; i < PIECES * STRIDE; i++)
        REQUIRE_EQUAL(CELLS(int)[i], i % STRIDE == 0 ? i / STRIDE + 1 : 0);
}

static void detached_memory_is_refused_until_it_is_attached_again(void) {
    attach(0, 64);
    attach(128, 64);
    meet();
    REQUIRE_EQUAL(put_int(1, 0), MPI_SUCCESS);
    meet();
    detach(0);
    meet();
    REQUIRE_EQUAL(put_int(2, 0), MPI_ERR_RMA_RANGE);
    REQUIRE_EQUAL(put_int(3, 128), MPI_SUCCESS);
    meet();
    REQUIRE_EQUAL(CELLS(int)[0], 1);
    /* The origins make no access between the two calls. */
    detach(128);
    attach(120, 16);
    meet();
    REQUIRE_EQUAL(put_int(4, 128), MPI_SUCCESS);
    REQUIRE_EQUAL(put_int(5, 136), MPI_ERR_RMA_RANGE);
    meet();
    REQUIRE_EQUAL(*(int*)(memory + 128), 4);
}

static void other_attachments_stay_usable_meanwhile(void) {
    enum { ROUNDS = 30 };
    attach(0, sizeof(int));
    meet();
    for (int round = 0; round < ROUNDS; round++) {
        static const int one = 1;
        attach(64, 64);
        REQUIRE_EQUAL(MPI_Accumulate(&one, 1, MPI_INT, right, at(right, 0), 1, MPI_INT, MPI_SUM, win),
                      MPI_SUCCESS);
        detach(64);
    }
    meet();
    REQUIRE_EQUAL(*CELLS(int), ROUNDS);
}

static void one_access_may_span_attachments(void) {
    attach(0, 2 * sizeof(int));
    attach(2 * sizeof(int), 2 * sizeof(int));
    attach(5 * sizeof(int), 3 * sizeof(int));
    meet();
    MPI_Datatype two_triples = vector_of(2, 3, 5, MPI_INT);
    const int values[] = {1, 2, 3, 4, 5, 6};
    int seen[6];
    REQUIRE_EQUAL(MPI_Put(values, 6, MPI_INT, right, at(right, 0), 1, two_triples, win), MPI_SUCCESS);
    MPI_Win_flush(right, win);
    REQUIRE_EQUAL(MPI_Get_accumulate(values, 6, MPI_INT, seen, 6, MPI_INT, right, at(right, 0), 1,
                                     two_triples, MPI_SUM, win),
                  MPI_SUCCESS);
    meet();
    REQUIRE(memcmp(seen, values, sizeof values) == 0);
    REQUIRE(memcmp(memory, (int[]){2, 4, 6, 0, 0, 8, 10, 12}, 8 * sizeof(int)) == 0);
    MPI_Type_free(&two_triples);
}

static void wrong_attachments_are_refused(void) {
    attach(64, 64);
    REQUIRE_ERROR(MPI_Win_attach(win, memory, 65), MPI_ERR_RMA_ATTACH);
    REQUIRE_ERROR(MPI_Win_attach(win, memory + 127, 8), MPI_ERR_RMA_ATTACH);
    REQUIRE_ERROR(MPI_Win_attach(win, memory, -1), MPI_ERR_SIZE);
    REQUIRE_ERROR(MPI_Win_detach(win, memory + 65), MPI_ERR_BASE);
    attach(256, 0);
    meet();
    REQUIRE_EQUAL(put_int(1, 256), MPI_ERR_RMA_RANGE);
    detach(256);
    REQUIRE_ERROR(MPI_Win_detach(win, memory + 256), MPI_ERR_BASE);
}

static void on_an_empty_window(void (*check)(void)) {
    open_window(MPI_WIN_FLAVOR_DYNAMIC);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    detach(0);
    MPI_Win_lock_all(0, win);
    meet();
    check();
    REQUIRE_EQUAL(MPI_Win_unlock_all(win), MPI_SUCCESS);
    close_window();
}

void attachments(void) {
    on_an_empty_window(attachments_show_within_an_epoch);
    on_an_empty_window(other_attachments_stay_usable_meanwhile);
    on_an_empty_window(one_access_may_span_attachments);
    /* MPICH keeps no record of what is attached. */
    if (!IS_OPEN_MPI) return;
    on_an_empty_window(detached_memory_is_refused_until_it_is_attached_again);
    on_an_empty_window(wrong_attachments_are_refused);
}
