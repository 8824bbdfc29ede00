/* Receives and probes. */
#include "weft_data.h"
#include "weft_request.h"

_Static_assert(sizeof(weft_tag_info_t) <= sizeof((MPIDI_WEFT_request_t*)NULL)->info, "see weft_pre.h");

static inline weft_tag_info_t* info_of(MPIR_Request* request) {
    return (weft_tag_info_t*)MPIDI_WEFT_part(request)->info;
}

/* The bits that tell of a failed collective never count. MPI_ANY_TAG does not match a collective's tag. */
static inline weft_tag_filter_t filter_for(uint64_t tag, int source) {
    const uint32_t usable = MPIR_TAG_USABLE_BITS;
    const bool any_tag = (int32_t)tag == MPI_ANY_TAG;
    const uint64_t context = ~(uint64_t)UINT32_MAX;
    return (weft_tag_filter_t){.tag = any_tag ? tag & context : tag,
                               .tag_mask = context | MPIR_TAG_COLL_BIT | (any_tag ? 0 : usable),
                               .source = (uint32_t)source,
                               .source_mask = source == MPI_ANY_SOURCE ? 0 : UINT32_MAX};
}

static inline void set_status(MPI_Status* status, const weft_tag_info_t* info) {
    status->MPI_SOURCE = (int)info->source;
    status->MPI_TAG = (int)(uint32_t)info->tag;
    MPIR_STATUS_SET_COUNT(*status, (MPI_Count)info->length);
}

static __attribute__((noinline)) void conclude(MPIR_Request* request, weft_status_t status) {
    MPIDI_WEFT_request_t* part = MPIDI_WEFT_part(request);
    const bool has_data = status == WEFT_OK || status == WEFT_ERR_TRUNCATED;
    int result = status == WEFT_ERR_CANCELED ? MPI_SUCCESS : MPIDI_WEFT_error(status);
    if (part->packed != NULL) {
        const size_t length = has_data ? info_of(request)->length : 0;
        result = MPIDI_WEFT_first_error(result, MPIDI_WEFT_unpack(&part->unpacked, part->packed, length));
    }
    set_status(&request->status, has_data ? info_of(request) : &(weft_tag_info_t){.source = MPI_ANY_SOURCE});
    MPIR_STATUS_SET_CANCEL_BIT(request->status, status == WEFT_ERR_CANCELED);
    request->status.MPI_ERROR = result;
}

static void received(void* request, weft_status_t status);

/* A process of another job may finalize while receives from it are posted, which are then still to be
 * cancelled. */
static __attribute__((cold)) bool stays_posted(MPIR_Request* request) {
    const weft_tag_filter_t nothing = {MPIDI_WEFT_tag(MPIDI_WEFT_END_CONTEXT, 0), UINT64_MAX, 0, 0};
    const weft_op_params_t params = {.size = sizeof params, .callback = received, .user_data = request};
    return weft_tag_recv(MPIDI_WEFT_worker(MPIDI_Request_get_vci(request)), NULL, 0, &nothing, NULL, &params,
                         &MPIDI_WEFT_part(request)->active) == WEFT_IN_PROGRESS;
}

static inline __attribute__((always_inline)) void complete(MPIR_Request* request, weft_status_t status) {
    if (likely(status == WEFT_OK && MPIDI_WEFT_part(request)->packed == NULL))
        set_status(&request->status, info_of(request));
    else if (status == WEFT_ERR_PEER_CLOSED && stays_posted(request))
        return;
    else
        conclude(request, status);
    MPIDI_WEFT_finish_request(request);
}

static void received(void* request, weft_status_t status) {
    if (MPIDI_WEFT_state.is_ending) return;
    weft_request_free(MPIDI_WEFT_part(request)->active);
    complete(request, status);
}

/* Completes the request if it fails. */
static inline __attribute__((always_inline)) bool make_room(MPIR_Request* request,
                                                            const MPIDI_WEFT_buffer_t* buffer,
                                                            MPIDI_WEFT_bytes_t* bytes) {
    MPIDI_WEFT_request_t* part = MPIDI_WEFT_part(request);
    *bytes = MPIDI_WEFT_bytes(buffer);
    part->packed = NULL;
    if (likely(bytes->is_plain)) return true;
    part->unpacked = *buffer;
    request->status.MPI_ERROR = MPIDI_WEFT_stage(buffer, bytes, &part->packed);
    if (request->status.MPI_ERROR == MPI_SUCCESS) return true;
    set_status(&request->status, &(weft_tag_info_t){.source = MPI_ANY_SOURCE});
    MPIDI_WEFT_finish_request(request);
    return false;
}

int MPIDI_WEFT_receive(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, int source, MPIR_Comm* comm,
                       MPIDI_av_entry_t* peer, MPIR_Request** handle) {
    const int vci = MPIDI_WEFT_vci(comm);
    MPIDI_WEFT_lock(vci);
    MPIR_Request* request = *handle = MPIDI_WEFT_new_request(MPIR_REQUEST_KIND__RECV, vci, comm);
    MPIDI_WEFT_bytes_t bytes;
    if (likely(request != NULL && make_room(request, buffer, &bytes))) {
        const weft_tag_filter_t filter = filter_for(tag, source);
        const weft_op_params_t params = {.size = sizeof params, .callback = received, .user_data = request};
        weft_request_t** active = &MPIDI_WEFT_part(request)->active;
        /* If this rank has sent to the source, the receive fails with it, and does not hang. */
        weft_endpoint_t* sender = peer != NULL ? MPIDI_WEFT_known_endpoint(peer, vci) : NULL;
        const weft_status_t status = sender != NULL
                                         ? weft_tag_recv_from(sender, bytes.address, bytes.length, &filter,
                                                              info_of(request), &params, active)
                                         : weft_tag_recv(MPIDI_WEFT_worker(vci), bytes.address, bytes.length,
                                                         &filter, info_of(request), &params, active);
        if (status != WEFT_IN_PROGRESS) complete(request, status);
    }
    MPIDI_WEFT_unlock(vci);
    return likely(request != NULL) ? MPI_SUCCESS : MPIDI_WEFT_no_request();
}

int MPIDI_WEFT_receive_message(const MPIDI_WEFT_buffer_t* buffer, MPIR_Request* message) {
    const int vci = MPIDI_Request_get_vci(message);
    MPIDI_WEFT_request_t* part = MPIDI_WEFT_part(message);
    MPIDI_WEFT_bytes_t bytes;
    MPIDI_WEFT_lock(vci);
    if (make_room(message, buffer, &bytes)) {
        const weft_op_params_t params = {.size = sizeof params, .callback = received, .user_data = message};
        const weft_status_t status =
            weft_tag_recv_message(MPIDI_WEFT_worker(vci), bytes.address, bytes.length, part->message,
                                  info_of(message), &params, &part->active);
        if (status != WEFT_IN_PROGRESS) complete(message, status);
    }
    MPIDI_WEFT_unlock(vci);
    return MPI_SUCCESS;
}

/* The request comes before the message leaves matching, since it cannot be put back. */
static int take_message(int vci, const weft_tag_filter_t* filter, MPIR_Comm* comm, MPIR_Request** handle) {
    MPIR_Request* request = *handle = MPIDI_WEFT_new_request(MPIR_REQUEST_KIND__MPROBE, vci, comm);
    if (request == NULL) return MPIDI_WEFT_no_request();
    return MPIDI_WEFT_error(
        weft_tag_probe(MPIDI_WEFT_worker(vci), filter, info_of(request), &MPIDI_WEFT_part(request)->message));
}

int MPIDI_WEFT_probe(uint64_t tag, int source, MPIR_Comm* comm, int* found, MPIR_Request** message,
                     MPI_Status* result) {
    const int vci = MPIDI_WEFT_vci(comm);
    const weft_tag_filter_t filter = filter_for(tag, source);
    weft_tag_info_t info;
    if (message != NULL) *message = NULL;
    MPIDI_WEFT_lock(vci);
    const weft_status_t status = weft_tag_probe(MPIDI_WEFT_worker(vci), &filter, &info, NULL);
    *found = status == WEFT_OK;
    const int error =
        *found && message != NULL ? take_message(vci, &filter, comm, message) : MPIDI_WEFT_error(status);
    MPIDI_WEFT_unlock(vci);
    if (*found && result != MPI_STATUS_IGNORE) {
        MPIR_STATUS_SET_CANCEL_BIT(*result, FALSE);
        set_status(result, &info);
    }
    return error;
}

/* MPI_Intercomm_merge works on an interim communicator, whose context may be that of the merge before, with
 * the ranks in another order. A rank that is still in that one must not receive this one's messages. */
int MPIDI_WEFT_mpi_comm_commit_post_hook(MPIR_Comm* comm) {
    enum { INTERIM_OF_A_MERGE = 3 };
    if (MPIR_CONTEXT_READ_FIELD(SUBCOMM, comm->context_id) != INTERIM_OF_A_MERGE) return MPI_SUCCESS;
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    return MPIR_Barrier_intra_dissemination(comm, &failure);
}
