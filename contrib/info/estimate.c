/* What one rank of a job takes, by the formulas in docs/scale.md. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "info.h"

#define KIB 1024.0
#define MIB (1024 * KIB)

static double number_of(const Info* info, const char* setting) {
    return strtod(setting_value(info, setting), NULL);
}

Usage estimate_usage(const Info* info, size_t ranks, bool with_long_messages) {
    const bool has_shm = count_devices(info, "shm", true) > 0;
    const double tcp_devices = (double)count_devices(info, "tcp", true);
    const double rc_ports = (double)count_devices(info, "rc", true);
    const double ud_ports = (double)count_devices(info, "ud", true);
    const double networks = rc_ports > 0 ? rc_ports : (double)count_devices(info, "tcp", false);
    const double rails =
        with_long_messages ? fmin(fmax(networks, 1), number_of(info, "WEFT_MAX_RNDV_RAILS")) : 1;
    const double local = has_shm ? fmin((double)ranks, (double)count_cores(info)) - 1 : 0;
    const double remote = (double)ranks - 1 - local;

    const bool is_large = (double)ranks > number_of(info, "WEFT_RC_MAX_PEERS");
    const bool uses_ud = ud_ports > 0 && (is_large || rc_ports == 0);
    const bool uses_rc = rc_ports > 0 && (!uses_ud || with_long_messages);
    const double ud_lanes = uses_ud ? remote : 0;
    const double rc_lanes = uses_rc ? remote * rails : 0;
    const double tcp_lanes = uses_ud || uses_rc || tcp_devices == 0 ? 0 : remote * rails;
    const double rdma_pools = (ud_lanes > 0 ? 1 : 0) + (rc_lanes > 0 ? rails : 0);
    return (Usage){.memory = 1 * MIB + (local > 0 ? 4 * MIB : 0) + 36 * MIB * rdma_pools + 24 * KIB * local +
                             2 * KIB * remote + 1 * KIB * (tcp_lanes + ud_lanes) + 64 * KIB * rc_lanes,
                   .descriptors = 16 + 4 * (tcp_devices + rc_ports + ud_ports) + 2 * local + tcp_lanes,
                   .queue_pairs = rc_ports + ud_ports + rc_lanes};
}

static json_t* as_json(Usage usage) {
    return need(json_pack("{sI sI sI}", "memory", (json_int_t)usage.memory, "descriptors",
                          (json_int_t)usage.descriptors, "queue_pairs", (json_int_t)usage.queue_pairs));
}

void show_estimate(const Info* info) {
    const size_t ranks = info->expected_endpoints;
    const Usage least = estimate_usage(info, ranks, false);
    const Usage most = estimate_usage(info, ranks, true);
    if (info->report != NULL) {
        json_put(info->report, "estimate",
                 json_pack("{sI so so}", "ranks", (json_int_t)ranks, "short", as_json(least), "long",
                           as_json(most)));
        return;
    }
    printf("each of %zu ranks, on hosts like this one with a rank on each core\n", ranks);
    printf("  %-22s  %14s  %14s\n", "if it sends all others", "short messages", "long ones too");
    printf("  %-22s  %14.0f  %14.0f\n", "memory, MiB", ceil(least.memory / MIB), ceil(most.memory / MIB));
    printf("  %-22s  %14.0f  %14.0f\n", "descriptors", least.descriptors, most.descriptors);
    printf("  %-22s  %14.0f  %14.0f\n", "queue pairs", least.queue_pairs, most.queue_pairs);
}
