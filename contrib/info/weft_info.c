/* weft_info: shows what weft finds on this host, and checks the host. This file reads the options. */
#define _GNU_SOURCE

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "info.h"

static const char usage[] =
    "usage: weft_info [-v] [-d] [-T] [-e] [-c] [-f] [--check] [-t TRANSPORT] [-n ENDPOINTS] [--json]\n"
    "  -v            the version, and how it was built\n"
    "  -d            this host with its GPUs, and each device with its capabilities\n"
    "  -T            the NUMA nodes, and each device's distance from them\n"
    "  -e            the lanes and protocols of an endpoint to the worker itself, and to another of this "
    "host\n"
    "  -c            each setting with its value and its help, as a site file\n"
    "  -f            the same, under a heading\n"
    "  --check       test this host, and say what to change\n"
    "  -t TRANSPORT  only the devices of this transport, in -d, -T and the transfers of --check\n"
    "  -n ENDPOINTS  the size of the job, for --check and for -e, which then estimates what a rank takes\n"
    "  -u FEATURES   as in ucx_info, and without effect: a context has all features\n"
    "  --json        one JSON object in place of the text\n"
    "  -h, --help    this text\n";

enum { FAILURE_STATUS = 1, USAGE_STATUS = 2, LIMITED_STATUS = 3 };
enum { OPTION_CHECK = 256, OPTION_JSON };

typedef struct {
    bool version, devices, topology, endpoints, settings, heading, check;
} Wishes;

void require(weft_status_t status) {
    if (status < 0) errx(FAILURE_STATUS, "%s", weft_last_error());
}

json_t* need(json_t* value) {
    if (value == NULL)
        errx(FAILURE_STATUS,
             "cannot make the report: a name or a setting is not UTF-8, or memory has run out");
    return value;
}

void json_put(json_t* object, const char* key, json_t* value) {
    if (json_object_set_new(object, key, value) != 0) need(NULL);
}

void json_add(json_t* array, json_t* value) {
    if (json_array_append_new(array, value) != 0) need(NULL);
}

__attribute__((noreturn)) static void refuse_options(void) {
    (void)fputs(usage, stderr);
    exit(USAGE_STATUS);
}

static size_t read_count(const char* text) {
    const size_t count = strtoull(text, NULL, 10);
    if (*text != '\0' && text[strspn(text, "0123456789")] == '\0' && count <= INT32_MAX) return count;
    warnx("-n takes a whole number below 2^31, not \"%s\"", text);
    refuse_options();
}

static Wishes read_options(int argc, char** argv, Info* info) {
    static const struct option long_options[] = {{"check", no_argument, NULL, OPTION_CHECK},
                                                 {"json", no_argument, NULL, OPTION_JSON},
                                                 {"help", no_argument, NULL, 'h'},
                                                 {0}};
    Wishes wishes = {0};
    for (int option = 0; (option = getopt_long(argc, argv, "vdTecft:n:u:h", long_options, NULL)) != -1;) {
        switch (option) {
        case 'v': wishes.version = true; break;
        case 'd': wishes.devices = true; break;
        case 'T': wishes.topology = true; break;
        case 'e': wishes.endpoints = true; break;
        case 'c': wishes.settings = true; break;
        case 'f': wishes.settings = wishes.heading = true; break;
        case OPTION_CHECK: wishes.check = true; break;
        case 't': info->transport = optarg; break;
        case 'n': info->expected_endpoints = read_count(optarg); break;
        case 'u': break;
        case OPTION_JSON:
            if (info->report == NULL) info->report = need(json_object());
            break;
        case 'h': exit(fputs(usage, stdout) < 0);
        default: refuse_options();
        }
    }
    if (optind < argc) refuse_options();
    return wishes;
}

static void show_version(const Info* info) {
    if (info->report == NULL) {
        printf("weft %s\n%s\n", weft_version(), weft_build_info());
        return;
    }
    json_put(info->report, "version", json_string(weft_version()));
    json_put(info->report, "build", json_string(weft_build_info()));
}

static void open_context(Info* info) {
    const weft_context_params_t params = {.size = sizeof params,
                                          .expected_endpoints = info->expected_endpoints};
    weft_device_info_t device;
    size_t index = 0;
    require(weft_context_create(&params, &info->context));
    if (info->transport != NULL && !next_device(info, &index, &device))
        errx(FAILURE_STATUS, "no device has the transport \"%s\"; weft_info -d lists them", info->transport);
}

int main(int argc, char** argv) {
    Info info = {0};
    Wishes wishes = read_options(argc, argv, &info);
    bool needs_context =
        wishes.devices || wishes.topology || wishes.endpoints || wishes.settings || wishes.check;
    if (!needs_context && !wishes.version) {
        if (info.report == NULL) refuse_options();
        wishes.version = wishes.devices = wishes.topology = wishes.settings = needs_context = true;
    }

    if (wishes.version) show_version(&info);
    if (needs_context) open_context(&info);
    if (wishes.devices) show_devices(&info);
    if (wishes.topology) show_topology(&info);
    const Verdict verdict = wishes.check ? check_host(&info) : FINE;
    if (wishes.endpoints) show_endpoints(&info);
    if (wishes.endpoints && info.expected_endpoints != 0) show_estimate(&info);
    if (wishes.settings) show_settings(&info, wishes.heading);
    weft_context_destroy(info.context);

    if (info.report != NULL) {
        json_dumpf(info.report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
        putchar('\n');
        json_decref(info.report);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) err(FAILURE_STATUS, "cannot write");
    return verdict == FAILED ? FAILURE_STATUS : verdict == LIMITED ? LIMITED_STATUS : 0;
}
