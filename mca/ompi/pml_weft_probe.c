/* Probes and matched probes. */
#include "pml_weft.h"

/* `handle` is NULL for a plain probe. */
static int look(int rank, int tag, ompi_communicator_t* comm, bool wait, int* found, ompi_message_t** handle,
                ompi_status_public_t* result) {
    /* Allocated first: a message that has left matching cannot be put back. */
    ompi_message_t* message = handle != NULL ? ompi_message_alloc() : NULL;
    if (handle != NULL && message == NULL) return MPI_ERR_NO_MEM;

    const weft_tag_filter_t filter = mca_pml_weft_filter(comm, rank, tag);
    weft_tag_info_t info;
    weft_message_t* taken = NULL;
    weft_status_t status = WEFT_NONE;
    for (bool last = false;; last = !wait) {
        status = weft_tag_probe(mca_pml_weft.worker, &filter, &info, handle != NULL ? &taken : NULL);
        if (status != WEFT_NONE || last) break;
        opal_progress();
    }
    *found = status == WEFT_OK;
    if (*found) mca_pml_weft_set_status(result, &info);

    if (handle != NULL && *found) {
        OBJ_RETAIN(comm);
        message->comm = comm;
        message->req_ptr = taken;
        message->peer = (int)info.source;
        message->count = info.length;
        *handle = message;
    } else if (handle != NULL) {
        ompi_message_return(message);
        *handle = MPI_MESSAGE_NULL;
    }
    return status == WEFT_NONE ? MPI_SUCCESS : mca_pml_weft_error(status);
}

int mca_pml_weft_probe(int rank, int tag, ompi_communicator_t* comm, ompi_status_public_t* status) {
    int found = 0;
    return look(rank, tag, comm, true, &found, NULL, status);
}

int mca_pml_weft_iprobe(int rank, int tag, ompi_communicator_t* comm, int* found,
                        ompi_status_public_t* status) {
    return look(rank, tag, comm, false, found, NULL, status);
}

int mca_pml_weft_mprobe(int rank, int tag, ompi_communicator_t* comm, ompi_message_t** message,
                        ompi_status_public_t* status) {
    int found = 0;
    return look(rank, tag, comm, true, &found, message, status);
}

int mca_pml_weft_improbe(int rank, int tag, ompi_communicator_t* comm, int* found, ompi_message_t** message,
                         ompi_status_public_t* status) {
    return look(rank, tag, comm, false, found, message, status);
}
