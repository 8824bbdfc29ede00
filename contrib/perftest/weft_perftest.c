/* weft_perftest: measures latency, bandwidth and message rate between two processes. This file joins the
 * command line, the socket and the engine, and prints the results in ucx_perftest's columns and units. */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "command.h"

typedef struct {
    const Options* options;
    bool has_heading;
} Table;

void quit(int status, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("weft_perftest: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("\n", stderr);
    va_end(arguments);
    exit(status);
}

static void print_heading(const Options* options) {
    if (options->csv) {
        puts("iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr");
        return;
    }
    const bool ping_pong = perftest_find(options->parameters.test)->pattern == PING_PONG;
    printf("%-18s %32s %23s %23s\n", "", ping_pong ? "latency (us)" : "time per send (us)",
           "bandwidth (MiB/s)", "messages per second");
    printf("%18s %10s %10s %10s %11s %11s %11s %11s\n", "iterations", "median", "recent", "overall", "recent",
           "overall", "recent", "overall");
}

static void print_result(void* user_data, const Result* result) {
    const double mebibyte = 1024 * 1024;
    Table* table = user_data;
    const Options* options = table->options;
    if (options->only_final && !result->final) return;
    if (!table->has_heading) print_heading(options);
    table->has_heading = true;
    if (!options->csv) printf("%-6s", result->final && !options->only_final ? "Final:" : "");
    printf(options->csv ? "%" PRIu64 ",%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n"
                        : "%12" PRIu64 " %10.3f %10.3f %10.3f %11.2f %11.2f %11.0f %11.0f\n",
           result->iterations, result->median * 1e6, result->recent.latency * 1e6,
           result->overall.latency * 1e6, result->recent.bandwidth / mebibyte,
           result->overall.bandwidth / mebibyte, result->recent.rate, result->overall.rate);
    (void)fflush(stdout);
}

int main(int argc, char** argv) {
    const Options options = read_options(argc, argv);
    int descriptor =
        options.host != NULL
            ? socket_connect(options.host, options.port)
            : socket_accept(options.bind_address ? options.bind_address : "0.0.0.0", options.port);
    Table table = {.options = &options};
    Job job = {.is_client = options.host != NULL,
               .parameters = options.parameters,
               .exchange = socket_exchange(&descriptor),
               .report = print_result,
               .user_data = &table};
    const bool succeeded = perftest_run(&job);
    close(descriptor);
    if (!succeeded) quit(1, "%s", job.reason);
    if (ferror(stdout)) quit(1, "cannot write the results");
    return 0;
}
