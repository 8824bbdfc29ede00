/* MPICH's active messages on weft's, under the same ids. They carry MPI_Win_complete's notices, partitioned
 * messages, and the accesses that weft has no form for. */
#include "weft_data.h"

enum { LONGEST_HEADER = 1024 };

static MPI_Aint header_limit;

MPI_Aint MPIDI_WEFT_am_header_limit(void) { return header_limit; }

static void note_error(int vci, int error) {
    MPIDI_WEFT_channel_t* channel = &MPIDI_WEFT_state.channels[vci];
    channel->error = MPIDI_WEFT_first_error(channel->error, error);
}

static weft_status_t arrived(void* user_data, const weft_am_message_t* message) {
    const int vci = (int)(intptr_t)user_data;
    /* weft's headers may have any alignment. */
    _Alignas(max_align_t) char header[LONGEST_HEADER];
    if (message->header_length > sizeof header || MPIDIG_global.target_msg_cbs[message->id] == NULL)
        return WEFT_ERR_NO_HANDLER;
    memcpy(header, message->header, message->header_length);
    uint32_t attributes = 0;
    MPIDIG_AM_ATTR_SET_VCIS(attributes, vci, vci);
    note_error(vci, MPIDIG_global.target_msg_cbs[message->id](header, (void*)message->data,
                                                              (MPI_Aint)message->length, attributes, NULL));
    return WEFT_OK;
}

int MPIDI_WEFT_install_handlers(int vci) {
    weft_worker_info_t info = {.size = sizeof info};
    const weft_handler_params_t params = {sizeof params, WEFT_HANDLER_WHOLE, (void*)(intptr_t)vci};
    weft_status_t status = weft_worker_query(MPIDI_WEFT_worker(vci), &info);
    header_limit = (MPI_Aint)MPL_MIN(info.max_am_header, LONGEST_HEADER);
    for (int id = 0; id < MPIDI_AM_HANDLERS_MAX && status == WEFT_OK; id++)
        status = weft_am_set_handler(MPIDI_WEFT_worker(vci), id, arrived, &params);
    return MPIDI_WEFT_error(status);
}

/* Only the answers to these sends are waited for, so an error goes to whoever polls next. */
static void header_sent(void* vci, weft_status_t status) {
    if (!MPIDI_WEFT_state.is_ending) note_error((int)(intptr_t)vci, MPIDI_WEFT_error(status));
}

static void data_sent(void* user_data, weft_status_t status) {
    MPIR_Request* request = user_data;
    if (MPIDI_WEFT_state.is_ending) return;
    const MPIDI_WEFT_am_request_t* part = &MPIDIG_REQUEST(request, netmod_am).weft;
    const int vci = MPIDI_Request_get_vci(request);
    MPL_free(part->packed);
    note_error(vci, MPIDI_WEFT_error(status));
    note_error(vci, MPIDIG_global.origin_cbs[part->handler](request));
}

int MPIDI_WEFT_am_send(MPIDI_av_entry_t* peer, int vci, int handler, const void* header,
                       MPI_Aint header_length, const MPIDI_WEFT_buffer_t* data, MPIR_Request* request) {
    weft_endpoint_t* endpoint = NULL;
    int result = MPIDI_WEFT_endpoint(peer, vci, &endpoint);
    if (result != MPI_SUCCESS) return result;
    if (request == NULL) {
        const weft_op_params_t params = {
            .size = sizeof params, .callback = header_sent, .user_data = (void*)(intptr_t)vci};
        return MPIDI_WEFT_error(
            weft_am_send(endpoint, handler, header, header_length, NULL, 0, &params, NULL));
    }

    MPIDI_WEFT_am_request_t* part = &MPIDIG_REQUEST(request, netmod_am).weft;
    MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(data);
    part->handler = handler;
    result = MPIDI_WEFT_pack(data, &bytes, &part->packed);
    if (result != MPI_SUCCESS) {
        MPL_free(part->packed);
        return result;
    }
    const weft_op_params_t params = {.size = sizeof params, .callback = data_sent, .user_data = request};
    const weft_status_t status =
        weft_am_send(endpoint, handler, header, header_length, bytes.address, bytes.length, &params, NULL);
    if (status != WEFT_IN_PROGRESS) data_sent(request, WEFT_OK);
    return MPIDI_WEFT_error(status);
}
