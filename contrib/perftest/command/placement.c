/* Binds the process to CPUs. */
#define _GNU_SOURCE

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

/* One CPU of each of the first cores that this process may use. Neighbours in hwloc's order share most. */
static void list_cores(CpuList* list, size_t wanted) {
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0 ||
        hwloc_topology_set_flags(
            topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) != 0 ||
        hwloc_topology_load(topology) != 0)
        quit(FAILURE_STATUS, "cannot find this host's cores; name the CPUs with -c");
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; list->count < wanted && list->count < CPU_SETSIZE &&
                                  (core = hwloc_get_next_obj_by_depth(topology, depth, core)) != NULL;)
        list->cpus[list->count++] = (unsigned)hwloc_bitmap_first(core->cpuset);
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
    /* The child inherits its half, so that a wrong list stops the one process. */
    pin(list.cpus + half, list.count - half);
    pin(list.cpus, half > 0 ? half : 1);
    const pid_t child = fork();
    if (child < 0) quit(FAILURE_STATUS, "cannot start the server: %s", strerror(errno));
    if (child > 0) pin(list.cpus + half, list.count - half);
    return child;
}
