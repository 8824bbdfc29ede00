/* From times and counts to percentiles and averages. */
#ifndef WEFT_PERFTEST_STATISTICS_H
#define WEFT_PERFTEST_STATISTICS_H

#include <stdint.h>

/* Each power of two is cut into 128 bins, so a percentile is exact below 256 and within 0.4% above. */
enum { BIN_BITS = 7, BINS = (65 - BIN_BITS) << BIN_BITS };

/* One thread adds to it, while any may read. */
typedef struct {
    uint64_t counts[BINS];
} Histogram;

static inline void histogram_add(Histogram* histogram, uint64_t sample) {
    const unsigned shift = 63U - BIN_BITS - (unsigned)__builtin_clzll(sample | (1U << BIN_BITS));
    uint64_t* count = &histogram->counts[(shift << BIN_BITS) + (sample >> shift)];
    __atomic_store_n(count, *count + 1, __ATOMIC_RELAXED);
}

void histogram_merge(Histogram* sum, const Histogram* part);

/* The least sample that `rank` percent of all are at or below. 0 if there is none. */
double histogram_percentile(const Histogram* histogram, double rank);

typedef struct {
    uint64_t messages;
    double busy_seconds; /* summed over the threads */
    double seconds;      /* while any thread was busy */
} Totals;

typedef struct {
    double latency;
    double bandwidth;
    double rate;
} Averages;

Averages averages_between(Totals from, Totals to, uint64_t message_size);

#endif
