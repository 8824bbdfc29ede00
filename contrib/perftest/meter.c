/* The statistics, with ucx_perftest's definitions. Averages come from the system's clock, and only the median
 * from the cycle counter. */
#define _POSIX_C_SOURCE 200809L

#include "meter.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static Mark mark_now(const Meter* meter) {
    const double seconds = clock_seconds();
    return (Mark){.iterations = meter->iterations, .ticks = clock_ticks(), .seconds = seconds};
}

static double ticks_per_second(const Meter* meter, Mark now) {
    return (double)(now.ticks - meter->origin.ticks) / (now.seconds - meter->origin.seconds);
}

static void schedule_report(Meter* meter) {
    const Mark now = mark_now(meter);
    meter->latest = now.ticks;
    meter->next_report = meter->reader ? now.ticks + (uint64_t)ticks_per_second(meter, now) : UINT64_MAX;
}

void meter_create(Meter* meter, Pattern pattern) {
    *meter = (Meter){.messages_per_iteration = pattern == PING_PONG ? 2 : 1};
    meter->origin = mark_now(meter);
}

void meter_start(Meter* meter, uint64_t iterations, const Job* reader) {
    meter->iterations = 0;
    meter->planned = iterations;
    meter->reader = reader;
    meter->start = meter->reported = mark_now(meter);
    schedule_report(meter);
}

static int compare_times(const void* left, const void* right) {
    const uint64_t a = *(const uint64_t*)left;
    const uint64_t b = *(const uint64_t*)right;
    return (a > b) - (a < b);
}

static double median_ticks(const Meter* meter) {
    uint64_t sorted[KEPT_TIMES];
    const size_t count = meter->iterations < KEPT_TIMES ? meter->iterations : KEPT_TIMES;
    memcpy(sorted, meter->times, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_times);
    const uint64_t middle = sorted[count / 2];
    return (double)middle;
}

static Averages averages(const Meter* meter, Mark from, Mark to, uint64_t size) {
    const double messages = (double)(to.iterations - from.iterations) * meter->messages_per_iteration;
    const double rate = messages / (to.seconds - from.seconds);
    return (Averages){.latency = 1 / rate, .bandwidth = rate * (double)size, .rate = rate};
}

Result meter_result(Meter* meter, uint64_t size) {
    const Mark now = mark_now(meter);
    const Result result = {
        .iterations = meter->iterations,
        .median = median_ticks(meter) / ticks_per_second(meter, now) / meter->messages_per_iteration,
        .recent = averages(meter, meter->reported, now, size),
        .overall = averages(meter, meter->start, now, size),
        .final = meter->iterations == meter->planned,
    };
    meter->reported = now;
    return result;
}

void meter_report(Meter* meter) {
    /* The final report needs an iteration of its own. */
    if (meter->iterations == meter->planned) return;
    const Result result = meter_result(meter, meter->reader->parameters.size);
    meter->reader->report(meter->reader->user_data, &result);
    schedule_report(meter);
}
