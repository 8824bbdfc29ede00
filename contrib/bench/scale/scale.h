/* How weft's costs grow with the size of a job. Each row runs in a process of its own, with all its workers.
 */
#ifndef WEFT_BENCH_SCALE_H
#define WEFT_BENCH_SCALE_H

#include <stdbool.h>
#include <stdlib.h>

#include <weft/weft.h>

weft_status_t must(weft_status_t status);
void* allocate(size_t count, size_t size);
double now(void);

/* `count` workers of one context, which has only that transport. */
weft_worker_t** new_workers(const char* transport, size_t count);
weft_endpoint_t* reach(weft_worker_t* from, weft_worker_t* to);

/* Drives the two workers until one message has gone from one to the other. */
void pass_message(weft_endpoint_t* endpoint, weft_worker_t* from, weft_worker_t* to, size_t size);

static inline weft_tag_filter_t exactly(uint64_t tag) { return (weft_tag_filter_t){tag, UINT64_MAX, 0, 0}; }

/* memory.c: bytes */
double unused_endpoint(size_t endpoints);
double local_peer(size_t ranks);
double tcp_peer(size_t ranks);
double posted_send(size_t sends);

/* time.c: nanoseconds, a share, and messages per microsecond */
double idle_poll_shm(size_t peers);
double idle_poll_tcp(size_t peers);
double match_posted(size_t depth);
double match_unexpected(size_t depth);
double least_share(size_t senders);
double rate_on_self(size_t threads);

#endif
