#include "statistics.h"

void histogram_merge(Histogram* sum, const Histogram* part) {
    for (unsigned bin = 0; bin < BINS; bin++)
        sum->counts[bin] += __atomic_load_n(&part->counts[bin], __ATOMIC_RELAXED);
}

static double middle_of(unsigned bin) {
    const unsigned shift = bin >> BIN_BITS == 0 ? 0 : (bin >> BIN_BITS) - 1;
    const uint64_t least = (uint64_t)(bin - (shift << BIN_BITS)) << shift;
    return (double)least + (double)((UINT64_C(1) << shift) - 1) / 2;
}

double histogram_percentile(const Histogram* histogram, double rank) {
    uint64_t total = 0;
    for (unsigned bin = 0; bin < BINS; bin++) total += histogram->counts[bin];
    /* A rank such as 99.9 has no exact double, and must not round up to the next sample. */
    const double wanted = rank / 100 * (double)total * (1 - 1e-12);
    uint64_t seen = 0;
    for (unsigned bin = 0; bin < BINS; bin++) {
        seen += histogram->counts[bin];
        if (seen > 0 && (double)seen >= wanted) return middle_of(bin);
    }
    return 0;
}

Averages averages_between(Totals from, Totals to, uint64_t message_size) {
    const double messages = (double)(to.messages - from.messages);
    const double seconds = to.seconds - from.seconds;
    if (messages == 0 || seconds <= 0) return (Averages){0};
    return (Averages){.latency = (to.busy_seconds - from.busy_seconds) / messages,
                      .bandwidth = messages * (double)message_size / seconds,
                      .rate = messages / seconds};
}
