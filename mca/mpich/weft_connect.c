/* The two messages between the leaders of MPI_Comm_connect and MPI_Comm_accept: a call, and its answer. */
#include "weft_netmod.h"

/* Whom this thread just called. MPICH's arguments do not tell a wait for a call from one for an answer. */
static _Thread_local MPIDI_WEFT_route_t* called;
static _Thread_local uint64_t called_gpid;

static void poll_until_quiet(void) {
    enum { QUIET_POLLS = 64, MOST_POLLS = 100000 };
    for (int polls = 0, quiet = 0; quiet < QUIET_POLLS && polls < MOST_POLLS; polls++)
        quiet = weft_worker_progress(MPIDI_WEFT_worker(0)) == 0 ? quiet + 1 : 0;
}

/* With the lock held. Gives the request up after `timeout` seconds, unless that is 0. A receive then ends at
 * once, but a send only once the peer has let go of it, which this does not wait for. */
static int wait_for(weft_status_t status, weft_request_t* request, int timeout, bool is_send) {
    const double start = PMPI_Wtime();
    int result = MPI_SUCCESS;
    while (status == WEFT_IN_PROGRESS && (result == MPI_SUCCESS || !is_send)) {
        result = MPIDI_WEFT_first_error(result, MPIDI_WEFT_poll_all(0));
        if (result == MPI_SUCCESS && timeout > 0 && PMPI_Wtime() - start > timeout)
            result = MPIDI_WEFT_fail(MPI_ERR_PORT,
                                     "the other side did not turn up in time; raise the info key timeout");
        if (result != MPI_SUCCESS) {
            weft_request_cancel(request);
            /* The word of it leaves in a progress, and the program may make none for long. */
            poll_until_quiet();
        }
        status = weft_request_test(request);
    }
    if (status == WEFT_OK)
        result = MPI_SUCCESS;
    else if (result == MPI_SUCCESS)
        result = MPIDI_WEFT_fail(MPI_ERR_PORT, weft_last_error());
    weft_request_free(request);
    return result;
}

static void free_copy(void* copy, weft_status_t status) {
    (void)status;
    MPL_free(copy);
}

/* A call is synchronous, so that one that was given up is not left for the server's next accept. */
static int send_to(MPIDI_av_entry_t* peer, bool is_call, int tag, const void* bytes, int size, int timeout) {
    MPIDI_WEFT_route_t* route = peer->netmod.weft.routes;
    if (route->endpoint != NULL && route->card->is_door && weft_endpoint_status(route->endpoint) < WEFT_OK) {
        /* What made it fail may have passed. */
        weft_endpoint_close(route->endpoint, NULL, NULL);
        route->endpoint = NULL;
    }
    weft_endpoint_t* endpoint = NULL;
    const int result = MPIDI_WEFT_endpoint(peer, 0, &endpoint);
    if (result != MPI_SUCCESS) return result;
    void* copy = MPL_malloc(size, MPL_MEM_BUFFER);
    if (copy == NULL) return MPIDI_WEFT_no_memory();
    memcpy(copy, bytes, size);

    const int context = is_call ? MPIDI_WEFT_CONNECT_CONTEXT : MPIDI_WEFT_ACCEPT_CONTEXT;
    const weft_op_params_t params = {
        .size = sizeof params, .flags = is_call ? WEFT_OP_SYNC : 0, .callback = free_copy, .user_data = copy};
    weft_request_t* request = NULL;
    const weft_status_t status = weft_tag_send(endpoint, copy, size, MPIDI_WEFT_tag(context, tag),
                                               (uint32_t)MPIDI_WEFT_state.id, &params, &request);
    if (status != WEFT_IN_PROGRESS) MPL_free(copy);
    return wait_for(status, request, timeout, true);
}

int MPIDI_WEFT_dynamic_send(uint64_t remote_gpid, int tag, const void* buf, int size, int timeout) {
    MPIDI_av_entry_t* peer =
        &MPIDIU_get_av(MPIDIU_GPID_GET_AVTID(remote_gpid), MPIDIU_GPID_GET_LPID(remote_gpid));
    const bool is_call = size != sizeof(MPIR_Context_id_t);
    MPIDI_WEFT_lock(0);
    const int result = send_to(peer, is_call, tag, buf, size, timeout);
    MPIDI_WEFT_unlock(0);
    called = result == MPI_SUCCESS && is_call ? peer->netmod.weft.routes : NULL;
    called_gpid = remote_gpid;
    if (result == MPI_SUCCESS && !is_call) MPIDI_WEFT_expect_introduction(remote_gpid);
    return result;
}

int MPIDI_WEFT_dynamic_recv(int tag, void* buf, int size, int timeout) {
    const MPIDI_WEFT_route_t* server = called;
    weft_request_t* request = NULL;
    weft_status_t status = WEFT_OK;
    called = NULL;
    MPIDI_WEFT_lock(0);
    if (server != NULL) {
        const weft_tag_filter_t answer = {MPIDI_WEFT_tag(MPIDI_WEFT_ACCEPT_CONTEXT, tag), UINT64_MAX,
                                          (uint32_t)server->card->id, UINT32_MAX};
        status = weft_tag_recv_from(server->endpoint, buf, size, &answer, NULL, NULL, &request);
    } else {
        /* A call that was given up while this process was away lies ahead of the word that withdraws it. */
        poll_until_quiet();
        const weft_tag_filter_t call = {MPIDI_WEFT_tag(MPIDI_WEFT_CONNECT_CONTEXT, tag), UINT64_MAX, 0, 0};
        status = weft_tag_recv(MPIDI_WEFT_worker(0), buf, size, &call, NULL, NULL, &request);
    }
    const int result = wait_for(status, request, timeout, false);
    MPIDI_WEFT_unlock(0);
    if (result == MPI_SUCCESS && server != NULL) MPIDI_WEFT_expect_introduction(called_gpid);
    return result;
}
