/* Results for people. One test has ucx_perftest's columns and units, and two more; a sweep or a batch has one
 * line for each test. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const char* time_title(const Report* report) {
    for (size_t i = 0; i < report->series->count; i++) {
        if ((find_test(report->series->entries[i].params.test).traits & WEFT_PERFTEST_PING_PONG) == 0)
            return "time per message (us)";
    }
    return "latency (us)";
}

static void name_rank(const Report* report, char* name, size_t size) {
    const double rank = entry_rank(report->series->entries);
    (void)snprintf(name, size, rank == 50 ? "median" : "p%g", rank);
    for (size_t i = 1; i < report->series->count; i++) {
        if (entry_rank(&report->series->entries[i]) != rank) (void)snprintf(name, size, "-R");
    }
}

static void print_for_one(const Report* report, const weft_perftest_result_t* result, const char* rank) {
    if (!report->has_heading) {
        printf("%-18s %32s %23s %23s %21s\n", "", time_title(report), "bandwidth (MiB/s)",
               "messages per second", "tail (us)");
        printf("%18s %10s %10s %10s %11s %11s %11s %11s %10s %10s\n", "iterations", rank, "recent", "overall",
               "recent", "overall", "recent", "overall", "p99", "p99.9");
    }
    printf("%-6s%12" PRIu64 " %10.3f %10.3f %10.3f %11.2f %11.2f %11.0f %11.0f %10.3f %10.3f\n",
           result->is_final && !report->options->only_final ? "Final:" : "", result->iterations,
           result->percentile * 1e6, result->recent.latency * 1e6, result->overall.latency * 1e6,
           result->recent.bandwidth / MEBIBYTE, result->overall.bandwidth / MEBIBYTE, result->recent.rate,
           result->overall.rate, result->p99 * 1e6, result->p99_9 * 1e6);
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

static void print_for_many(const Report* report, const weft_perftest_result_t* result, const char* rank) {
    const int width = name_width(report->series);
    if (!report->has_heading) {
        printf("%*s %21s %39s\n", width, "", "", time_title(report));
        printf("%*s %10s %10s %9s %9s %9s %9s %11s %11s  %s\n", width, "", "bytes", "iterations", rank, "p99",
               "p99.9", "mean", "MiB/s", "messages/s", "protocol");
    }
    char* name = entry_name(report->entry);
    printf("%-*s %10zu %10" PRIu64 " %9.3f %9.3f %9.3f %9.3f %11.2f %11.0f  %s on %s\n", width, name,
           entry_size(report->entry), result->iterations, result->percentile * 1e6, result->p99 * 1e6,
           result->p99_9 * 1e6, result->overall.latency * 1e6, result->overall.bandwidth / MEBIBYTE,
           result->overall.rate, result->protocol, result->lane);
    free(name);
}

void table_print(Report* report, const weft_perftest_result_t* result) {
    char rank[32];
    name_rank(report, rank, sizeof rank);
    (entry_stands_alone(report->entry) ? print_for_one : print_for_many)(report, result, rank);
}
