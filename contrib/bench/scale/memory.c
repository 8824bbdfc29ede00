/* The rows that count memory. */
#include <malloc.h>
#include <stdio.h>

#include "scale.h"

/* A page that two workers map counts once. */
static double resident_bytes(void) {
    char line[256];
    double kibibytes = 0;
    FILE* file = fopen("/proc/self/smaps_rollup", "re");
    while (file != NULL && fgets(line, sizeof line, file) != NULL &&
           sscanf(line, "Pss: %lf", &kibibytes) != 1) {
    }
    if (file != NULL) (void)fclose(file);
    return kibibytes * 1024;
}

double unused_endpoint(size_t endpoints) {
    weft_worker_t** workers = new_workers("self,shm,tcp", 2);
    const size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < endpoints; i++) reach(workers[0], workers[1]);
    return (double)(mallinfo2().uordblks - before) / (double)endpoints;
}

/* The messages are too short for the pool, and each ring takes several laps of them. */
static double active_peer(const char* transport, size_t ranks) {
    weft_worker_t** workers = new_workers(transport, ranks + 2);
    pass_message(reach(workers[ranks], workers[ranks + 1]), workers[ranks], workers[ranks + 1], 300);
    const double before = resident_bytes();
    for (size_t from = 0; from < ranks; from++) {
        for (size_t to = 0; to < ranks; to++) {
            weft_endpoint_t* endpoint = reach(workers[from], workers[to]);
            for (int i = 0; i < 200 && to != from; i++)
                pass_message(endpoint, workers[from], workers[to], 300);
        }
    }
    return (resident_bytes() - before) / (double)(ranks * (ranks - 1));
}

double local_peer(size_t ranks) { return active_peer("shm", ranks); }
double tcp_peer(size_t ranks) { return active_peer("tcp", ranks); }

/* What the receiver takes beyond its default budget, for each of so many sends of 4 KiB, when the last is
 * received first. */
double posted_send(size_t sends) {
    static char message[4096];
    const double budget = 256 << 20;
    weft_worker_t** workers = new_workers("shm", 2);
    weft_endpoint_t* endpoint = reach(workers[0], workers[1]);
    pass_message(endpoint, workers[0], workers[1], 8);
    const size_t stride = weft_request_size();
    char* requests = allocate(sends, stride);
    const struct mallinfo2 before = mallinfo2();
    for (size_t tag = 0; tag < sends; tag++) {
        const weft_op_params_t params = {.size = sizeof params, .request_memory = requests + tag * stride};
        must(weft_tag_send(endpoint, message, sizeof message, tag, 0, &params, NULL));
    }
    pass_message(endpoint, workers[0], workers[1], 8);
    const weft_tag_filter_t last = exactly(sends - 1);
    must(weft_tag_probe(workers[1], &last, &(weft_tag_info_t){0}, NULL));
    const struct mallinfo2 after = mallinfo2();
    const double grown = (double)(after.uordblks + after.hblkhd - before.uordblks - before.hblkhd);
    return (grown - budget) / (double)sends;
}
