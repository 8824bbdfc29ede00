/* The client's clocks: each side times its iterations, and the run plans its rounds and reports. */
#ifndef WEFT_PERFTEST_METER_H
#define WEFT_PERFTEST_METER_H

#include <stdbool.h>

#include "statistics.h"

struct Run;
struct Side;

/* As many as ucx_perftest takes its percentile from. */
enum { RECENT_ITERATIONS = 2048 };

/* The first side reads the others' iterations, ticks and ends at any time. */
typedef struct {
    uint64_t iterations;
    uint64_t latest;     /* ticks */
    uint64_t next_pause; /* ticks */
    _Atomic double end;  /* of the round, in seconds; 0 while it lasts */
    Histogram ticks;
    uint64_t recent_ticks[RECENT_ITERATIONS];
} Meter;

typedef struct {
    double origin; /* the rate of the ticks is measured from here */
    uint64_t origin_ticks;
    uint64_t done; /* iterations of one side, in the warm-up or since */
    bool is_measuring;
    double round_start;
    double next_report; /* in measured seconds */
    Totals finished;    /* the seconds of the rounds before this one */
    Totals reported;
} Schedule;

double clock_seconds(void);

/* clock_gettime would take longer than sending a short message does. */
static inline uint64_t clock_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (uint64_t)(clock_seconds() * 1e9);
#endif
}

void meter_start(struct Side* side);

/* Ends an iteration. True if it is time for meter_pause. */
static inline bool meter_count(Meter* meter) {
    const uint64_t now = clock_ticks();
    histogram_add(&meter->ticks, now - meter->latest);
    __atomic_store_n(&meter->recent_ticks[meter->iterations % RECENT_ITERATIONS], now - meter->latest,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&meter->iterations, meter->iterations + 1, __ATOMIC_RELAXED);
    meter->latest = now;
    return now >= meter->next_pause;
}

/* Looks for a lost peer, and reports if that is due. */
void meter_pause(struct Side* side);

/* With the round that is running or has just ended. */
Totals meter_totals(const struct Run* run);

void meter_report(struct Run* run, bool is_final);

/* ---- schedule.c ---- */

void schedule_create(Schedule* schedule);

/* Between rounds: the iterations of the next, or 0. */
uint64_t schedule_next_round(struct Run* run);

#endif
