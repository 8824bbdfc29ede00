/* The life of a request: completing, cancelling, restarting and freeing it. */
#include "pml_weft_request.h"

void mca_pml_weft_release_request(mca_pml_weft_request_t* request) {
    if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1) != 0) return;
    if (OPAL_UNLIKELY(request->super.req_persistent)) OBJ_RELEASE(request->call->type);
    OBJ_RELEASE(request->super.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&request->super);
    opal_free_list_return(&mca_pml_weft.requests, &request->super.super);
}

static int free_request(ompi_request_t** handle) {
    mca_pml_weft_release_request((mca_pml_weft_request_t*)*handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static int cancel_request(ompi_request_t* request, int complete) {
    (void)complete;
    weft_request_cancel(((mca_pml_weft_request_t*)request)->active);
    return OMPI_SUCCESS;
}

void mca_pml_weft_completed(void* user_data, weft_status_t status) {
    /* The program left this request unfinished, and its communicator is gone. */
    if (OPAL_UNLIKELY(mca_pml_weft.finalizing)) return;
    mca_pml_weft_request_t* request = user_data;
    if (OPAL_UNLIKELY(request->converted_type != NULL)) {
        mca_pml_weft_close_convertor(request->convertor, request->converted_type);
        request->converted_type = NULL;
    }
    ompi_status_public_t* result = &request->super.req_status;
    mca_pml_weft_set_status(result, &request->info);
    result->_cancelled = status == WEFT_ERR_CANCELED;
    result->MPI_ERROR = result->_cancelled ? MPI_SUCCESS : mca_pml_weft_error(status);
    ompi_request_complete(&request->super, true);
    mca_pml_weft_release_request(request);
}

bool mca_pml_weft_open_convertor(mca_pml_weft_request_t* request, const void* buffer, size_t count,
                                 ompi_datatype_t* type, mca_pml_weft_direction_t direction, mca_pml_weft_data_t* data) {
    if (request->convertor == NULL) request->convertor = malloc(sizeof *request->convertor);
    if (request->convertor == NULL) return false;
    *data = mca_pml_weft_converted_data(buffer, count, type, direction, request->convertor);
    request->converted_type = type;
    return true;
}

int mca_pml_weft_persistent_request(ompi_communicator_t* comm, const mca_pml_weft_call_t* call,
                                    ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft_new_request(comm, true);
    if (request == NULL) return MPI_ERR_NO_MEM;
    if (request->call == NULL) request->call = malloc(sizeof *call);
    if (request->call == NULL) {
        request->super.req_persistent = false;
        return mca_pml_weft_hand_over(request, MPI_ERR_NO_MEM, handle);
    }
    *request->call = *call;
    OBJ_RETAIN(call->type);
    request->super.req_status = ompi_status_empty;
    return mca_pml_weft_hand_over(request, MPI_SUCCESS, handle);
}

/* MPI_Startall drops the result, so an error goes into the request, and shows when that is completed. */
int mca_pml_weft_start(size_t count, ompi_request_t** requests) {
    for (size_t i = 0; i < count; i++) {
        if (requests[i] == NULL || requests[i]->req_start != mca_pml_weft_start) continue;
        mca_pml_weft_request_t* request = (mca_pml_weft_request_t*)requests[i];
        const int result = request->call->start(request);
        if (OPAL_LIKELY(result == MPI_SUCCESS)) continue;
        request->super.req_status.MPI_ERROR = result;
        request->super.req_state = OMPI_REQUEST_ACTIVE;
    }
    return OMPI_SUCCESS;
}

static void construct(mca_pml_weft_request_t* request) {
    request->super.req_type = OMPI_REQUEST_PML;
    request->super.req_start = mca_pml_weft_start;
    request->super.req_free = free_request;
    request->super.req_cancel = cancel_request;
    request->converted_type = NULL;
    request->convertor = NULL;
    request->call = NULL;
}

static void destruct(mca_pml_weft_request_t* request) {
    free(request->convertor);
    free(request->call);
}

static OBJ_CLASS_INSTANCE(mca_pml_weft_request_t, ompi_request_t, construct, destruct);

int mca_pml_weft_init_requests(void) {
    enum { PER_ALLOCATION = 64, UNLIMITED = -1, CACHE_LINE = 64 };
    mca_pml_weft.request_words = (weft_request_size() + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    OBJ_CONSTRUCT(&mca_pml_weft.requests, opal_free_list_t);
    return opal_free_list_init(&mca_pml_weft.requests, sizeof(mca_pml_weft_request_t) + weft_request_size(), CACHE_LINE,
                               OBJ_CLASS(mca_pml_weft_request_t), 0, 0, 0, UNLIMITED, PER_ALLOCATION, NULL, 0, NULL,
                               NULL, NULL);
}
