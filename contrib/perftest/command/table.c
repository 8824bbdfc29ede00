/* Results for people. One test has ucx_perftest's columns and units; a sweep or a batch has one line for each
 * test. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const char* time_title(const Report* report) {
    for (size_t i = 0; i < report->series->count; i++) {
        if ((find_test(report->series->entries[i].params.test).traits & WEFT_PERFTEST_PING_PONG) == 0)
            return "time per send (us)";
    }
    return "latency (us)";
}

/* Scripts read the columns, so the rest goes to standard error. */
static void print_for_one(const Report* report, const weft_perftest_result_t* result) {
    if (!report->has_heading) {
        char rank[32];
        (void)snprintf(rank, sizeof rank, entry_rank(report->entry) == 50 ? "median" : "p%g",
                       entry_rank(report->entry));
        printf("%-18s %32s %23s %23s\n", "", time_title(report), "bandwidth (MiB/s)", "messages per second");
        printf("%18s %10s %10s %10s %11s %11s %11s %11s\n", "iterations", rank, "recent", "overall", "recent",
               "overall", "recent", "overall");
    }
    printf("%-6s%12" PRIu64 " %10.3f %10.3f %10.3f %11.2f %11.2f %11.0f %11.0f\n",
           result->is_final && !report->options->only_final ? "Final:" : "", result->iterations,
           result->percentile * 1e6, result->recent_latency * 1e6, result->latency * 1e6,
           result->recent_bandwidth / MEBIBYTE, result->bandwidth / MEBIBYTE, result->recent_rate,
           result->rate);
    if (!result->is_final) return;
    (void)fflush(stdout);
    (void)fprintf(stderr, "Of all iterations: p50 %.3f, p99 %.3f, p99.9 %.3f us; %s on %s\n",
                  result->p50 * 1e6, result->p99 * 1e6, result->p99_9 * 1e6, result->protocol, result->lane);
}

static bool has_other_rank(const Series* series) {
    for (size_t i = 0; i < series->count; i++) {
        if (entry_rank(&series->entries[i]) != 50) return true;
    }
    return false;
}

static int name_width(const Series* series) {
    size_t width = 0;
    for (size_t i = 0; i < series->count; i++) {
        char* name = entry_name(&series->entries[i]);
        if (strlen(name) > width) width = strlen(name);
        free(name);
    }
    return (int)width;
}

static void print_for_many(const Report* report, const weft_perftest_result_t* result) {
    const int width = name_width(report->series);
    const bool shows_rank = has_other_rank(report->series);
    if (!report->has_heading) {
        printf("%*s %21s %39s\n", width, "", "", time_title(report));
        printf("%*s %10s %10s %s%9s %9s %9s %9s %11s %11s  %s\n", width, "", "bytes", "iterations",
               shows_rank ? "       -R " : "", "p50", "p99", "p99.9", "mean", "MiB/s", "messages/s",
               "protocol");
    }
    char* name = entry_name(report->entry);
    printf("%-*s %10zu %10" PRIu64, width, name, entry_size(report->entry), result->iterations);
    if (shows_rank) printf(" %9.3f", result->percentile * 1e6);
    printf(" %9.3f %9.3f %9.3f %9.3f %11.2f %11.0f  %s on %s\n", result->p50 * 1e6, result->p99 * 1e6,
           result->p99_9 * 1e6, result->latency * 1e6, result->bandwidth / MEBIBYTE, result->rate,
           result->protocol, result->lane);
    free(name);
}

void table_print(Report* report, const weft_perftest_result_t* result) {
    (entry_stands_alone(report->entry) ? print_for_one : print_for_many)(report, result);
}
