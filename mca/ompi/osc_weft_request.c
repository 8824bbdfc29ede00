/* The end of an access that has a request: unpacking, freeing, and telling the program. */
#include "osc_weft_access.h"

static void finish(mca_osc_weft_request_t* request) {
    int result = request->result;
    if (request->unpack_to.type != NULL) {
        if (result == MPI_SUCCESS)
            result = mca_osc_weft_unpack(&request->unpack_to, request->staging, request->unpack_length);
        OBJ_RELEASE(request->unpack_to.type);
    }
    if (request->staging != NULL) {
        free(request->staging);
        if (request->is_hidden && result != MPI_SUCCESS)
            __atomic_store_n(&request->peer->failure, result, __ATOMIC_RELAXED);
        /* Pairs with has_staged. From here on the window may be freed. */
        __atomic_fetch_sub(&request->peer->staged, 1, __ATOMIC_RELEASE);
    }
    request->super.req_status.MPI_ERROR = result;
    ompi_request_complete(&request->super, true);
    OBJ_RELEASE(request);
}

/* The count orders each thread's pieces before the one thread that finishes. */
static void end_piece(mca_osc_weft_request_t* request, int result) {
    if (result != MPI_SUCCESS) __atomic_store_n(&request->result, result, __ATOMIC_RELAXED);
    if (__atomic_sub_fetch(&request->pieces, 1, __ATOMIC_ACQ_REL) == 0) finish(request);
}

static void completed(void* request, weft_status_t status) {
    /* The program left this access unfinished, and its window is gone. */
    if (mca_osc_weft.finalized) return;
    end_piece(request, mca_osc_weft_error(status));
}

static int free_request(ompi_request_t** handle) {
    ompi_request_t* request = *handle;
    *handle = MPI_REQUEST_NULL;
    OMPI_REQUEST_FINI(request);
    OBJ_RELEASE(request);
    return OMPI_SUCCESS;
}

static OBJ_CLASS_INSTANCE(mca_osc_weft_request_t, ompi_request_t, NULL, NULL);

/* Without a window it is hidden from the program, and a flush reports its error. */
mca_osc_weft_request_t* mca_osc_weft_new_request(mca_osc_weft_peer_t* peer, ompi_win_t* win) {
    mca_osc_weft_request_t* request = OBJ_NEW(mca_osc_weft_request_t);
    if (request == NULL) return NULL;
    OMPI_REQUEST_INIT(&request->super, false);
    request->super.req_type = OMPI_REQUEST_WIN;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    request->super.req_status = ompi_status_empty;
    request->super.req_free = free_request;
    request->super.req_mpi_object.win = win;
    request->params = mca_osc_weft_deferred;
    request->params.callback = completed;
    request->params.user_data = request;
    request->pieces = 1;
    request->result = MPI_SUCCESS;
    request->is_hidden = win == NULL;
    request->peer = peer;
    request->staging = NULL;
    request->unpack_to.type = NULL;
    return request;
}

int mca_osc_weft_stage(mca_osc_weft_access_t* access, size_t size, const mca_osc_weft_buffer_t* unpack_to,
                       size_t unpack_length) {
    /* The limit bounds memory. */
    enum { MOST_STAGED = 256 };
    mca_osc_weft_peer_t* peer = access->peer;
    if (__atomic_load_n(&peer->staged, __ATOMIC_RELAXED) >= MOST_STAGED) {
        const int result = mca_osc_weft_settle(peer);
        if (result != MPI_SUCCESS) return result;
    }
    if (access->request == NULL) access->request = mca_osc_weft_new_request(peer, NULL);
    mca_osc_weft_request_t* request = access->request;
    if (request != NULL) request->staging = malloc(size);
    if (request == NULL || request->staging == NULL) return MPI_ERR_NO_MEM;
    __atomic_fetch_add(&peer->staged, 1, __ATOMIC_RELAXED);
    if (unpack_to == NULL) return MPI_SUCCESS;
    OBJ_RETAIN(unpack_to->type); /* the program may free it while the access is under way */
    request->unpack_to = *unpack_to;
    request->unpack_length = unpack_length;
    return MPI_SUCCESS;
}

int mca_osc_weft_end(mca_osc_weft_access_t* access, int result, ompi_request_t** handle) {
    mca_osc_weft_request_t* request = access->request;
    if (request == NULL) return result;
    if (result == MPI_SUCCESS && handle != NULL) {
        OBJ_RETAIN(request);
        *handle = &request->super;
        mca_osc_weft_note_quick_call();
    } else {
        /* The program will not free it, and Open MPI asserts this state when it destroys a request. */
        request->super.req_state = OMPI_REQUEST_INVALID;
        /* The call reports this error, so nothing else does. */
        if (result != MPI_SUCCESS) request->is_hidden = false;
    }
    end_piece(request, result);
    return result;
}
