/* --check: what on this host limits weft, and what to change. This file has the limits and the devices. */
#define _GNU_SOURCE

#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <weft/transport.h>

#include "info.h"

/* A job of this many ranks is common, and already too large for the usual limit of descriptors. */
enum { DEFAULT_PEERS = 1024 };

/* For the launcher's and the program's. */
enum { SPARE_DESCRIPTORS = 48 };

static void print_finding(const char* name, const char* verdict, const char* finding, const char* remedy) {
    printf("%-8s %-21s %s\n", verdict, name, finding);
    if (remedy != NULL) printf("%-8s %-21s To do: %s\n", "", "", remedy);
    (void)fflush(stdout);
}

void conclude(Checks* checks, Verdict verdict, const char* remedy, const char* format, ...) {
    static const char* const verdicts[] = {"ok", "limited", "failed"};
    char finding[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(finding, sizeof finding, format, arguments);
    va_end(arguments);
    if (verdict > checks->worst) checks->worst = verdict;
    if (checks->findings == NULL) {
        print_finding(checks->name, verdicts[verdict], finding, remedy);
    } else {
        json_add(checks->findings, json_pack("{ss ss ss ss?}", "check", checks->name, "verdict",
                                             verdicts[verdict], "finding", finding, "remedy", remedy));
    }
}

static rlim_t limit_of(int resource) {
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* Only memory that an RDMA device has registered is locked. */
static void check_locked_memory(Checks* checks) {
    const rlim_t limit = limit_of(RLIMIT_MEMLOCK);
    glob_t found;
    const bool has_rdma = glob("/sys/class/infiniband/*", 0, NULL, &found) == 0;
    globfree(&found);
    checks->name = "locked memory";
    if (limit == RLIM_INFINITY) {
        conclude(checks, FINE, NULL, "unlimited");
    } else if (!has_rdma) {
        conclude(checks, FINE, NULL, "%ju KiB, which matters only to RDMA, and this host has no such device",
                 (uintmax_t)limit / 1024);
    } else {
        conclude(
            checks, LIMITED,
            "set ulimit -l unlimited: memlock in limits.conf, or LimitMEMLOCK in the batch system's unit",
            "%ju KiB is all that the RDMA devices can register", (uintmax_t)limit / 1024);
    }
}

static void check_descriptors(Checks* checks) {
    const size_t peers =
        checks->info->expected_endpoints != 0 ? checks->info->expected_endpoints : DEFAULT_PEERS;
    const double wanted = SPARE_DESCRIPTORS + estimate_usage(checks->info, peers, true).descriptors;
    const rlim_t limit = limit_of(RLIMIT_NOFILE);
    char remedy[128];
    (void)snprintf(remedy, sizeof remedy, "set ulimit -n %.0f or more, or give the size of your jobs with -n",
                   wanted);
    const bool is_enough = (double)limit >= wanted;
    checks->name = "descriptors";
    conclude(checks, is_enough ? FINE : LIMITED, is_enough ? NULL : remedy, "%ju are %s for %zu peers",
             (uintmax_t)limit, is_enough ? "enough" : "too few", peers);
}

/* Returns how many interfaces the device lets this process open at once. Each rank has descriptors of its
 * own, so to run out of those proves nothing. */
static size_t count_interfaces(const Checks* checks, size_t device, size_t wanted) {
    weft_interface_t* interface = NULL;
    if (wanted == 0) return 0;
    if (weft_interface_open(checks->info->context, device, NULL, &interface) != WEFT_OK)
        return strstr(weft_last_error(), "ulimit -n") != NULL ? wanted : 0;
    const size_t others = count_interfaces(checks, device, wanted - 1);
    weft_interface_close(interface);
    return 1 + others;
}

/* A job has a worker on each core, and each of them listens on each network device. */
static void check_ports(Checks* checks) {
    const Info only = {.context = checks->info->context, .transport = "tcp"};
    const size_t cores = count_cores(checks->info);
    const char* range = setting_value(checks->info, "WEFT_TCP_PORT_RANGE");
    weft_device_info_t device;
    bool is_fine = true;
    checks->name = "ports";
    for (size_t i = 0; next_device(&only, &i, &device); i++) {
        const size_t count = count_interfaces(checks, i, cores);
        if (count == cores) continue;
        is_fine = false;
        conclude(checks, LIMITED, weft_last_error(),
                 "%zu of %zu workers, one for each core, can listen on %s", count, cores, device.name);
    }
    if (count_devices(checks->info, "tcp", true) == 0) {
        conclude(checks, FINE, NULL, "none is needed without TCP");
    } else if (is_fine) {
        conclude(checks, FINE, NULL,
                 "a worker on each of the %zu cores can listen, with WEFT_TCP_PORT_RANGE=%s", cores, range);
    }
}

static void check_devices(Checks* checks) {
    const size_t all = count_devices(checks->info, NULL, false);
    const size_t shared = count_devices(checks->info, "shm", false);
    const size_t networks = all - shared - count_devices(checks->info, "self", false);
    checks->name = "devices";
    if (shared == 0)
        conclude(checks, LIMITED, "allow shm in WEFT_TLS", "the ranks of this host cannot use shared memory");
    if (networks == 0) {
        conclude(checks, LIMITED,
                 "bring a network device up, with an address, and allow it in WEFT_TLS and WEFT_NET_DEVICES",
                 "no device reaches another host");
    }
    if (shared > 0 && networks > 0)
        conclude(checks, FINE, NULL, "shared memory, and %zu for other hosts", networks);
}

Verdict check_host(const Info* info) {
    Checks checks = {.info = info, .findings = info->report != NULL ? need(json_array()) : NULL};
    check_cross_memory_attach(&checks);
    check_locked_memory(&checks);
    check_descriptors(&checks);
    check_ports(&checks);
    check_devices(&checks);
    check_transfers(&checks);
    if (info->report != NULL) json_put(info->report, "checks", checks.findings);
    return checks.worst;
}
