/* The pair on weft. */
#include <stdio.h>
#include <stdlib.h>

#include <weft/weft.h>

#include "pair.h"

static weft_worker_t* sender;
static weft_worker_t* receiver;
static weft_endpoint_t* endpoint;
static weft_request_t* request;

static weft_status_t must(weft_status_t status) {
    if (status >= 0) return status;
    (void)fprintf(stderr, "%s\n", weft_last_error());
    exit(1);
}

static weft_worker_t* new_worker(void) {
    weft_context_t* context = NULL;
    weft_worker_t* worker = NULL;
    must(weft_context_create(NULL, &context));
    must(weft_worker_create(context, NULL, &worker));
    return worker;
}

void open_pair(void) {
    const void* address = NULL;
    size_t length = 0;
    sender = new_worker();
    receiver = new_worker();
    must(weft_worker_address(receiver, &address, &length));
    must(weft_endpoint_create(sender, address, length, NULL, &endpoint));
}

void start_send(const uint64_t* word) { must(weft_tag_send(endpoint, word, sizeof *word, 0, 0, NULL, NULL)); }

void start_receive(uint64_t* word) {
    static const weft_tag_filter_t filter = {.tag_mask = UINT64_MAX, .source_mask = UINT32_MAX};
    must(weft_tag_recv(receiver, word, sizeof *word, &filter, NULL, NULL, &request));
}

void poll_sender(void) { weft_worker_progress(sender); }

bool poll_receiver(void) {
    weft_worker_progress(receiver);
    if (must(weft_request_test(request)) == WEFT_IN_PROGRESS) return false;
    weft_request_free(request);
    return true;
}
