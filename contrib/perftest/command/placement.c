/* Binds the process to CPUs. */
#define _GNU_SOURCE

#include <err.h>
#include <errno.h>
#include <hwloc.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

typedef struct {
    unsigned cpus[CPU_SETSIZE];
    size_t count;
} CpuList;

static void read_list(char* text, CpuList* list) {
    while (text != NULL && list->count < CPU_SETSIZE)
        list->cpus[list->count++] = (unsigned)read_number("-c", strsep(&text, ","), CPU_SETSIZE - 1);
}

/* One CPU of each core that this process may use, and only then their others. Neighbours in hwloc's order
 * share most. */
static void list_cores(CpuList* list, size_t wanted) {
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0 ||
        hwloc_topology_set_flags(
            topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) != 0 ||
        hwloc_topology_load(topology) != 0)
        quit(FAILURE_STATUS, "cannot find this host's cores; name the CPUs with -c");
    const int cpus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    for (int place = 0; place < cpus; place++) {
        for (int i = 0; i < cpus && list->count < wanted && list->count < CPU_SETSIZE; i++) {
            hwloc_obj_t cpu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i);
            if ((int)cpu->sibling_rank == place) list->cpus[list->count++] = cpu->os_index;
        }
    }
    hwloc_topology_destroy(topology);
}

static void pin(const unsigned* cpus, size_t count) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (size_t i = 0; i < count; i++) CPU_SET(cpus[i], &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        quit(USAGE_STATUS, "-c names no CPU that this process may use");
}

void pin_to_list(char* text) {
    CpuList list = {.count = 0};
    read_list(text, &list);
    pin(list.cpus, list.count);
}

pid_t fork_pinned(char* text, uint64_t threads) {
    CpuList list = {.count = 0};
    if (text != NULL) {
        read_list(text, &list);
    } else {
        list_cores(&list, 2 * threads);
    }
    const size_t half = list.count / 2;
    if (list.cpus[0] == list.cpus[half])
        warnx("both sides share CPU %u, so the figures are those of the scheduler", list.cpus[0]);
    /* The child inherits its half, so that a wrong list stops the one process. */
    pin(list.cpus + half, list.count - half);
    pin(list.cpus, half > 0 ? half : 1);
    const pid_t child = fork();
    if (child < 0) quit(FAILURE_STATUS, "cannot start the server: %s", strerror(errno));
    if (child > 0) pin(list.cpus + half, list.count - half);
    return child;
}
