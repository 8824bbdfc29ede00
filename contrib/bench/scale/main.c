/* Prints the rows, or those that are named.
 *
 * usage: scale [ROW...] */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scale.h"

static const struct {
    const char* name;
    const char* unit;
    double (*measure)(size_t);
    size_t sizes[3];
} rows[] = {{"unused_endpoint", "bytes", unused_endpoint, {10000, 100000}},
            {"local_peer", "bytes", local_peer, {6, 64}},
            {"tcp_peer", "bytes", tcp_peer, {6, 64}},
            {"idle_poll_shm", "ns", idle_poll_shm, {1, 25, 256}},
            {"idle_poll_tcp", "ns", idle_poll_tcp, {1, 100, 1000}},
            {"match_posted", "ns", match_posted, {1000, 10000, 100000}},
            {"match_unexpected", "ns", match_unexpected, {1000, 10000, 100000}},
            {"posted_send", "bytes", posted_send, {100000, 1000000}},
            {"least_share", "of the mean", least_share, {6, 64}},
            {"rate_on_self", "per us", rate_on_self, {1, 2}}};

weft_status_t must(weft_status_t status) {
    if (status >= 0) return status;
    (void)fprintf(stderr, "scale: %s\n", weft_last_error());
    _exit(1);
}

void* allocate(size_t count, size_t size) {
    void* memory = calloc(count, size);
    if (memory == NULL) _exit(1);
    return memory;
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

weft_worker_t** new_workers(const char* transport, size_t count) {
    char setting[64];
    (void)snprintf(setting, sizeof setting, "WEFT_TLS=%s", transport);
    const char* const settings[] = {setting, "WEFT_NET_DEVICES=lo", "WEFT_LOG_LEVEL=error", NULL};
    weft_context_t* context = NULL;
    must(weft_context_create(&(weft_context_params_t){sizeof(weft_context_params_t), settings, 0}, &context));
    const weft_worker_params_t params = {.size = sizeof params, .flags = WEFT_WORKER_NO_WAKEUP};
    weft_worker_t** workers = allocate(count, sizeof *workers);
    for (size_t i = 0; i < count; i++) must(weft_worker_create(context, &params, &workers[i]));
    return workers;
}

weft_endpoint_t* reach(weft_worker_t* from, weft_worker_t* to) {
    const void* address = NULL;
    size_t length = 0;
    weft_endpoint_t* endpoint = NULL;
    must(weft_worker_address(to, &address, &length));
    must(weft_endpoint_create(from, address, length, NULL, &endpoint));
    return endpoint;
}

void pass_message(weft_endpoint_t* endpoint, weft_worker_t* from, weft_worker_t* to, size_t size) {
    static char sent[1024];
    static char received[sizeof sent];
    const weft_tag_filter_t filter = exactly(UINT64_MAX);
    weft_request_t* receive = NULL;
    must(weft_tag_recv(to, received, size, &filter, NULL, NULL, &receive));
    must(weft_tag_send(endpoint, sent, size, filter.tag, 0, NULL, NULL));
    while (must(weft_request_test(receive)) == WEFT_IN_PROGRESS) {
        weft_worker_progress(from);
        weft_worker_progress_or_yield(to);
    }
    weft_request_free(receive);
}

static bool is_wanted(const char* name, char** names) {
    while (*names != NULL && strcmp(*names, name) != 0) names++;
    return *names != NULL;
}

int main(int count, char** arguments) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        if (count > 1 && !is_wanted(rows[row].name, arguments + 1)) continue;
        for (size_t i = 0; i < 3 && rows[row].sizes[i] != 0; i++) {
            int status = 0;
            if (fork() == 0) {
                const size_t size = rows[row].sizes[i];
                printf("%-17s %8zu %10.2f %s\n", rows[row].name, size, rows[row].measure(size),
                       rows[row].unit);
                _exit(fflush(stdout) != 0);
            }
            if (wait(&status) < 0 || status != 0) return 1;
        }
    }
    return 0;
}
