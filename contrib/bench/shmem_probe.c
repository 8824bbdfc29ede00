/* Short OpenSHMEM measurements between two PEs on one host, on the heap and on static data. Each is bracketed
 * by a bare cache-line ping-pong, as in mpi_probe. PE 0 acts; except in the ping-pong, PE 1 waits in a
 * barrier.
 *
 *     oshcc -O2 shmem_probe.c -o shmem_probe
 *
 * usage: shmem_probe SAMPLES [TEST...]      prints: test,unit,floor_before_us,floor_after_us,value
 */
#include <fcntl.h>
#include <shmem.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, LINES = 64 };

/* Some CPUs fetch cache lines in pairs. */
typedef struct {
    _Alignas(128) _Atomic long value;
} Line;

typedef struct {
    _Alignas(4096) char data[MIB];
    _Alignas(128) long counter;
    _Alignas(128) long flag;
} Memory;

static int me;
static Line* lines; /* LINES that PE 0 writes, then as many of PE 1 */
static _Alignas(4096) char local[MIB];

static void require(bool holds, const char* complaint) {
    if (holds) return;
    (void)fprintf(stderr, "shmem_probe: %s\n", complaint);
    shmem_global_exit(1);
    abort();
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void put_and_quiet(Memory* memory, size_t size, int count) {
    for (int i = 0; i < count; i++) {
        shmem_putmem(memory->data, local, size, 1);
        shmem_quiet();
    }
}

/* Each leg counts as an operation. */
static void ping_pong(Memory* memory, size_t size, int count) {
    static long turn;
    (void)size;
    for (int i = 0; i < count; i += 2) {
        turn++;
        if (me == 0) shmem_long_p(&memory->flag, turn, 1);
        shmem_long_wait_until(&memory->flag, SHMEM_CMP_EQ, turn);
        if (me == 1) shmem_long_p(&memory->flag, turn, 0);
    }
}

static void get(Memory* memory, size_t size, int count) {
    for (int i = 0; i < count; i++) shmem_getmem(local, memory->data, size, 1);
}

static void fetch_add(Memory* memory, size_t size, int count) {
    (void)size;
    for (int i = 0; i < count; i++) shmem_long_atomic_fetch_add(&memory->counter, 1, 1);
}

static void compare_swap(Memory* memory, size_t size, int count) {
    (void)size;
    long value = shmem_long_atomic_fetch(&memory->counter, 1);
    for (int i = 1; i < count; i++, value++)
        require(shmem_long_atomic_compare_swap(&memory->counter, value, value + 1, 1) == value,
                "a swap failed");
}

static void stream(Memory* memory, size_t size, int count) {
    enum { WINDOW = 512 };
    for (int i = 0; i < count; i++) {
        const size_t at = i % WINDOW * size % MIB;
        shmem_putmem(memory->data + at, local + at, size, 1);
        if (i % WINDOW == WINDOW - 1) shmem_quiet();
    }
    shmem_quiet();
}

typedef struct {
    const char* name;
    const char* unit;
    void (*run)(Memory* memory, size_t size, int count);
    size_t size;
    int count;
} Test;

static const Test tests[] = {
    {"put_8", "us", put_and_quiet, 8, 1000}, {"put_4k", "us", put_and_quiet, 4 * KIB, 500},
    {"ping_8", "us", ping_pong, 8, 1000},    {"get_8", "us", get, 8, 1000},
    {"get_4k", "us", get, 4 * KIB, 500},     {"fadd", "us", fetch_add, 8, 1000},
    {"cswap", "us", compare_swap, 8, 1000},  {"rate_8", "Mmsg/s", stream, 8, 2048},
    {"bw_1m", "GB/s", stream, MIB, 16},
};

enum { TESTS = sizeof tests / sizeof *tests };

/* Not through shmem_ptr, which some transports lack. */
static void map_lines(void) {
    static int owner;
    const size_t size = sizeof(Line) * 2 * LINES;
    char name[64];
    owner = getpid();
    shmem_barrier_all();
    (void)snprintf(name, sizeof name, "/shmem_probe.%d", shmem_int_g(&owner, 0));
    const int file = shm_open(name, O_CREAT | O_RDWR, 0600);
    require(file >= 0 && ftruncate(file, (off_t)size) == 0, "cannot make a file in /dev/shm");
    lines = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(lines != MAP_FAILED, "cannot map a file of /dev/shm");
    close(file);
    shmem_barrier_all();
    if (me == 0) shm_unlink(name);
}

/* Each PE's release pairs with the other's acquire. The first pass over the lines only warms them. */
static double floor_us(void) {
    enum { ROUNDS = 1024 };
    static long turn;
    Line* mine = lines + (me == 0 ? 0 : LINES);
    Line* theirs = lines + (me == 0 ? LINES : 0);
    shmem_barrier_all();
    double start = 0;
    for (int i = -LINES; i < ROUNDS; i++) {
        if (i == 0) start = now();
        const long at = ++turn % LINES;
        if (me == 0) atomic_store_explicit(&mine[at].value, turn, memory_order_release);
        while (atomic_load_explicit(&theirs[at].value, memory_order_acquire) != turn) continue;
        if (me == 1) atomic_store_explicit(&mine[at].value, turn, memory_order_release);
    }
    return (now() - start) / ROUNDS / 2 * 1e6;
}

static double sample(const Test* test, Memory* memory) {
    shmem_barrier_all();
    const double start = now();
    if (me == 0 || test->run == ping_pong) test->run(memory, test->size, test->count);
    const double seconds = (now() - start) / test->count;
    shmem_barrier_all();
    if (strcmp(test->unit, "GB/s") == 0) return (double)test->size / seconds / 1e9;
    return strcmp(test->unit, "us") == 0 ? seconds * 1e6 : 1e-6 / seconds;
}

static void measure(const Test* test, Memory* memory, const char* kind, long samples) {
    sample(test, memory);
    for (long i = 0; i < samples; i++) {
        const double before = floor_us();
        const double value = sample(test, memory);
        const double after = floor_us();
        if (me == 0) printf("%s/%s,%s,%.4f,%.4f,%.5g\n", test->name, kind, test->unit, before, after, value);
    }
    (void)fflush(stdout);
}

static const Test* test_named(const char* name) {
    for (int i = 0; i < TESTS; i++) {
        if (strcmp(tests[i].name, name) == 0) return &tests[i];
    }
    if (me == 0) {
        (void)fputs("shmem_probe: the tests are", stderr);
        for (int i = 0; i < TESTS; i++) (void)fprintf(stderr, " %s", tests[i].name);
        (void)fputs("\n", stderr);
    }
    shmem_barrier_all();
    require(false, "unknown test");
    return NULL;
}

int main(int argc, char** argv) {
    static Memory static_memory;
    shmem_init();
    me = shmem_my_pe();
    const long samples = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    require(shmem_n_pes() == 2 && samples > 0, "usage: on two PEs, shmem_probe SAMPLES [TEST...]");
    Memory* heap_memory = shmem_align(_Alignof(Memory), sizeof(Memory));
    require(heap_memory != NULL, "the symmetric heap is too small");
    memset(heap_memory, 0, sizeof(Memory));
    memset(&static_memory, 0, sizeof(Memory));
    memset(local, 1, sizeof local);
    map_lines();
    const int count = argc == 2 ? TESTS : argc - 2;
    for (int i = 0; i < 2 * count; i++) {
        const Test* test = argc == 2 ? &tests[i % count] : test_named(argv[2 + i % count]);
        measure(test, i < count ? heap_memory : &static_memory, i < count ? "heap" : "static", samples);
    }
    shmem_finalize();
    return 0;
}
