/* Cuts the warm-up and the measurement into rounds. Both sides know a round's length before it starts, so the
 * timed loops need no way to stop each other, and the clock stands still between rounds. */
#include <math.h>
#include <string.h>

#include "run.h"

/* A test that has a time limit ends at most about this late. */
static const double longest_round_seconds = 0.1;

void schedule_create(Schedule* schedule) {
    *schedule = (Schedule){.origin = clock_seconds(), .origin_ticks = clock_ticks()};
}

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* The rounds grow, so that slow iterations end near the limit and fast ones meet few breaks. */
static uint64_t round_within(double seconds, uint64_t last_round, double last_seconds) {
    if (last_round == 0) return 1;
    const double growth = fmin(fmin(seconds, longest_round_seconds) / last_seconds, 8);
    return (uint64_t)((double)last_round * growth) + 1;
}

static void start_measuring(Run* run) {
    Schedule* schedule = &run->schedule;
    schedule->is_measuring = true;
    schedule->done = 0;
    schedule->finished = (Totals){0};
    schedule->next_report = run->params.interval;
    for (unsigned i = 0; i < run->plan.threads; i++) {
        run->sides[i].meter.iterations = 0;
        memset(&run->sides[i].meter.ticks, 0, sizeof(Histogram));
    }
    Side* first = run->sides;
    first->counters.size = sizeof first->counters;
    if (first->worker != NULL) weft_worker_query_counters(first->worker, &first->counters);
}

uint64_t schedule_next_round(Run* run) {
    Schedule* schedule = &run->schedule;
    const weft_perftest_params_t* given = &run->params;
    if (run_has(run, WEFT_PERFTEST_DRY_RUN)) return 0;
    const double before = schedule->finished.seconds;
    if (run->round != 0) schedule->finished = meter_totals(run);
    const double last_seconds = schedule->finished.seconds - before;
    schedule->done += run->round;

    if (!schedule->is_measuring) {
        const double seconds = given->warm_up_seconds - schedule->finished.seconds;
        const uint64_t left = given->warm_up_iterations - schedule->done;
        if (left > 0 && seconds > 0) return least(left, round_within(seconds, run->round, last_seconds));
        start_measuring(run);
    }
    const uint64_t left = (given->iterations != 0 ? given->iterations : INT64_MAX) - schedule->done;
    if (given->seconds == 0) return left;
    const double seconds = given->seconds - schedule->finished.seconds;
    return seconds > 0 ? least(left, round_within(seconds, run->round, last_seconds)) : 0;
}
