/* Results for programs, and the progress line. */
#define _GNU_SOURCE

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

static void print_cell(const char* text) {
    if (strpbrk(text, ",\"") == NULL) {
        (void)fputs(text, stdout);
        return;
    }
    putchar('"');
    for (; *text != '\0'; text++) printf(*text == '"' ? "\"%c" : "%c", *text);
    putchar('"');
}

static bool has_sweep(const Series* series) {
    for (size_t i = 0; i < series->count; i++) {
        if (series->entries[i].last_size != 0) return true;
    }
    return false;
}

/* A sweep's size stands where one more batch file's name would. */
static void print_as_ucx(const Report* report, const weft_perftest_result_t* result) {
    const Options* options = report->options;
    for (size_t i = 0; !report->has_heading && i < options->batch_count; i++) {
        print_cell(basename(options->batches[i]));
        putchar(',');
    }
    if (!report->has_heading) {
        printf("%siterations,%.1f_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n",
               has_sweep(report->series) ? "bytes," : "", entry_rank(report->entry));
    }
    for (size_t i = 0; i < options->batch_count; i++) {
        print_cell(report->entry->names[i]);
        putchar(',');
    }
    if (has_sweep(report->series)) printf("%zu,", entry_size(report->entry));
    printf("%" PRIu64 ",%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n", result->iterations, result->percentile * 1e6,
           result->recent_latency * 1e6, result->latency * 1e6, result->recent_bandwidth / MEBIBYTE,
           result->bandwidth / MEBIBYTE, result->recent_rate, result->rate);
}

/* --json and --csv have the same fields. New ones go at the end. */
static json_t* fields_of(const Entry* entry, const weft_perftest_result_t* result) {
    char* name = entry_name(entry);
    const uint64_t threads = entry->params.threads != 0 ? entry->params.threads : 1;
    json_t* fields =
        json_pack("{ss ss sI sI ss ss sb sI sf sf sf sf sf sf sf sf sf sf sf sf}", "name", name, "test",
                  entry->params.test, "bytes", (json_int_t)entry_size(entry), "threads", (json_int_t)threads,
                  "lane", result->lane, "protocol", result->protocol, "final", (int)result->is_final,
                  "iterations", (json_int_t)result->iterations, "seconds", result->seconds, "rank",
                  entry_rank(entry), "percentile_us", result->percentile * 1e6, "p50_us", result->p50 * 1e6,
                  "p99_us", result->p99 * 1e6, "p99_9_us", result->p99_9 * 1e6, "recent_us",
                  result->recent_latency * 1e6, "overall_us", result->latency * 1e6, "recent_bytes_per_s",
                  result->recent_bandwidth, "overall_bytes_per_s", result->bandwidth, "recent_messages_per_s",
                  result->recent_rate, "overall_messages_per_s", result->rate);
    free(name);
    return need(fields);
}

static void print_csv_line(json_t* fields, bool is_heading) {
    const char* separator = "";
    const char* key = NULL;
    json_t* value = NULL;
    json_object_foreach(fields, key, value) {
        (void)fputs(separator, stdout);
        separator = ",";
        if (is_heading || json_is_string(value)) {
            print_cell(is_heading ? key : json_string_value(value));
        } else {
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
        }
    }
    putchar('\n');
}

static void print_fields(const Report* report, const weft_perftest_result_t* result) {
    json_t* fields = fields_of(report->entry, result);
    if (report->options->format == JSON) {
        json_dumpf(fields, stdout, JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        if (!report->has_heading) print_csv_line(fields, true);
        print_csv_line(fields, false);
    }
    json_decref(fields);
}

void report_clear_progress(Report* report) {
    if (report->has_progress_line) (void)fputs("\r\033[K", stderr);
    report->has_progress_line = false;
}

void report_progress(Report* report, const weft_perftest_result_t* result) {
    if (!isatty(STDERR_FILENO)) return;
    report_clear_progress(report);
    report->has_progress_line = true;
    if (report->series->count > 1)
        (void)fprintf(stderr, "%td of %zu: ", report->entry - report->series->entries + 1,
                      report->series->count);
    (void)fprintf(stderr, "%s, %zu bytes", report->entry->params.test, entry_size(report->entry));
    if (result != NULL) (void)fprintf(stderr, ", %.0f s", result->seconds);
    if (result != NULL && result->done > 0) (void)fprintf(stderr, ", %.0f%% done", 100 * result->done);
}

void report_result(Report* report, const weft_perftest_result_t* result) {
    const Options* options = report->options;
    const bool shows_interim =
        !options->only_final && (options->format != TABLE || entry_stands_alone(report->entry));
    report_clear_progress(report);
    if (result->is_final || shows_interim) {
        if (options->format == TABLE) table_print(report, result);
        if (options->format == UCX_CSV) print_as_ucx(report, result);
        if (options->format == CSV || options->format == JSON) print_fields(report, result);
        report->has_heading = true;
        (void)fflush(stdout);
    }
    if (!result->is_final) report_progress(report, result);
}
