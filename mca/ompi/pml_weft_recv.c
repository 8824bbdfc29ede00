/* Receives, by source and tag or of a message that a matched probe gave. */
#include "pml_weft_request.h"

/* What a receive is for: a message that a probe gave, or else whatever the filter matches. */
typedef struct {
    weft_message_t* message;
    /* Set if this rank has sent to it. The receive then fails with it, and does not hang. */
    weft_endpoint_t* sender;
    weft_tag_filter_t filter;
} wanted_t;

static inline wanted_t wanted_from(const ompi_communicator_t* comm, int rank, int tag) {
    return (wanted_t){NULL, rank != MPI_ANY_SOURCE ? mca_pml_weft_known_endpoint(comm, rank) : NULL,
                      mca_pml_weft_filter(comm, rank, tag)};
}

static inline __attribute__((always_inline)) weft_status_t post(const wanted_t* wanted,
                                                                const mca_pml_weft_data_t* data,
                                                                weft_tag_info_t* info,
                                                                const weft_op_params_t* params,
                                                                weft_request_t** request) {
    if (wanted->sender != NULL)
        return weft_tag_recv_from(wanted->sender, data->buffer, data->length, &wanted->filter, info, params,
                                  request);
    if (wanted->message == NULL)
        return weft_tag_recv(mca_pml_weft.worker, data->buffer, data->length, &wanted->filter, info, params,
                             request);
    return weft_tag_recv_message(mca_pml_weft.worker, data->buffer, data->length, wanted->message, info,
                                 params, request);
}

static inline __attribute__((always_inline)) int receive_and_wait(const wanted_t* wanted, void* buffer,
                                                                  size_t count, ompi_datatype_t* type,
                                                                  ompi_status_public_t* result) {
    opal_convertor_t convertor;
    uint64_t memory[mca_pml_weft.request_words];
    const mca_pml_weft_data_t data =
        mca_pml_weft_open_data(buffer, count, type, MCA_PML_WEFT_UNPACK, &convertor);
    const weft_op_params_t params = {
        .size = sizeof params, .datatype = data.datatype, .request_memory = memory};
    weft_tag_info_t info = {0};
    weft_request_t* request = NULL;
    weft_status_t status = post(wanted, &data, &info, &params, &request);
    if (status == WEFT_IN_PROGRESS) status = mca_pml_weft_wait(request);
    mca_pml_weft_close_data(&data, type);
    mca_pml_weft_set_status(result, &info);
    return mca_pml_weft_error(status);
}

static int start_receive(mca_pml_weft_request_t* request, const wanted_t* wanted, void* buffer, size_t count,
                         ompi_datatype_t* type) {
    mca_pml_weft_data_t data;
    if (!mca_pml_weft_activate(request, buffer, count, type, MCA_PML_WEFT_UNPACK, &data))
        return MPI_ERR_NO_MEM;
    const weft_status_t status = post(wanted, &data, &request->info, &request->params, &request->active);
    if (status != WEFT_IN_PROGRESS) mca_pml_weft_completed(request, status);
    return MPI_SUCCESS;
}

int mca_pml_weft_recv(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                      ompi_communicator_t* comm, ompi_status_public_t* status) {
    const wanted_t wanted = wanted_from(comm, rank, tag);
    return receive_and_wait(&wanted, buffer, count, type, status);
}

static __attribute__((noinline)) int irecv_in_general(void* buffer, size_t count, ompi_datatype_t* type,
                                                      int rank, int tag, ompi_communicator_t* comm,
                                                      ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft_new_request(comm);
    if (request == NULL) return MPI_ERR_NO_MEM;
    const wanted_t wanted = wanted_from(comm, rank, tag);
    return mca_pml_weft_hand_over(request, start_receive(request, &wanted, buffer, count, type), handle);
}

/* The common case first: it is what is left of irecv_in_general when only weft needs a call. */
int mca_pml_weft_irecv(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                       ompi_communicator_t* comm, ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft.spare_requests;
    if (OPAL_UNLIKELY(request == NULL || !mca_common_weft_is_plain(count, type))) {
        return irecv_in_general(buffer, count, type, rank, tag, comm, handle);
    }
    const mca_pml_weft_data_t data = mca_pml_weft_plain_data(buffer, count, type);
    const wanted_t wanted = wanted_from(comm, rank, tag);
    mca_pml_weft.spare_requests = request->next_spare;
    mca_pml_weft_init_request(request, comm);
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    request->holders = 2;
    *handle = &request->super;
    const weft_status_t status = post(&wanted, &data, &request->info, &request->params, &request->active);
    if (OPAL_UNLIKELY(status != WEFT_IN_PROGRESS)) mca_pml_weft_completed(request, status);
    return MPI_SUCCESS;
}

static int restart_receive(mca_pml_weft_request_t* request) {
    const mca_pml_weft_call_t* call = &request->rare->call;
    const wanted_t wanted = wanted_from(request->super.req_mpi_object.comm, call->rank, call->tag);
    return start_receive(request, &wanted, call->buffer, call->count, call->type);
}

int mca_pml_weft_irecv_init(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                            ompi_communicator_t* comm, ompi_request_t** handle) {
    const mca_pml_weft_call_t call = {restart_receive,           buffer, count, type, rank, tag,
                                      MCA_PML_BASE_SEND_STANDARD};
    return mca_pml_weft_persistent_request(comm, &call, handle);
}

static void free_message(ompi_message_t** message) {
    OBJ_RELEASE((*message)->comm);
    ompi_message_return(*message);
    *message = MPI_MESSAGE_NULL;
}

int mca_pml_weft_mrecv(void* buffer, size_t count, ompi_datatype_t* type, ompi_message_t** message,
                       ompi_status_public_t* status) {
    const int result =
        receive_and_wait(&(wanted_t){.message = (*message)->req_ptr}, buffer, count, type, status);
    free_message(message);
    return result;
}

int mca_pml_weft_imrecv(void* buffer, size_t count, ompi_datatype_t* type, ompi_message_t** message,
                        ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft_new_request((*message)->comm);
    if (request == NULL) return MPI_ERR_NO_MEM;
    const int result =
        start_receive(request, &(wanted_t){.message = (*message)->req_ptr}, buffer, count, type);
    if (result == MPI_SUCCESS) free_message(message);
    return mca_pml_weft_hand_over(request, result, handle);
}
