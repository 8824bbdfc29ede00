/* Short MPI measurements between two ranks on one host, each bracketed by a bare cache-line ping-pong between
 * the same two processes. A virtual machine's cores move nearer and farther apart from second to second; the
 * bracket tells which samples may be compared.
 *
 *     mpicc -O2 *.c -o mpi_probe
 *
 * usage: mpi_probe SAMPLES [TEST...]      prints: test,unit,floor_before_us,floor_after_us,value
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "patterns.h"

typedef struct {
    const char* name;
    const char* unit;
    double (*run)(int size, int rounds);
    int size;
    int rounds;
} Test;

static const Test tests[] = {
    {"latency_8", "us", ping_pong, 8, 1000},
    {"latency_256", "us", ping_pong, 256, 1000},
    {"latency_4k", "us", ping_pong, 4 * KIB, 400},
    {"latency_64k", "us", ping_pong, 64 * KIB, 60},
    {"latency_1m", "us", ping_pong, MIB, 8},
    {"rate_8", "Mmsg/s", stream, 8, 60},
    {"bandwidth_4k", "GB/s", stream, 4 * KIB, 16},
    {"bandwidth_64k", "GB/s", stream, 64 * KIB, 4},
    {"bandwidth_1m", "GB/s", stream, MIB, 2},
    {"halo_64k", "us", halo, 64 * KIB, 50},
    {"halo_1m", "us", halo, MIB, 6},
    {"deep_queue", "us", deep_queue, 8, 1},
    {"allreduce_8", "us", allreduce, 8, 1000},
    {"relay_1m", "us", relay, MIB, 4},
    {"cold_1m", "us", cold, MIB, 4},
    {"put_8", "us", put, 8, 500},
    {"get_8", "us", get, 8, 500},
    {"fetch_add", "us", fetch_add, 8, 500},
    {"put_1m", "us", put, MIB, 8},
    {"get_1m", "us", get, MIB, 8},
    {"accumulate_64k", "us", accumulate, 64 * KIB, 20},
    {"allocated_put_8", "us", put_allocated, 8, 500},
    {"allocated_fetch_add", "us", fetch_add_allocated, 8, 500},
    {"allocated_accumulate_64k", "us", accumulate_allocated, 64 * KIB, 20},
};

enum { TESTS = sizeof tests / sizeof *tests, LINES = 64 };

/* Some CPUs fetch cache lines in pairs. */
typedef struct {
    _Alignas(128) _Atomic long value;
} Line;

int rank;
int peer;
static Line* lines; /* LINES that rank 0 writes, then as many of rank 1 */

void require(bool holds, const char* complaint) {
    if (holds) return;
    (void)fprintf(stderr, "mpi_probe: %s\n", complaint);
    MPI_Abort(WORLD, 1);
    abort();
}

static void map_lines(void) {
    const size_t size = sizeof(Line) * 2 * LINES;
    char name[64];
    (void)snprintf(name, sizeof name, "/mpi_probe.%d", getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, WORLD);
    const int file = shm_open(name, O_CREAT | O_RDWR, 0600);
    require(file >= 0 && ftruncate(file, (off_t)size) == 0, "cannot make a file in /dev/shm");
    lines = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(lines != MAP_FAILED, "cannot map a file of /dev/shm");
    close(file);
    MPI_Barrier(WORLD);
    if (rank == 0) shm_unlink(name);
}

/* Each rank's release pairs with the other's acquire. The first pass over the lines only warms them. */
static double floor_us(void) {
    enum { ROUNDS = 1024 };
    static long turn;
    MPI_Barrier(WORLD);
    double start = 0;
    for (int i = -LINES; i < ROUNDS; i++) {
        if (i == 0) start = MPI_Wtime();
        const long at = ++turn % LINES;
        if (rank == 0) atomic_store_explicit(&lines[at].value, turn, memory_order_release);
        while (atomic_load_explicit(&lines[(long)peer * LINES + at].value, memory_order_acquire) != turn)
            continue;
        if (rank == 1) atomic_store_explicit(&lines[LINES + at].value, turn, memory_order_release);
    }
    return (MPI_Wtime() - start) / ROUNDS / 2 * 1e6;
}

static double in_unit(const Test* test, double seconds) {
    if (strcmp(test->unit, "GB/s") == 0) return test->size / seconds / 1e9;
    return strcmp(test->unit, "us") == 0 ? seconds * 1e6 : 1e-6 / seconds;
}

static void measure(const Test* test, long samples) {
    test->run(test->size, test->rounds);
    for (long sample = 0; sample < samples; sample++) {
        const double before = floor_us();
        const double value = in_unit(test, test->run(test->size, test->rounds));
        const double after = floor_us();
        if (rank == 0) printf("%s,%s,%.4f,%.4f,%.5g\n", test->name, test->unit, before, after, value);
    }
    (void)fflush(stdout);
}

static const Test* test_named(const char* name) {
    for (int i = 0; i < TESTS; i++) {
        if (strcmp(tests[i].name, name) == 0) return &tests[i];
    }
    if (rank == 0) {
        (void)fputs("mpi_probe: the tests are", stderr);
        for (int i = 0; i < TESTS; i++) (void)fprintf(stderr, " %s", tests[i].name);
        (void)fputs("\n", stderr);
    }
    MPI_Barrier(WORLD);
    require(false, "unknown test");
    return NULL;
}

int main(int argc, char** argv) {
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    const long samples = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    require(ranks == 2 && samples > 0, "usage: on two ranks, mpi_probe SAMPLES [TEST...]");
    peer = 1 - rank;
    allocate_buffers();
    map_lines();
    for (int i = 2; i < argc; i++) measure(test_named(argv[i]), samples);
    for (int i = 0; argc == 2 && i < TESTS; i++) measure(&tests[i], samples);
    return MPI_Finalize();
}
