/* Cases about memory: how much the library takes, and buffers that are huge or change under it. */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>

#include "cases.h"

/* The number after a label in a file of /proc; memory is in KiB there. */
static double proc_value(const char* path, const char* label) {
    char line[256];
    double value = -1;
    FILE* file = fopen(path, "r");
    REQUIRE(file != NULL);
    while (value < 0 && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0) value = strtod(line + strlen(label), NULL);
    }
    (void)fclose(file);
    REQUIRE(value >= 0);
    return value;
}

static double resident_mib(void) { return proc_value("/proc/self/status", "VmRSS:") / KIB; }

static double peak_mib(void) { return proc_value("/proc/self/status", "VmHWM:") / KIB; }

static double from_rank(int owner, double value) { return over_ranks(MPI_SUM, rank == owner ? value : 0); }

enum { FLOOD_WINDOW = 64, FLOOD_DATA = 1, FLOOD_DRAIN };

/* A window that is only slow makes the flood end early, but cannot make it fail. */
static bool stalls(MPI_Request* window) {
    int done = 0;
    const double end = now() + 1;
    while (!done && now() < end) MPI_Testall(FLOOD_WINDOW, window, &done, MPI_STATUSES_IGNORE);
    return !done;
}

/* Returns how many messages left before the receiver asked for any. */
static int send_flood(int messages) {
    static char data[FLOOD_WINDOW][KIB];
    MPI_Request window[FLOOD_WINDOW];
    int accepted = -1;
    for (int sent = 0; sent < messages; sent += FLOOD_WINDOW) {
        for (int k = 0; k < FLOOD_WINDOW; k++) {
            fill(data[k], KIB, key_of(0, sent + k));
            MPI_Isend(data[k], KIB, MPI_BYTE, 1, FLOOD_DATA, WORLD, &window[k]);
        }
        if (accepted < 0 && (stalls(window) || sent + FLOOD_WINDOW == messages)) {
            accepted = sent;
            MPI_Send(NULL, 0, MPI_BYTE, 1, FLOOD_DRAIN, WORLD);
        }
        MPI_Waitall(FLOOD_WINDOW, window, MPI_STATUSES_IGNORE);
    }
    return accepted;
}

static void receive_flood(int messages) {
    char data[KIB];
    MPI_Recv(NULL, 0, MPI_BYTE, 0, FLOOD_DRAIN, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < messages; i++) {
        MPI_Recv(data, KIB, MPI_BYTE, 0, FLOOD_DATA, WORLD, MPI_STATUS_IGNORE);
        VERIFY(data, KIB, key_of(0, i));
    }
}

/* Rank 0 sends eight times the budget. Rank 1 makes progress but receives none of it until the sender has
 * stalled or finished, which it hears from a message that has to pass all the others. */
void flood(void) {
    /* The receiver also touches the sender's shared memory, and the code of paths that had not run yet. */
    enum { SLACK_MIB = 6 };
    const double budget_mib = (double)parameter;
    const int messages = (int)parameter * 8 * (MIB / KIB);
    int accepted = 0;
    MPI_Barrier(WORLD);
    const double before = resident_mib();
    if (rank == 0) {
        accepted = send_flood(messages);
    } else {
        receive_flood(messages);
    }
    const double growth = peak_mib() - before;
    if (rank == 1 && growth > 1.1 * budget_mib + SLACK_MIB) {
        fail_at(__FILE__, __LINE__, "grew by %.1f MiB on a budget of %.0f", growth, budget_mib);
    }
    const double kept = from_rank(1, resident_mib() - before);
    const double receiver_growth = from_rank(1, growth);
    report("sent_unreceived=%d receiver_growth_mib=%.0f receiver_kept_mib=%.0f sender_growth_mib=%.0f",
           accepted, receiver_growth, kept, growth);
}

static void pass_on(char* data, size_t size, int count, MPI_Datatype type, uint64_t key) {
    if (rank == 0) {
        MPI_Send(fill(data, size, key), count, type, 1, 0, WORLD);
    } else {
        MPI_Recv(data, count, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    VERIFY(data, size, key);
}

/* One message whose length does not fit 32 bits. Needs 8.2 GiB of memory. */
void huge(void) {
    enum { MIBS = 4199 };
    const size_t size = (size_t)MIBS * MIB;
    MPI_Datatype mebibyte;
    MPI_Type_contiguous(MIB, MPI_BYTE, &mebibyte);
    MPI_Type_commit(&mebibyte);
    char* data = allocate(size);
    pass_on(data, size, MIBS, mebibyte, key_of(0, 0));
    report("bytes=%zu peak_beyond_buffer_mib=%.0f", size, over_ranks(MPI_MAX, peak_mib() - MIBS));
    MPI_Type_free(&mebibyte);
    free(data);
}

/* Both sides put new pages at the same address each round, which a registration cache must notice. */
void remap(void) {
    enum { ROUNDS = 1000 };
    char* data = NULL;
    for (int i = 0; i < ROUNDS; i++) {
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (data != NULL ? MAP_FIXED_NOREPLACE : 0);
        data = mmap(data, MIB, PROT_READ | PROT_WRITE, flags, -1, 0);
        REQUIRE(data != MAP_FAILED);
        pass_on(data, MIB, MIB, MPI_BYTE, key_of(0, i));
        munmap(data, MIB);
    }
    report("rounds=%d", ROUNDS);
}

/* mixed, with one seed after another for so many seconds. Memory must stay flat after the first quarter. */
void soak(void) {
    enum { SLACK_MIB = 16 };
    const double seconds = (double)parameter;
    const double start = now();
    double settled = 0;
    double latest = 0;
    parameter = 0;
    do {
        parameter++;
        mixed();
        malloc_trim(0);
        latest = resident_mib();
        if (settled == 0 || now() < start + seconds / 4) settled = latest > settled ? latest : settled;
        if (latest > settled + SLACK_MIB) {
            fail_at(__FILE__, __LINE__, "grew from %.1f to %.1f MiB by seed %llu", settled, latest,
                    (unsigned long long)parameter);
        }
    } while (over_ranks(MPI_MIN, now() < start + seconds) != 0 || parameter < 2);
    const double before = over_ranks(MPI_MAX, settled);
    const double after = over_ranks(MPI_MAX, latest);
    report("seeds=%llu first_quarter_mib=%.1f last_mib=%.1f", (unsigned long long)parameter, before, after);
}

static int open_descriptors(void) {
    int count = -3; /* ".", ".." and the listing itself */
    DIR* listing = opendir("/proc/self/fd");
    REQUIRE(listing != NULL);
    while (readdir(listing) != NULL) count++;
    closedir(listing);
    return count;
}

/* What a fully connected rank costs: the mean PSS and the largest of the other figures. */
void footprint(void) {
    all_pairs(KIB);
    MPI_Barrier(WORLD);
    const double descriptors = over_ranks(MPI_MAX, open_descriptors());
    const double pss = over_ranks(MPI_SUM, proc_value("/proc/self/smaps_rollup", "Pss:")) / ranks / KIB;
    const double thread_count = over_ranks(MPI_MAX, proc_value("/proc/self/status", "Threads:"));
    const double slowest = over_ranks(MPI_MAX, init_seconds);
    report("pss_mib=%.1f fds=%.0f threads=%.0f init_s=%.2f", pss, descriptors, thread_count, slowest);
}
