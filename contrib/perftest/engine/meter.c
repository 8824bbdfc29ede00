/* Results, with ucx_perftest's definitions. Averages come from the system's clock, and only the percentiles
 * from the cycle counter. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <string.h>
#include <time.h>

#include "waiting.h"

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double ticks_per_second(const Schedule* schedule) {
    return (double)(clock_ticks() - schedule->origin_ticks) / (clock_seconds() - schedule->origin);
}

static unsigned messages_per_iteration(const Run* run) {
    return run->is_ping_pong && !run_is_alone(run) ? 2 : 1;
}

void meter_start(Side* side) {
    const Run* run = side->run;
    const double ticks = ticks_per_second(&run->schedule) * fmin(run->params.interval, NAP_SECONDS) / 4;
    side->meter.latest = clock_ticks();
    side->meter.next_pause = side->meter.latest + (uint64_t)ticks;
}

Totals meter_totals(const Run* run) {
    const Schedule* schedule = &run->schedule;
    const double now = clock_seconds();
    Totals totals = {.busy_seconds = schedule->finished.busy_seconds};
    for (unsigned i = 0; i < run->plan.threads; i++) {
        const Meter* meter = &run->sides[i].meter;
        const double end = meter->end;
        const double seconds = (end != 0 ? end : now) - schedule->round_start;
        totals.messages +=
            __atomic_load_n(&meter->iterations, __ATOMIC_RELAXED) * messages_per_iteration(run);
        totals.busy_seconds += seconds;
        totals.seconds = fmax(totals.seconds, seconds);
    }
    totals.seconds += schedule->finished.seconds;
    return totals;
}

static double share_done(const Run* run, const weft_perftest_result_t* result) {
    const double planned = (double)run->params.iterations * (double)run->plan.threads;
    const double by_count = planned == 0 ? 0 : (double)result->iterations / planned;
    const double by_time = run->params.seconds == 0 ? 0 : result->seconds / run->params.seconds;
    return result->is_final ? 1 : fmin(fmax(by_count, by_time), 1);
}

static void add_recent_ticks(Histogram* sum, const Meter* meter) {
    const uint64_t iterations = __atomic_load_n(&meter->iterations, __ATOMIC_RELAXED);
    for (uint64_t i = 0; i < iterations && i < RECENT_ITERATIONS; i++)
        histogram_add(sum, __atomic_load_n(&meter->recent_ticks[i], __ATOMIC_RELAXED));
}

static void find_percentiles(const Run* run, weft_perftest_result_t* result) {
    const double unit = 1 / ticks_per_second(&run->schedule) / messages_per_iteration(run);
    Histogram sum = {{0}};
    for (unsigned i = 0; i < run->plan.threads; i++) add_recent_ticks(&sum, &run->sides[i].meter);
    result->percentile = histogram_percentile(&sum, run->params.percentile) * unit;
    memset(&sum, 0, sizeof sum);
    for (unsigned i = 0; i < run->plan.threads; i++) histogram_merge(&sum, &run->sides[i].meter.ticks);
    result->p50 = histogram_percentile(&sum, 50) * unit;
    result->p99 = histogram_percentile(&sum, 99) * unit;
    result->p99_9 = histogram_percentile(&sum, 99.9) * unit;
}

void meter_report(Run* run, bool is_final) {
    if (run->job.report == NULL) return;
    Schedule* schedule = &run->schedule;
    const Totals totals = is_final ? schedule->finished : meter_totals(run);
    /* An interim report may have come right after the last iteration. */
    const Totals since = totals.messages > schedule->reported.messages ? schedule->reported : (Totals){0};
    const Averages overall = averages_between((Totals){0}, totals, run->size);
    const Averages recent = averages_between(since, totals, run->size);
    char lane[2 * NAME_SIZE] = "";
    const char* protocol = run->level->describe(run->sides, lane, sizeof lane);
    if (run->test->operation >= PUT) protocol = run->sides->is_mapped ? "mapped" : "emulated";
    weft_perftest_result_t result = {.size = sizeof result,
                                     .is_final = is_final,
                                     .iterations = totals.messages / messages_per_iteration(run),
                                     .seconds = totals.seconds,
                                     .latency = overall.latency,
                                     .bandwidth = overall.bandwidth,
                                     .rate = overall.rate,
                                     .recent_latency = recent.latency,
                                     .recent_bandwidth = recent.bandwidth,
                                     .recent_rate = recent.rate,
                                     .lane = run->sides->is_mapped ? "memory" : lane,
                                     .protocol = protocol};
    result.done = share_done(run, &result);
    find_percentiles(run, &result);
    schedule->reported = totals;
    if (run->job.report(run->job.user_data, &result) < 0)
        run_fail(run, WEFT_ERR_CANCELED, "the test was canceled");
}

void meter_pause(Side* side) {
    Run* run = side->run;
    /* Accesses to mapped memory need no progress, and would go on after the peer's death. */
    side_poll(side);
    if (side->index == 0 && run->schedule.is_measuring && run_is_sound(run)) {
        const double seconds = meter_totals(run).seconds;
        if (seconds >= run->schedule.next_report) {
            meter_report(run, false);
            run->schedule.next_report = seconds + run->params.interval;
        }
    }
    meter_start(side);
}
