/* Whole jobs, for how they start, end and fail. PE 0 prints "SCENE ok" if it gets to the end.
 *
 * usage: shmem_scenes SCENE
 */
#include <mpi.h>
#include <stdio.h>

#include "support.h"

static long static_word;

static void start(void) {
    shmem_init();
    take_places();
}

static void count_at_the_neighbour(void) {
    long* heap_word = shmem_malloc(sizeof(long));
    *heap_word = 0;
    shmem_barrier_all();
    shmem_long_atomic_fetch_add(heap_word, me + 1, right);
    shmem_long_p(&static_word, me + 1, right);
    shmem_long_wait_until(&static_word, SHMEM_CMP_EQ, left + 1);
    shmem_barrier_all();
    REQUIRE_EQUAL(*heap_word, left + 1);
    if (me == 0)
        printf("the neighbour's heap is %s\n", shmem_ptr(heap_word, right) ? "mapped" : "not mapped");
    shmem_free(heap_word);
}

static void exchange(void) {
    start();
    count_at_the_neighbour();
    shmem_finalize();
}

static char late_data[8 * MIB];

static void verify_late_data(void) { VERIFY(late_data, sizeof late_data, key_of(left, 0)); }

/* Open MPI finalizes in an exit handler, and those run in reverse order. */
static void exit_with_puts_in_progress(void) {
    REQUIRE_EQUAL(atexit(verify_late_data), 0);
    start();
    char* source = fill(allocate(sizeof late_data), sizeof late_data, key_of(me, 0));
    shmem_putmem_nbi(late_data, source, sizeof late_data, right);
}

static void beside_mpi(void) {
    int provided = 0;
    int received = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Init(NULL, NULL);
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    take_places();
    REQUIRE_EQUAL(provided, SHMEM_THREAD_SERIALIZED);
    /* It must not take the messages of scoll/basic's barriers. */
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    count_at_the_neighbour();
    MPI_Send(&me, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE_EQUAL(received, left);
    shmem_finalize();
}

static void put_past_the_end(void) {
    start();
    if (me == 0) shmem_putmem(&static_word, allocate(64 * MIB), 64 * MIB, right);
    shmem_finalize();
}

static void wait_with_a_bad_comparison(void) {
    start();
    shmem_long_wait_until(&static_word, 99, 0);
    shmem_finalize();
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } scenes[] = {CASE(exchange), CASE(exit_with_puts_in_progress), CASE(beside_mpi), CASE(put_past_the_end),
                  CASE(wait_with_a_bad_comparison)};
    for (int i = 0; argc == 2 && i < LENGTH(scenes); i++) {
        if (strcmp(scenes[i].name, argv[1]) != 0) continue;
        scenes[i].run();
        if (me == 0) printf("%s ok pes=%d\n", argv[1], pes);
        return 0;
    }
    (void)fputs("usage: shmem_scenes SCENE\n", stderr);
    return 2;
}
