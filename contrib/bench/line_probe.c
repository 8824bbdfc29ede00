/* Prints the microseconds that a bare cache line takes between two CPUs, measured as mpi_probe measures it.
 * It brackets the samples of programs that cannot do so themselves.
 *
 * usage: line_probe CPU CPU
 */
#define _GNU_SOURCE

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LINES = 64, ROUNDS = 256, BATCHES = 15 };

/* Some CPUs fetch cache lines in pairs. */
typedef struct {
    _Alignas(128) _Atomic long value;
} Line;

static void require(int holds) {
    if (holds) return;
    perror("line_probe");
    exit(1);
}

static void pin(const char* number) {
    const size_t cpu = strtoul(number, NULL, 10);
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Each side's release pairs with the other's acquire. */
static double time_batch(Line* mine, Line* theirs, int leads) {
    static long turn;
    const double start = microseconds();
    for (int i = 0; i < ROUNDS; i++) {
        const long at = ++turn % LINES;
        if (leads) atomic_store_explicit(&mine[at].value, turn, memory_order_release);
        while (atomic_load_explicit(&theirs[at].value, memory_order_acquire) != turn) continue;
        if (!leads) atomic_store_explicit(&mine[at].value, turn, memory_order_release);
    }
    return (microseconds() - start) / ROUNDS / 2;
}

static int compare(const void* left, const void* right) {
    return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

int main(int argc, char** argv) {
    if (argc != 3 || strtoul(argv[1], NULL, 10) == strtoul(argv[2], NULL, 10)) {
        (void)fputs("usage: line_probe CPU OTHER_CPU\n", stderr);
        return 2;
    }
    Line* lines =
        mmap(NULL, sizeof(Line) * 2 * LINES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(lines != MAP_FAILED);
    /* Both are tried before the fork, so that neither side is left to spin alone. */
    pin(argv[1]);
    pin(argv[2]);
    const pid_t child = fork();
    require(child >= 0);
    const int leads = child != 0;
    if (leads) pin(argv[1]);

    /* The median leaves out the start and the interruptions. */
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        times[i] = time_batch(lines + (leads ? 0 : LINES), lines + (leads ? LINES : 0), leads);
    if (!leads) return 0;
    require(waitpid(child, NULL, 0) == child);
    qsort(times, BATCHES, sizeof *times, compare);
    printf("%.4f\n", times[BATCHES / 2]);
    return 0;
}
