/* The pair on UCX. */
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#include "pair.h"

static const ucp_request_param_t plain;
static ucp_worker_h sender;
static ucp_worker_h receiver;
static ucp_ep_h endpoint;
static void* request;

static ucs_status_t must(ucs_status_t status) {
    if (status >= 0) return status;
    (void)fprintf(stderr, "%s\n", ucs_status_string(status));
    exit(1);
}

static ucp_worker_h new_worker(void) {
    ucp_context_h context = NULL;
    ucp_worker_h worker = NULL;
    must(ucp_init(&(ucp_params_t){.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG}, NULL,
                  &context));
    must(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    return worker;
}

void open_pair(void) {
    ucp_address_t* address = NULL;
    size_t length = 0;
    sender = new_worker();
    receiver = new_worker();
    must(ucp_worker_get_address(receiver, &address, &length));
    must(ucp_ep_create(
        sender, &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address},
        &endpoint));
}

void start_send(const uint64_t* word) {
    void* started = ucp_tag_send_nbx(endpoint, word, sizeof *word, 0, &plain);
    if (must(UCS_PTR_STATUS(started)) == UCS_INPROGRESS) ucp_request_free(started);
}

void start_receive(uint64_t* word) {
    request = ucp_tag_recv_nbx(receiver, word, sizeof *word, 0, UINT64_MAX, &plain);
    must(UCS_PTR_STATUS(request));
}

void poll_sender(void) { ucp_worker_progress(sender); }

bool poll_receiver(void) {
    ucp_worker_progress(receiver);
    if (must(ucp_request_check_status(request)) == UCS_INPROGRESS) return false;
    ucp_request_free(request);
    return true;
}
