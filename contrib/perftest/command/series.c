/* From the options to the list of tests that they mean. */
#define _GNU_SOURCE

#include <stdlib.h>
#include <string.h>

#include "command.h"

static const uint64_t default_iterations = 1000000;

/* A million iterations of a large size would take minutes. */
static const double seconds_per_swept_size = 0.25;

weft_perftest_test_t find_test(const char* name) {
    weft_perftest_test_t test = {.size = sizeof test};
    for (size_t i = 0; weft_perftest_query_test(i, &test) == WEFT_OK; i++) {
        if (strcasecmp(test.name, name) == 0) return test;
    }
    return (weft_perftest_test_t){0};
}

void series_add(Series* series, Entry entry) {
    series->entries = need(reallocarray(series->entries, series->count + 1, sizeof entry));
    series->entries[series->count++] = entry;
}

static void add_sizes(Series* series, Entry entry) {
    weft_perftest_params_t* params = &entry.params;
    current_origin = entry.origin;
    if (params->test == NULL) quit(USAGE_STATUS, "-t must name one of the tests that --help lists");
    current_origin = NULL;
    if (!entry.has_iterations && params->seconds == 0) {
        params->iterations = default_iterations;
        if (entry.last_size != 0) params->seconds = seconds_per_swept_size;
    }
    series_add(series, entry);
    while (entry.last_size != 0 && params->lengths[0] < entry.last_size) {
        const size_t twice = params->lengths[0] == 0 ? 1 : 2 * params->lengths[0];
        size_t* length = need(malloc(sizeof *length));
        *length = twice < entry.last_size ? twice : entry.last_size;
        params->lengths = length;
        series_add(series, entry);
    }
}

Series plan_series(const Options* options) {
    Series lines = {0};
    series_add(&lines, options->entry);
    for (size_t i = 0; i < options->batch_count; i++) lines = apply_batch(lines, options->batches[i], i);
    Series series = {0};
    for (size_t i = 0; i < lines.count; i++) add_sizes(&series, lines.entries[i]);
    free(lines.entries);
    for (size_t i = 1; options->format == UCX_CSV && i < series.count; i++) {
        if (entry_rank(&series.entries[i]) == entry_rank(series.entries)) continue;
        current_origin = series.entries[i].origin;
        quit(USAGE_STATUS, "the heading of -v names one rank; give all tests the same -R, or use --csv");
    }
    return series;
}

size_t entry_size(const Entry* entry) {
    size_t size = entry->params.lengths != NULL ? 0 : 8;
    for (size_t i = 0; entry->params.lengths != NULL && i < entry->params.entries; i++)
        size += entry->params.lengths[i];
    return size;
}

char* entry_name(const Entry* entry) {
    size_t size = 1;
    for (size_t i = 0; i < MAX_BATCHES && entry->names[i] != NULL; i++) size += strlen(entry->names[i]) + 1;
    char* name = need(calloc(size, 1));
    char* end = name;
    for (size_t i = 0; i < MAX_BATCHES && entry->names[i] != NULL; i++)
        end = stpcpy(stpcpy(end, i > 0 ? "/" : ""), entry->names[i]);
    return name;
}
