/* weft_info: prints weft's version, this host's devices, an endpoint's lanes and the settings. */
#define _POSIX_C_SOURCE 200809L

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/weft.h>

static const char usage[] =
    "usage: weft_info [-v] [-d] [-e [-n ENDPOINTS]] [-c]\n"
    "  -v  the version, and how it was built\n"
    "  -d  this host, and each device with its capabilities\n"
    "  -e  the lanes and protocols of an endpoint to the worker itself, and to another of this host\n"
    "  -n  the number of endpoints that a worker expects\n"
    "  -c  each setting with its value and its help, as a site file\n"
    "  -h  this text\n";

static void print_device(const weft_device_info_t* device) {
    const uint64_t can = device->capabilities;
    printf("\n%s/%s\n", device->transport, device->name);
    printf("  capabilities   %s%s%s%s\n", can & WEFT_DEVICE_MESSAGES ? "messages" : "",
           can & WEFT_DEVICE_DIRECT_COPY ? ", direct copy" : "",
           can & WEFT_DEVICE_SHARED_COPY ? ", shared copy" : "",
           can & WEFT_DEVICE_ZERO_COPY ? ", zero-copy" : "");
    printf("  short          up to %zu bytes\n", device->max_short);
    printf("  buffered       up to %zu bytes\n", device->max_buffered);
    printf("  rendezvous     from %zu bytes\n", device->rendezvous_threshold);
    printf("  estimated      latency %.0f ns, overhead %.0f ns, %.3g GB/s\n", device->latency * 1e9,
           device->overhead * 1e9, device->bandwidth / 1e9);
    if (device->numa_node >= 0) printf("  NUMA node      %d\n", device->numa_node);
    if (device->numa_distance != 0) printf("  NUMA distance  %u\n", device->numa_distance);
}

static weft_status_t print_devices(weft_context_t* context) {
    weft_host_info_t host = {.size = sizeof host};
    weft_status_t status = weft_context_query_host(context, &host);
    if (status != WEFT_OK) return status;
    printf("host\n  CPU            %s\n  packages       %u\n  cores          %u\n  NUMA nodes     %u\n",
           host.cpu_model, host.packages, host.cores, host.numa_nodes);
    if (host.home_node >= 0) printf("  bound to node  %d\n", host.home_node);

    weft_device_info_t device = {.size = sizeof device};
    for (size_t i = 0; (status = weft_context_query_device(context, i, &device)) == WEFT_OK; i++)
        print_device(&device);
    return status;
}

/* Nothing connects. That a worker is out of reach is an answer too. */
static weft_status_t print_endpoint(const char* title, weft_worker_t* from, weft_worker_t* to) {
    const void* address = NULL;
    size_t length = 0;
    weft_endpoint_t* endpoint = NULL;
    const weft_endpoint_params_t params = {.size = sizeof params, .name = title};
    char text[4096];
    weft_status_t status = weft_worker_address(to, &address, &length);
    if (status == WEFT_OK) status = weft_endpoint_create(from, address, length, &params, &endpoint);
    if (status == WEFT_OK) status = weft_endpoint_describe(endpoint, text, sizeof text, NULL);
    if (status == WEFT_OK) printf("endpoint to %s\n%s\n", title, text);
    if (status != WEFT_ERR_UNREACHABLE) return status;
    printf("%s\n\n", weft_last_error());
    return WEFT_OK;
}

static weft_status_t print_endpoints(weft_context_t* context) {
    weft_worker_t* one = NULL;
    weft_worker_t* other = NULL;
    weft_status_t status = weft_worker_create(context, NULL, &one);
    if (status == WEFT_OK) status = weft_worker_create(context, NULL, &other);
    if (status == WEFT_OK) status = print_endpoint("the worker itself", one, one);
    if (status == WEFT_OK) status = print_endpoint("another worker of this host", one, other);
    weft_worker_destroy(one);
    weft_worker_destroy(other);
    return status;
}

static bool read_count(const char* text, size_t* count) {
    char* end = NULL;
    *count = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0';
}

static void print_as_comment(const char* text) {
    enum { WIDTH = 76 };
    while (*text != '\0') {
        size_t length = strcspn(text, " ");
        while (text[length] != '\0' && length + 1 + strcspn(text + length + 1, " ") <= WIDTH) {
            length += 1 + strcspn(text + length + 1, " ");
        }
        printf("# %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static weft_status_t print_settings(weft_context_t* context) {
    weft_setting_info_t setting = {.size = sizeof setting};
    weft_status_t status = WEFT_OK;
    for (size_t i = 0; (status = weft_context_query_setting(context, i, &setting)) == WEFT_OK; i++) {
        print_as_comment(setting.help);
        printf("# Values: %s\n# Default: %s\n%s=%s\n\n", setting.syntax, setting.default_value, setting.name,
               setting.value);
    }
    return status;
}

int main(int argc, char** argv) {
    bool version = false;
    bool devices = false;
    bool endpoints = false;
    bool settings = false;
    weft_context_params_t params = {.size = sizeof params};
    bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
    bool wrong = false;
    for (int option = 0; !help && (option = getopt(argc, argv, "vden:ch")) != -1;) {
        version = version || option == 'v';
        devices = devices || option == 'd';
        endpoints = endpoints || option == 'e';
        settings = settings || option == 'c';
        help = option == 'h';
        wrong = wrong || option == '?' || (option == 'n' && !read_count(optarg, &params.expected_endpoints));
    }
    if (help) return fputs(usage, stdout) < 0;
    if (wrong || optind < argc || !(version || devices || endpoints || settings)) {
        (void)fputs(usage, stderr);
        return 2;
    }

    if (version) printf("weft %s\n%s\n", weft_version(), weft_build_info());
    weft_context_t* context = NULL;
    weft_status_t status =
        devices || endpoints || settings ? weft_context_create(&params, &context) : WEFT_OK;
    if (status >= 0 && devices) status = print_devices(context);
    if (status >= 0 && endpoints) status = print_endpoints(context);
    if (status >= 0 && settings) status = print_settings(context);
    if (status < 0) (void)fprintf(stderr, "weft_info: %s\n", weft_last_error());
    weft_context_destroy(context);
    return status < 0;
}
