/* The command line, and the options of this process as a whole. */
#define _GNU_SOURCE

#include <getopt.h>
#include <stdlib.h>

#include "command.h"

static int next_option(int count, char** words) {
    static const struct option long_options[] = {
        {"bind", required_argument, NULL, OPTION_BIND},
        {"local", no_argument, NULL, OPTION_LOCAL},
        {"csv", no_argument, NULL, OPTION_CSV},
        {"json", no_argument, NULL, OPTION_JSON},
        {"verify", no_argument, NULL, OPTION_VERIFY},
        {"no-defer", no_argument, NULL, OPTION_NO_DEFER},
        {"time", required_argument, NULL, OPTION_TIME},
        {"warm-up-time", required_argument, NULL, OPTION_WARM_UP_TIME},
        {"interval", required_argument, NULL, OPTION_INTERVAL},
        {"shared-worker", no_argument, NULL, OPTION_SHARED_WORKER},
        {"daemon-local", required_argument, NULL, 'g'},
        {"daemon-remote", required_argument, NULL, 'G'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    const int option = getopt_long(count, words, ":t:s:n:w:c:p:d:x:D:O:W:H:i:T:M:E:m:b:R:r:g:G:eoCUlfvh",
                                   long_options, NULL);
    if (option == ':') quit(USAGE_STATUS, "%s needs a value", words[optind - 1]);
    if (option == '?' && optopt > 0 && optopt < OPTION_BIND)
        quit(USAGE_STATUS, "there is no option -%c; see --help", optopt);
    if (option == '?') quit(USAGE_STATUS, "there is no option %s; see --help", words[optind - 1]);
    return option;
}

void read_line_options(Entry* entry, int count, char** words) {
    optind = 0;
    for (int option = 0; (option = next_option(count, words)) != -1;) {
        if (!read_test_option(entry, option, optarg))
            quit(USAGE_STATUS,
                 "-b -c -f -h -l -p -v --bind --csv --json and --local are only for the command line");
    }
    if (optind < count)
        quit(USAGE_STATUS, "\"%s\" is no option; quote a name that has spaces", words[optind]);
}

static void read_own_option(Options* options, int option, char* text) {
    switch (option) {
    case 'b':
        if (options->batch_count == MAX_BATCHES) quit(USAGE_STATUS, "-b takes at most %d files", MAX_BATCHES);
        options->batches[options->batch_count++] = text;
        break;
    case 'c': options->cpus = text; break;
    case 'p': options->port = text; break;
    case 'l': options->is_alone = true; break;
    case 'f': options->only_final = true; break;
    case 'v': options->format = UCX_CSV; break;
    case OPTION_CSV: options->format = CSV; break;
    case OPTION_JSON: options->format = JSON; break;
    case OPTION_BIND: options->bind_address = text; break;
    case OPTION_LOCAL: options->is_local = true; break;
    default: print_help(); exit(0);
    }
}

Options read_options(int argc, char** argv) {
    Options options = {.entry.params = {.size = sizeof options.entry.params, .warm_up_iterations = 10000}};
    for (int option = 0; (option = next_option(argc, argv)) != -1;) {
        if (!read_test_option(&options.entry, option, optarg)) read_own_option(&options, option, optarg);
    }
    if (options.port != NULL) read_number("-p", options.port, UINT16_MAX);
    if (optind + 1 < argc) quit(USAGE_STATUS, "there is one host, so \"%s\" is too much", argv[optind + 1]);
    if (optind < argc) options.host = argv[optind];
    const int ways = (options.host != NULL) + options.is_alone + options.is_local;
    if (ways > 1) quit(USAGE_STATUS, "give only one of a host, -l and --local");
    if (ways > 0 && options.bind_address != NULL)
        quit(USAGE_STATUS, "--bind is for the server, which takes no host");
    return options;
}
