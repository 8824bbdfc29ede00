/* The command line. Each short option means what it does in ucx_perftest. */
#define _GNU_SOURCE

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

enum { USAGE_STATUS = 2 };
enum { OPTION_BIND = 256, OPTION_VERIFY, OPTION_NO_DEFER };

static const char usage[] =
    "usage: weft_perftest [OPTION...]               the server\n"
    "       weft_perftest HOST -t TEST [OPTION...]  the client, which sends the server its parameters\n"
    "\n"
    "  -t TEST         one of those below\n"
    "  -s BYTES        the size of a message (8)\n"
    "  -n COUNT        iterations; 0 for no end (1000000)\n"
    "  -w COUNT        warm-up iterations, which also end after about 0.1 s (10000)\n"
    "  -O COUNT        sends that may be outstanding (32 in ucp_am_bw, otherwise 1)\n"
    "  -H BYTES        an active message's header: part of -s at the transport level (8), otherwise extra "
    "(0)\n"
    "  --verify        check every byte that arrives\n"
    "  --no-defer      in bandwidth tests, do not let a send wait to leave with the next ones\n"
    "  -c CPU[,CPU...] bind this process\n"
    "  -p PORT         the server's port; with 0 it picks one (13337)\n"
    "  --bind ADDRESS  where the server listens (0.0.0.0)\n"
    "  -f              print only the final figures\n"
    "  -v              print comma-separated values\n"
    "  -h, --help      this text\n"
    "\n"
    "At the transport level; WEFT_TLS and WEFT_NET_DEVICES choose for the protocol level:\n"
    "  -x TRANSPORT    as weft_info -d lists it\n"
    "  -d DEVICE       likewise\n"
    "  -D LAYOUT       short, bcopy or zcopy (short)\n"
    "  -W COUNT        messages that am_bw sends ahead of their acknowledgements (127)\n"
    "\n"
    "Tests:\n";

static void print_help(void) {
    (void)fputs(usage, stdout);
    for (const Test* test = perftest_tests; test->name != NULL; test++)
        printf("  %-15s %s\n", test->name, test->summary);
    exit(0);
}

static uint64_t read_number(int option, const char* text, uint64_t most) {
    char* end = NULL;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0')
        quit(USAGE_STATUS, "-%c takes a whole number, not \"%s\"", option, text);
    if (errno != 0 || number > most) quit(USAGE_STATUS, "-%c takes at most %" PRIu64, option, most);
    return number;
}

static void read_name(int option, const char* text, char* name) {
    if (snprintf(name, NAME_SIZE, "%s", text) >= NAME_SIZE)
        quit(USAGE_STATUS, "-%c takes at most %d characters", option, NAME_SIZE - 1);
}

static Layout read_layout(const char* text) {
    for (Layout layout = 0; layout < LAYOUTS; layout++) {
        if (strcmp(text, perftest_layouts[layout]) == 0) return layout;
    }
    quit(USAGE_STATUS, "-D takes short, bcopy or zcopy, not \"%s\"", text);
}

static void pin(char* list) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    while (list != NULL) {
        const uint64_t cpu = read_number('c', strsep(&list, ","), CPU_SETSIZE - 1);
        CPU_SET(cpu, &cpus);
    }
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        quit(USAGE_STATUS, "-c names no CPU that this process may use");
}

static void read_option(Options* options, int option, char* text) {
    Parameters* parameters = &options->parameters;
    switch (option) {
    case 't': read_name(option, text, parameters->test); break;
    case 'x': read_name(option, text, parameters->transport); break;
    case 'd': read_name(option, text, parameters->device); break;
    case 's': parameters->size = read_number(option, text, INT64_MAX); break;
    case 'n': parameters->iterations = read_number(option, text, INT64_MAX); break;
    case 'w': parameters->warm_up = read_number(option, text, INT64_MAX); break;
    case 'O': parameters->outstanding = read_number(option, text, INT64_MAX); break;
    case 'W': parameters->window = read_number(option, text, INT64_MAX); break;
    case 'H': parameters->header = read_number(option, text, INT64_MAX); break;
    case 'D': parameters->layout = read_layout(text); break;
    case OPTION_VERIFY: parameters->verify = true; break;
    case OPTION_NO_DEFER: parameters->defer = false; break;
    case 'c': pin(text); break;
    case 'p': options->port = text; break;
    case OPTION_BIND: options->bind_address = text; break;
    case 'f': options->only_final = true; break;
    case 'v': options->csv = true; break;
    case 'h': print_help(); break;
    default: quit(USAGE_STATUS, "--help lists the options");
    }
}

Options read_options(int argc, char** argv) {
    static const struct option long_options[] = {{"bind", required_argument, NULL, OPTION_BIND},
                                                 {"verify", no_argument, NULL, OPTION_VERIFY},
                                                 {"no-defer", no_argument, NULL, OPTION_NO_DEFER},
                                                 {"help", no_argument, NULL, 'h'},
                                                 {0}};
    Options options = {.port = "13337",
                       .parameters = {.size = 8,
                                      .header = DEFAULT_HEADER,
                                      .iterations = 1000000,
                                      .warm_up = 10000,
                                      .window = 127,
                                      .defer = true}};
    for (int option = 0;
         (option = getopt_long(argc, argv, "t:x:d:s:n:w:O:W:H:D:c:p:fvh", long_options, NULL)) != -1;)
        read_option(&options, option, optarg);
    read_number('p', options.port, UINT16_MAX);
    if (optind + 1 < argc) quit(USAGE_STATUS, "there is one host, so \"%s\" is too much", argv[optind + 1]);
    if (optind == argc) return options;

    options.host = argv[optind];
    if (options.bind_address != NULL) quit(USAGE_STATUS, "--bind is for the server, which takes no host");
    if (perftest_find(options.parameters.test) == NULL)
        quit(USAGE_STATUS, "-t must name one of the tests that --help lists");
    return options;
}
