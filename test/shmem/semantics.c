/* Checks the rules of OpenSHMEM 1.4, on the heap and on static data. A job runs a whole group of cases, since
 * its start takes longer than they do.
 *
 * usage: shmem_semantics GROUP [CASE]
 */
#include <stdio.h>

#include "support.h"

typedef struct {
    const char* name;
    const Case* cases;
    int thread_level;
} Group;

static const Group groups[] = {
    {"transfers", transfer_cases, SHMEM_THREAD_SINGLE},     {"atomics", atomic_cases, SHMEM_THREAD_SINGLE},
    {"ordering", ordering_cases, SHMEM_THREAD_SINGLE},      {"memory", memory_cases, SHMEM_THREAD_SINGLE},
    {"collectives", collective_cases, SHMEM_THREAD_SINGLE}, {"threads", thread_cases, SHMEM_THREAD_MULTIPLE},
};

static void run_group(const Group* group, const char* only) {
    int provided = -1;
    shmem_init_thread(group->thread_level, &provided);
    take_places();
    REQUIRE_EQUAL(provided, group->thread_level);
    int count = 0;
    for (const Case* next = group->cases; next->name != NULL; next++) {
        if (only != NULL && strcmp(only, next->name) != 0) continue;
        run_case(next);
        count++;
        if (me == 0) printf("passed %s\n", next->name);
        (void)fflush(stdout);
    }
    REQUIRE(count > 0);
    shmem_finalize();
    if (me == 0) printf("%s ok pes=%d\n", group->name, pes);
}

int main(int argc, char** argv) {
    for (int i = 0; argc > 1 && i < LENGTH(groups); i++) {
        if (strcmp(groups[i].name, argv[1]) != 0) continue;
        run_group(&groups[i], argv[2]);
        return 0;
    }
    (void)fputs("usage: shmem_semantics GROUP [CASE]; the groups are", stderr);
    for (int i = 0; i < LENGTH(groups); i++) (void)fprintf(stderr, " %s", groups[i].name);
    (void)fputs("\n", stderr);
    return 2;
}
