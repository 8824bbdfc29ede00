/* Times every iteration of a round, and turns the times into results. */
#ifndef WEFT_PERFTEST_METER_H
#define WEFT_PERFTEST_METER_H

#include "perftest.h"

/* ucx_perftest takes its median over as many. */
enum { KEPT_TIMES = 2048 };

typedef struct {
    uint64_t iterations;
    uint64_t ticks;
    double seconds;
} Mark;

typedef struct {
    uint64_t iterations;
    uint64_t latest;      /* ticks */
    uint64_t next_report; /* ticks */
    uint64_t planned;     /* iterations */
    const Job* reader;
    double messages_per_iteration;
    Mark origin; /* the rate of the ticks is measured from here */
    Mark start;
    Mark reported;
    uint64_t times[KEPT_TIMES]; /* ticks */
} Meter;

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

void meter_create(Meter* meter, Pattern pattern);

/* The `reader` gets the interim reports. It may be NULL. */
void meter_start(Meter* meter, uint64_t iterations, const Job* reader);
void meter_report(Meter* meter);
Result meter_result(Meter* meter, uint64_t size);

/* Ends an iteration. */
static inline void meter_count(Meter* meter) {
    const uint64_t now = clock_ticks();
    meter->times[meter->iterations++ % KEPT_TIMES] = now - meter->latest;
    meter->latest = now;
    if (now >= meter->next_report) meter_report(meter);
}

#endif
