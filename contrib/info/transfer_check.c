/* Sends verified data from this process to itself through each device, with the engine of weft_perftest. */
#include <stdio.h>

#include <weft/perftest.h>

#include "info.h"

/* A short, a buffered and a rendezvous message, and accesses to memory that only its owner has mapped. */
static const struct {
    const char* test;
    size_t length;
    uint64_t iterations;
} transfers[] = {{"tag_bw", 8, 1000},       {"tag_bw", 5000, 200},  {"tag_bw", 4 << 20, 2},
                 {"ucp_put_bw", 70000, 10}, {"ucp_get", 70000, 10}, {"ucp_fadd", 8, 100}};

static void check_device(Checks* checks, const weft_device_info_t* device) {
    char transport[128];
    char network[128];
    char reason[1024];
    (void)snprintf(transport, sizeof transport, "WEFT_TLS=%s", device->transport);
    (void)snprintf(network, sizeof network, "WEFT_NET_DEVICES=%s", device->name);
    /* The context of weft_info itself has given the warnings. */
    const char* const settings[] = {transport, network, "WEFT_LOG_LEVEL=error", NULL};
    const weft_perftest_job_t job = {.size = sizeof job, .role = WEFT_PERFTEST_ALONE};
    size_t bytes = 0;
    for (size_t i = 0; i < sizeof transfers / sizeof *transfers; i++) {
        const weft_perftest_params_t params = {.size = sizeof params,
                                               .test = transfers[i].test,
                                               .flags = WEFT_PERFTEST_VERIFY,
                                               .lengths = &transfers[i].length,
                                               .entries = 1,
                                               .iterations = transfers[i].iterations,
                                               .outstanding = 2,
                                               .receive_memory = WEFT_PERFTEST_PRIVATE,
                                               .settings = settings};
        if (weft_perftest_run(&job, &params, reason, sizeof reason) != WEFT_OK) {
            conclude(checks, FAILED,
                     "remove the cause, or leave the device out with WEFT_TLS or WEFT_NET_DEVICES",
                     "%s with %zu bytes: %s", params.test, transfers[i].length, reason);
            return;
        }
        bytes += transfers[i].length * transfers[i].iterations;
    }
    conclude(checks, FINE, NULL, "%zu bytes of messages, puts, gets and atomics arrived intact", bytes);
}

void check_transfers(Checks* checks) {
    weft_device_info_t device;
    char name[128];
    for (size_t i = 0; next_device(checks->info, &i, &device); i++) {
        (void)snprintf(name, sizeof name, "%s/%s", device.transport, device.name);
        checks->name = name;
        check_device(checks, &device);
    }
    checks->name = NULL;
}
