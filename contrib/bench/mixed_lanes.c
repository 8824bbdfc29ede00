/* What TCP and shared memory cost each other within one worker. Two processes take a core each; the first is
 * measured, and the second plays both its local and its remote peer, over loopback.
 *
 * usage: mixed_lanes [ROUNDS] */
#define _GNU_SOURCE

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <weft/weft.h>

enum { MOST_ROUNDS = 1000, SHM_PINGS = 20000, TCP_PINGS = 500, WINDOW = 16, LONGEST = 1 << 20 };
enum { PING, NOISE, LAST };

typedef struct {
    weft_context_t* context;
    weft_worker_t* worker;
} node_t;

/* One worker's traffic with one peer. Every message is answered, and the side that leads counts the answers.
 */
typedef struct {
    weft_worker_t* worker;
    weft_endpoint_t* endpoint;
    uint32_t source;
    long answers;
    bool has_stopped;
    size_t noise_size;
    weft_tag_info_t info;
    weft_request_t* receive;
} flow_t;

static int line;
static bool leads;
static char message[LONGEST];
static char buffers[2][LONGEST];

static weft_status_t must(weft_status_t status) {
    if (status >= 0) return status;
    (void)fprintf(stderr, "mixed_lanes: %s\n", weft_last_error());
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static node_t new_node(const char* transports) {
    const char* const settings[] = {transports, "WEFT_NET_DEVICES=lo", NULL};
    node_t node;
    must(weft_context_create(
        &(weft_context_params_t){.size = sizeof(weft_context_params_t), .settings = settings},
        &node.context));
    must(weft_worker_create(node.context, NULL, &node.worker));
    return node;
}

static void free_node(node_t node) {
    weft_worker_destroy(node.worker);
    weft_context_destroy(node.context);
}

static flow_t new_flow(node_t node, uint32_t source) {
    const void* own = NULL;
    size_t length = 0;
    char address[4096];
    flow_t flow = {.worker = node.worker, .source = source};
    must(weft_worker_address(node.worker, &own, &length));
    if (write(line, &length, sizeof length) < 0 || write(line, own, length) < 0 ||
        read(line, &length, sizeof length) <= 0 || length > sizeof address ||
        read(line, address, length) <= 0)
        exit(1);
    must(weft_endpoint_create(node.worker, address, length, NULL, &flow.endpoint));
    return flow;
}

static void say(const flow_t* flow, uint64_t tag) {
    must(weft_tag_send(flow->endpoint, message, tag == NOISE ? flow->noise_size : 8, tag, flow->source, NULL,
                       NULL));
}

/* Takes the messages that have come. The leader keeps noise going, and the other side answers all. */
static void serve(flow_t* flow) {
    const weft_tag_filter_t filter = {.source = flow->source, .source_mask = UINT32_MAX};
    for (int taken = 0; taken < WINDOW && !flow->has_stopped; taken++) {
        const weft_status_t status = flow->receive != NULL
                                         ? weft_request_test(flow->receive)
                                         : weft_tag_recv(flow->worker, buffers[flow->source], LONGEST,
                                                         &filter, &flow->info, NULL, &flow->receive);
        if (must(status) == WEFT_IN_PROGRESS) return;
        weft_request_free(flow->receive);
        flow->receive = NULL;
        flow->answers++;
        flow->has_stopped = flow->info.tag == LAST;
        if (!leads || flow->info.tag == NOISE) say(flow, flow->info.tag);
    }
}

/* Half a round trip on `timed`, while `busy`, if given, has `window` messages going round. */
static double latency(flow_t* timed, int pings, flow_t* busy, int window) {
    for (int i = 0; leads && i < window; i++) say(busy, NOISE);
    double start = 0;
    timed->answers = 0;
    timed->has_stopped = false;
    for (long sent = 0; !timed->has_stopped;) {
        if (leads && timed->answers == sent) {
            if (sent == pings) start = now(); /* the first half warms up */
            say(timed, ++sent == 2L * pings ? LAST : PING);
        }
        weft_worker_progress(timed->worker);
        serve(timed);
        if (busy == NULL) continue;
        if (busy->worker != timed->worker) weft_worker_progress(busy->worker);
        serve(busy);
    }
    return (now() - start) / pings / 2;
}

typedef struct {
    const char* name;
    const char* transports; /* of the measured worker */
    bool has_tcp_peer;
    bool times_tcp;
    int window; /* of shared-memory messages meanwhile */
    int size;
    int baseline;
} row_t;

static const row_t rows[] = {
    {"shm, with TCP off", "WEFT_TLS=self,shm", false, false, 0, 0, 0},
    {"shm, with TCP on", "WEFT_TLS=all", false, false, 0, 0, 0},
    {"shm, with an idle TCP peer", "WEFT_TLS=all", true, false, 0, 0, 0},
    {"TCP, with an idle shm peer", "WEFT_TLS=all", true, true, 0, 0, 3},
    {"TCP, beside a shm ping-pong", "WEFT_TLS=all", true, true, 1, 8, 3},
    {"TCP, beside a shm stream of 8 B", "WEFT_TLS=all", true, true, WINDOW, 8, 3},
    {"TCP, beside a shm stream of 4 KiB", "WEFT_TLS=all", true, true, WINDOW, 4 << 10, 3},
    {"TCP, beside a shm stream of 64 KiB", "WEFT_TLS=all", true, true, WINDOW, 64 << 10, 3},
    {"TCP, beside a shm stream of 1 MiB", "WEFT_TLS=all", true, true, 2, LONGEST, 3},
};
enum { ROWS = sizeof rows / sizeof *rows };

/* With new workers each time, since the place of a ring in memory changes its latency by some percent. */
static double measure(const row_t* row) {
    const node_t near = new_node(leads ? row->transports : "WEFT_TLS=shm");
    const node_t far = leads ? near : new_node("WEFT_TLS=tcp");
    flow_t shm = new_flow(near, 0);
    flow_t tcp = row->has_tcp_peer ? new_flow(far, 1) : shm;
    if (row->has_tcp_peer) latency(&tcp, 1, NULL, 0);
    double result = latency(&shm, row->times_tcp ? 1 : SHM_PINGS, NULL, 0);
    shm.has_stopped = false;
    shm.noise_size = (size_t)row->size;
    if (row->times_tcp) result = latency(&tcp, TCP_PINGS, row->window != 0 ? &shm : NULL, row->window);
    char done = 0;
    if (write(line, &done, 1) != 1 || read(line, &done, 1) != 1) exit(1);
    free_node(near);
    if (!leads) free_node(far);
    return result;
}

static int by_value(const void* one, const void* other) {
    return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

static double median(double* values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

static void take_core(int index) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && index-- != 0) CPU_CLR(core, &cores);
    }
    sched_setaffinity(0, sizeof cores, &cores);
}

int main(int argc, char** argv) {
    static double times[ROWS][MOST_ROUNDS];
    static double ratios[ROWS][MOST_ROUNDS];
    const size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 100;
    int ends[2];
    if (rounds < 1 || rounds > MOST_ROUNDS || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
        (void)fprintf(stderr, "usage: mixed_lanes [ROUNDS], with 1 to %d rounds\n", MOST_ROUNDS);
        return 2;
    }
    leads = fork() != 0;
    line = ends[leads];
    close(ends[!leads]);
    take_core(leads);
    memset(message, 1, sizeof message);
    for (size_t round = 0; round < rounds; round++) {
        for (int row = 0; row < ROWS; row++) {
            times[row][round] = measure(&rows[row]);
            ratios[row][round] = times[row][round] / times[rows[row].baseline][round];
        }
    }
    if (!leads) return 0;
    printf("| Latency at 8 bytes | Median, us | Median ratio within a round |\n|---|---|---|\n");
    for (int row = 0; row < ROWS; row++)
        printf("| %s | %.3g | %.3f |\n", rows[row].name, median(times[row], rounds) * 1e6,
               median(ratios[row], rounds));
    wait(NULL);
    return 0;
}
