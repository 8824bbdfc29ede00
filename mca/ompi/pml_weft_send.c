/* Sends in all modes. Most are small and complete at once, so each first tries to do without a request. */
#include "pml_weft_request.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"

typedef struct {
    weft_endpoint_t* endpoint;
    uint64_t tag;
    uint32_t source;
} route_t;

/* The endpoint is NULL if the peer is unreachable; the reason has then been printed. */
static inline route_t route_to(ompi_communicator_t* comm, int rank, int tag) {
    weft_endpoint_t* endpoint = mca_pml_weft_known_endpoint(comm, rank);
    if (OPAL_UNLIKELY(endpoint == NULL))
        endpoint = mca_common_weft_endpoint(ompi_comm_peer_lookup(comm, rank));
    return (route_t){endpoint, mca_pml_weft_tag(comm, tag), (uint32_t)comm->c_my_rank};
}

static inline weft_status_t post(const route_t* route, const mca_pml_weft_data_t* data,
                                 const weft_op_params_t* params, weft_request_t** request) {
    return weft_tag_send(route->endpoint, data->buffer, data->length, route->tag, route->source, params,
                         request);
}

static inline uint64_t flags_of(mca_pml_base_send_mode_t mode) {
    return mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? WEFT_OP_SYNC : 0;
}

/* Any failure shows again in the full attempt that follows. */
static inline __attribute__((always_inline)) bool sent_at_once(const void* buffer, size_t count,
                                                               const ompi_datatype_t* type, int rank, int tag,
                                                               mca_pml_base_send_mode_t mode,
                                                               ompi_communicator_t* comm,
                                                               const weft_op_params_t* params) {
    enum { WORTH_TRYING = 32 * 1024 };
    weft_endpoint_t* endpoint = mca_pml_weft_known_endpoint(comm, rank);
    if (endpoint == NULL || mode == MCA_PML_BASE_SEND_SYNCHRONOUS || !mca_common_weft_is_plain(count, type))
        return false;
    const mca_pml_weft_data_t data = mca_pml_weft_plain_data(buffer, count, type);
    return data.length < WORTH_TRYING &&
           weft_tag_send(endpoint, data.buffer, data.length, mca_pml_weft_tag(comm, tag),
                         (uint32_t)comm->c_my_rank, params, NULL) == WEFT_OK;
}

static void free_attached_space(void* space, weft_status_t status) {
    mca_pml_weft_error(status);
    mca_pml_base_bsend_request_free(space);
}

/* Copies the message into the space that the program attached, and sends it from there. */
static int send_buffered(const route_t* route, const void* buffer, size_t count, ompi_datatype_t* type) {
    size_t length = count * type->super.size;
    /* A failed attempt makes progress, which may free the space of messages that have left. */
    void* space = mca_pml_base_bsend_request_alloc_buf(length);
    if (space == NULL) space = mca_pml_base_bsend_request_alloc_buf(length);
    if (space == NULL) return MPI_ERR_BUFFER;

    opal_convertor_t convertor;
    const mca_pml_weft_data_t data =
        mca_pml_weft_converted_data(buffer, count, type, MCA_PML_WEFT_PACK, &convertor);
    weft_status_t status = data.datatype->pack(data.buffer, 0, space, &length);
    mca_pml_weft_close_data(&data, type);

    const weft_op_params_t params = {
        .size = sizeof params, .callback = free_attached_space, .user_data = space};
    if (status == WEFT_OK) status = post(route, &(mca_pml_weft_data_t){space, length, NULL}, &params, NULL);
    if (status == WEFT_IN_PROGRESS) return MPI_SUCCESS;
    mca_pml_base_bsend_request_free(space);
    return mca_pml_weft_error(status);
}

static __attribute__((noinline)) int send_and_wait(const void* buffer, size_t count, ompi_datatype_t* type,
                                                   int rank, int tag, mca_pml_base_send_mode_t mode,
                                                   ompi_communicator_t* comm) {
    const route_t route = route_to(comm, rank, tag);
    if (route.endpoint == NULL) return OMPI_ERR_UNREACH;
    if (mode == MCA_PML_BASE_SEND_BUFFERED) return send_buffered(&route, buffer, count, type);
    opal_convertor_t convertor;
    uint64_t memory[mca_pml_weft.request_words];
    const mca_pml_weft_data_t data =
        mca_pml_weft_open_data(buffer, count, type, MCA_PML_WEFT_PACK, &convertor);
    const weft_op_params_t params = {
        .size = sizeof params, .flags = flags_of(mode), .datatype = data.datatype, .request_memory = memory};
    weft_request_t* request = NULL;
    weft_status_t status = post(&route, &data, &params, &request);
    if (status == WEFT_IN_PROGRESS) status = mca_pml_weft_wait(request);
    mca_pml_weft_close_data(&data, type);
    return mca_pml_weft_error(status);
}

int mca_pml_weft_send(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t* comm) {
    static const weft_op_params_t params = {.size = sizeof params, .flags = WEFT_OP_IMMEDIATE};
    if (OPAL_LIKELY(sent_at_once(buffer, count, type, rank, tag, mode, comm, &params))) return MPI_SUCCESS;
    return send_and_wait(buffer, count, type, rank, tag, mode, comm);
}

static int start_send(mca_pml_weft_request_t* request, const route_t* route, const void* buffer, size_t count,
                      ompi_datatype_t* type, mca_pml_base_send_mode_t mode) {
    if (route->endpoint == NULL) return OMPI_ERR_UNREACH;
    const bool buffered = mode == MCA_PML_BASE_SEND_BUFFERED;
    if (buffered) {
        const int result = send_buffered(route, buffer, count, type);
        if (result != MPI_SUCCESS) return result;
    }
    mca_pml_weft_data_t data;
    if (!mca_pml_weft_activate(request, buffer, count, type, MCA_PML_WEFT_PACK, &data)) return MPI_ERR_NO_MEM;
    request->info = (weft_tag_info_t){.tag = route->tag, .source = route->source, .length = data.length};
    weft_op_params_t params = request->params;
    params.flags = flags_of(mode) | WEFT_OP_DEFER;
    const weft_status_t status = buffered ? WEFT_OK : post(route, &data, &params, &request->active);
    if (status != WEFT_IN_PROGRESS) mca_pml_weft_completed(request, status);
    return MPI_SUCCESS;
}

static __attribute__((noinline)) int isend_with_request(const void* buffer, size_t count,
                                                        ompi_datatype_t* type, int rank, int tag,
                                                        mca_pml_base_send_mode_t mode,
                                                        ompi_communicator_t* comm, ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft_new_request(comm);
    if (request == NULL) return MPI_ERR_NO_MEM;
    const route_t route = route_to(comm, rank, tag);
    return mca_pml_weft_hand_over(request, start_send(request, &route, buffer, count, type, mode), handle);
}

int mca_pml_weft_isend(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t* comm, ompi_request_t** handle) {
    static const weft_op_params_t params = {.size = sizeof params,
                                            .flags = WEFT_OP_IMMEDIATE | WEFT_OP_DEFER};
    if (OPAL_UNLIKELY(!sent_at_once(buffer, count, type, rank, tag, mode, comm, &params))) {
        return isend_with_request(buffer, count, type, rank, tag, mode, comm, handle);
    }
    *handle = &ompi_request_empty; /* Open MPI's own request that is always complete */
    return MPI_SUCCESS;
}

static int restart_send(mca_pml_weft_request_t* request) {
    const mca_pml_weft_call_t* call = &request->rare->call;
    const route_t route = route_to(request->super.req_mpi_object.comm, call->rank, call->tag);
    return start_send(request, &route, call->buffer, call->count, call->type, call->mode);
}

int mca_pml_weft_isend_init(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                            mca_pml_base_send_mode_t mode, ompi_communicator_t* comm,
                            ompi_request_t** handle) {
    const mca_pml_weft_call_t call = {restart_send, (void*)buffer, count, type, rank, tag, mode};
    return mca_pml_weft_persistent_request(comm, &call, handle);
}
