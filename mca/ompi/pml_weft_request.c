/* The life of a request: completing, cancelling, restarting and freeing it. */
#include "pml_weft_request.h"

mca_pml_weft_request_t* mca_pml_weft_new_request(ompi_communicator_t* comm) {
    mca_pml_weft_request_t* request = mca_pml_weft.spare_requests;
    if (request != NULL)
        mca_pml_weft.spare_requests = request->next_spare;
    else
        request = (mca_pml_weft_request_t*)opal_free_list_get(&mca_pml_weft.requests);
    if (request == NULL) return NULL;
    mca_pml_weft_init_request(request, comm);
    request->super.req_complete = REQUEST_COMPLETED;
    request->super.req_state = OMPI_REQUEST_INACTIVE;
    request->holders = 1;
    request->active = NULL;
    return request;
}

static inline void keep_as_spare(mca_pml_weft_request_t* request) {
    request->next_spare = mca_pml_weft.spare_requests;
    mca_pml_weft.spare_requests = request;
}

__attribute__((noinline)) void mca_pml_weft_release_request(mca_pml_weft_request_t* request) {
    if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1) != 0) return;
    if (request->super.req_persistent) OBJ_RELEASE(request->rare->call.type);
    request->super.req_persistent = false;
    OBJ_RELEASE(request->super.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&request->super);
    if (opal_using_threads())
        opal_free_list_return(&mca_pml_weft.requests, &request->super.super);
    else
        keep_as_spare(request);
}

/* The common case first: it is what is left of mca_pml_weft_release_request when nothing needs a call. */
static int free_request(ompi_request_t** handle) {
    mca_pml_weft_request_t* request = (mca_pml_weft_request_t*)*handle;
    opal_object_t* comm = (opal_object_t*)request->super.req_mpi_object.comm;
    *handle = MPI_REQUEST_NULL;
    if (OPAL_LIKELY(!opal_using_threads() && request->holders == 1 && !request->super.req_persistent &&
                    request->super.req_f_to_c_index == MPI_UNDEFINED && comm->obj_reference_count > 1)) {
        comm->obj_reference_count--;
        request->super.req_state = OMPI_REQUEST_INVALID;
        keep_as_spare(request);
    } else {
        mca_pml_weft_release_request(request);
    }
    return OMPI_SUCCESS;
}

static int cancel_request(ompi_request_t* request, int complete) {
    (void)complete;
    weft_request_cancel(((mca_pml_weft_request_t*)request)->active);
    return OMPI_SUCCESS;
}

static __attribute__((noinline)) void complete(mca_pml_weft_request_t* request, weft_status_t status) {
    /* The program left this request unfinished, and its communicator is gone. */
    if (mca_pml_weft.finalizing) return;
    if (request->params.datatype != NULL) {
        mca_pml_weft_close_convertor(&request->rare->convertor, request->rare->converted_type);
        request->params.datatype = NULL;
    }
    ompi_status_public_t* result = &request->super.req_status;
    if (status == WEFT_ERR_CANCELED)
        *result = ompi_status_empty;
    else
        mca_pml_weft_set_status(result, &request->info);
    result->_cancelled = status == WEFT_ERR_CANCELED;
    result->MPI_ERROR = result->_cancelled ? MPI_SUCCESS : mca_pml_weft_error(status);
    ompi_request_complete(&request->super, true);
    mca_pml_weft_release_request(request);
}

/* The common case first: it is what is left of `complete` when nothing needs a call. */
void mca_pml_weft_completed(void* user_data, weft_status_t status) {
    mca_pml_weft_request_t* request = user_data;
    if (OPAL_UNLIKELY(status != WEFT_OK || opal_using_threads() || request->holders != 2 ||
                      request->params.datatype != NULL || request->super.req_complete_cb != NULL)) {
        complete(request, status);
        return;
    }
    ompi_wait_sync_t* waiter = (ompi_wait_sync_t*)request->super.req_complete;
    mca_pml_weft_set_status(&request->super.req_status, &request->info);
    request->super.req_complete = REQUEST_COMPLETED;
    request->holders = 1;
    if (waiter != REQUEST_PENDING) waiter->count--;
}

static bool ensure_rare_part(mca_pml_weft_request_t* request) {
    if (request->rare == NULL) request->rare = malloc(sizeof *request->rare);
    return request->rare != NULL;
}

bool mca_pml_weft_activate(mca_pml_weft_request_t* request, const void* buffer, size_t count,
                           ompi_datatype_t* type, mca_pml_weft_direction_t direction,
                           mca_pml_weft_data_t* data) {
    if (mca_common_weft_is_plain(count, type)) {
        *data = mca_pml_weft_plain_data(buffer, count, type);
    } else {
        if (!ensure_rare_part(request)) return false;
        *data = mca_pml_weft_converted_data(buffer, count, type, direction, &request->rare->convertor);
        request->rare->converted_type = type;
        request->params.datatype = data->datatype;
    }
    request->super.req_status.MPI_ERROR = MPI_SUCCESS;
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
    return true;
}

int mca_pml_weft_persistent_request(ompi_communicator_t* comm, const mca_pml_weft_call_t* call,
                                    ompi_request_t** handle) {
    mca_pml_weft_request_t* request = mca_pml_weft_new_request(comm);
    if (request == NULL) return MPI_ERR_NO_MEM;
    if (!ensure_rare_part(request)) return mca_pml_weft_hand_over(request, MPI_ERR_NO_MEM, handle);
    request->rare->call = *call;
    OBJ_RETAIN(call->type);
    request->super.req_persistent = true;
    request->super.req_status = ompi_status_empty;
    return mca_pml_weft_hand_over(request, MPI_SUCCESS, handle);
}

/* MPI_Startall drops the result, so an error goes into the request, and shows when that is completed. */
int mca_pml_weft_start(size_t count, ompi_request_t** requests) {
    for (size_t i = 0; i < count; i++) {
        if (requests[i] == NULL || requests[i]->req_start != mca_pml_weft_start) continue;
        mca_pml_weft_request_t* request = (mca_pml_weft_request_t*)requests[i];
        const int result = request->rare->call.start(request);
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
    request->params = (weft_op_params_t){.size = sizeof request->params,
                                         .callback = mca_pml_weft_completed,
                                         .user_data = request,
                                         .request_memory = request->weft_memory};
    request->info = (weft_tag_info_t){0};
    request->rare = NULL;
}

static void destruct(mca_pml_weft_request_t* request) { free(request->rare); }

static OBJ_CLASS_INSTANCE(mca_pml_weft_request_t, ompi_request_t, construct, destruct);

void mca_pml_weft_finalize_requests(void) {
    for (mca_pml_weft_request_t* spare = mca_pml_weft.spare_requests; spare != NULL;
         spare = spare->next_spare) {
        opal_free_list_return(&mca_pml_weft.requests, &spare->super.super);
    }
    mca_pml_weft.spare_requests = NULL;
    OBJ_DESTRUCT(&mca_pml_weft.requests);
}

int mca_pml_weft_init_requests(void) {
    enum { PER_ALLOCATION = 64, UNLIMITED = -1, CACHE_LINE = 64 };
    mca_pml_weft.request_words = mca_common_weft_request_words();
    OBJ_CONSTRUCT(&mca_pml_weft.requests, opal_free_list_t);
    return opal_free_list_init(&mca_pml_weft.requests, sizeof(mca_pml_weft_request_t) + weft_request_size(),
                               CACHE_LINE, OBJ_CLASS(mca_pml_weft_request_t), 0, 0, 0, UNLIMITED,
                               PER_ALLOCATION, NULL, 0, NULL, NULL, NULL);
}
