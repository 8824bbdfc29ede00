/* Sends. Most are small and complete at once, so each first tries to do without a request. */
#include "weft_data.h"
#include "weft_request.h"

/* A deferred send is in progress, so a blocking call sends it off as soon as it waits. */
static inline uint64_t flags_of(MPIDI_WEFT_send_mode_t mode) {
    if (mode == MPIDI_WEFT_COLLECTIVE) return 0;
    return mode == MPIDI_WEFT_SYNCHRONOUS ? WEFT_OP_SYNC : WEFT_OP_DEFER;
}

static void sent(void* user_data, weft_status_t status) {
    MPIR_Request* request = user_data;
    if (MPIDI_WEFT_state.is_ending) return;
    weft_request_free(MPIDI_WEFT_part(request)->active);
    if (unlikely(MPIDI_WEFT_part(request)->packed != NULL)) MPL_free(MPIDI_WEFT_part(request)->packed);
    if (unlikely(status == WEFT_ERR_CANCELED)) {
        MPIR_STATUS_SET_CANCEL_BIT(request->status, TRUE);
    } else {
        request->status.MPI_ERROR = MPIDI_WEFT_error(status);
    }
    MPIDI_WEFT_finish_request(request);
}

static int start(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, MPIR_Comm* comm, MPIDI_av_entry_t* peer,
                 MPIDI_WEFT_send_mode_t mode, int vci, MPIR_Request** handle) {
    weft_endpoint_t* endpoint = NULL;
    int result = MPIDI_WEFT_endpoint(peer, vci, &endpoint);
    if (result != MPI_SUCCESS) return result;
    MPIR_Request* request = MPIDI_WEFT_new_request(MPIR_REQUEST_KIND__SEND, vci, comm);
    if (request == NULL) return MPIDI_WEFT_no_request();

    MPIDI_WEFT_request_t* part = MPIDI_WEFT_part(request);
    MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(buffer);
    const weft_op_params_t params = {
        .size = sizeof params, .flags = flags_of(mode), .callback = sent, .user_data = request};
    weft_status_t status = WEFT_OK;
    part->active = NULL;
    result = MPIDI_WEFT_pack(buffer, &bytes, &part->packed);
    if (result == MPI_SUCCESS)
        status =
            weft_tag_send(endpoint, bytes.address, bytes.length, tag, comm->rank, &params, &part->active);
    if (status != WEFT_IN_PROGRESS) sent(request, status);
    if (result == MPI_SUCCESS)
        *handle = request;
    else
        MPIR_Request_free_unsafe(request);
    return result;
}

static __attribute__((noinline)) int send_with_request(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag,
                                                       MPIR_Comm* comm, MPIDI_av_entry_t* peer,
                                                       MPIDI_WEFT_send_mode_t mode, MPIR_Request** handle) {
    const int vci = MPIDI_WEFT_vci(comm);
    MPIDI_WEFT_lock(vci);
    const int result = start(buffer, tag, comm, peer, mode, vci, handle);
    MPIDI_WEFT_unlock(vci);
    return result;
}

/* Any failure shows again in the full attempt that follows. */
static inline bool sent_at_once(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, const MPIR_Comm* comm,
                                const MPIDI_av_entry_t* peer, MPIDI_WEFT_send_mode_t mode) {
    enum { WORTH_TRYING = 32 * 1024 };
    static const weft_op_params_t params[] = {
        [MPIDI_WEFT_STANDARD] = {.size = sizeof *params, .flags = WEFT_OP_IMMEDIATE | WEFT_OP_DEFER},
        [MPIDI_WEFT_COLLECTIVE] = {.size = sizeof *params, .flags = WEFT_OP_IMMEDIATE}};
    const MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(buffer);
    if (mode == MPIDI_WEFT_SYNCHRONOUS || !bytes.is_plain || bytes.length >= WORTH_TRYING) return false;
    const int vci = MPIDI_WEFT_vci(comm);
    MPIDI_WEFT_lock(vci);
    weft_endpoint_t* endpoint = MPIDI_WEFT_known_endpoint(peer, vci);
    const bool has_left = endpoint != NULL && weft_tag_send(endpoint, bytes.address, bytes.length, tag,
                                                            comm->rank, &params[mode], NULL) == WEFT_OK;
    MPIDI_WEFT_unlock(vci);
    return has_left;
}

int MPIDI_WEFT_send(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, MPIR_Comm* comm, MPIDI_av_entry_t* peer,
                    MPIDI_WEFT_send_mode_t mode, MPIR_Request** handle) {
    if (unlikely(!sent_at_once(buffer, tag, comm, peer, mode)))
        return send_with_request(buffer, tag, comm, peer, mode, handle);
    *handle = MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    return MPI_SUCCESS;
}

int MPIDI_WEFT_cancel(MPIR_Request* request) {
    if (!MPIR_Request_is_complete(request)) weft_request_cancel(MPIDI_WEFT_part(request)->active);
    return MPI_SUCCESS;
}
