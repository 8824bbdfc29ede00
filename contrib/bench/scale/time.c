/* The rows that take time. Each gives the best of several samples. */
#include <math.h>
#include <pthread.h>

#include "scale.h"

enum { SAMPLES = 9 };

static double idle_poll(const char* transport, size_t peers) {
    enum { POLLS = 100000 };
    weft_worker_t** workers = new_workers(transport, peers + 1);
    for (size_t i = 1; i <= peers; i++)
        pass_message(reach(workers[i], workers[0]), workers[i], workers[0], 8);
    double best = INFINITY;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const double start = now();
        for (int i = 0; i < POLLS; i++) weft_worker_progress(workers[0]);
        best = fmin(best, now() - start);
    }
    return best / POLLS * 1e9;
}

double idle_poll_shm(size_t peers) { return idle_poll("shm", peers); }
double idle_poll_tcp(size_t peers) { return idle_poll("tcp", peers); }

static void post(weft_worker_t* worker, uint64_t tag) {
    const weft_tag_filter_t filter = exactly(tag);
    must(weft_tag_recv(worker, NULL, 0, &filter, NULL, NULL, NULL));
}

static void deliver(weft_worker_t* worker, weft_endpoint_t* itself, uint64_t tag) {
    must(weft_tag_send(itself, NULL, 0, tag, 0, NULL, NULL));
    weft_worker_progress(worker);
}

/* One entry of the queue, at random, is matched and replaced. */
static double match(size_t depth, bool is_posted) {
    enum { MATCHES = 200000 };
    weft_worker_t* worker = *new_workers("self", 1);
    weft_endpoint_t* itself = reach(worker, worker);
    for (size_t tag = 0; tag < depth; tag++) is_posted ? post(worker, tag) : deliver(worker, itself, tag);
    double best = INFINITY;
    uint64_t random = 1;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const double start = now();
        for (int i = 0; i < MATCHES; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            const uint64_t tag = (random >> 32) * depth >> 32;
            if (!is_posted) post(worker, tag);
            deliver(worker, itself, tag);
            if (is_posted) post(worker, tag);
        }
        best = fmin(best, now() - start);
    }
    return best / MATCHES * 1e9;
}

double match_posted(size_t depth) { return match(depth, true); }
double match_unexpected(size_t depth) { return match(depth, false); }

/* Every sender fills its lane before each of the receiver's polls. */
double least_share(size_t senders) {
    enum { RECEIVES = 1000000 };
    weft_worker_t** workers = new_workers("shm", senders + 1);
    weft_worker_t* receiver = workers[senders];
    weft_endpoint_t** endpoints = allocate(senders, sizeof *endpoints);
    double* counts = allocate(senders, sizeof *counts);
    for (size_t i = 0; i < senders; i++)
        pass_message(endpoints[i] = reach(workers[i], receiver), workers[i], receiver, 8);
    const weft_op_params_t at_once = {.size = sizeof at_once, .flags = WEFT_OP_IMMEDIATE};
    for (int received = 0; received < RECEIVES; received++) {
        weft_tag_info_t info;
        weft_request_t* receive = NULL;
        must(weft_tag_recv(receiver, NULL, 0, &(weft_tag_filter_t){0}, &info, NULL, &receive));
        while (receive != NULL && must(weft_request_test(receive)) == WEFT_IN_PROGRESS) {
            for (uint32_t i = 0; i < senders; i++) {
                weft_worker_progress(workers[i]);
                while (weft_tag_send(endpoints[i], NULL, 0, 0, i, &at_once, NULL) == WEFT_OK) {
                }
            }
            weft_worker_progress(receiver);
        }
        weft_request_free(receive);
        counts[info.source]++;
    }
    double least = INFINITY;
    for (size_t i = 0; i < senders; i++) least = fmin(least, counts[i]);
    free((void*)endpoints);
    free(counts);
    return least * (double)senders / RECEIVES;
}

enum { MESSAGES_ON_SELF = 2000000 };

static void* talk_to_itself(void* argument) {
    weft_worker_t* worker = argument;
    weft_endpoint_t* itself = reach(worker, worker);
    for (int i = 0; i < MESSAGES_ON_SELF; i++) {
        post(worker, 0);
        deliver(worker, itself, 0);
    }
    return NULL;
}

double rate_on_self(size_t threads) {
    weft_worker_t** workers = new_workers("self", threads);
    pthread_t* ids = allocate(threads, sizeof *ids);
    double best = INFINITY;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const double start = now();
        for (size_t i = 0; i < threads; i++) {
            if (pthread_create(&ids[i], NULL, talk_to_itself, workers[i]) != 0) exit(1);
        }
        for (size_t i = 0; i < threads; i++) pthread_join(ids[i], NULL);
        best = fmin(best, now() - start);
    }
    free(ids);
    return (double)threads * MESSAGES_ON_SELF / best / 1e6;
}
