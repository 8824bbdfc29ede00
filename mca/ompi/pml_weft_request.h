/* An MPI request. The weft request lives at its end, so the two are one object. */
#ifndef PML_WEFT_REQUEST_H
#define PML_WEFT_REQUEST_H

#include "pml_weft_data.h"

#include "ompi/request/request.h"

typedef struct mca_pml_weft_request mca_pml_weft_request_t;

/* What a persistent request repeats. */
typedef struct {
    int (*start)(mca_pml_weft_request_t* request);
    void* buffer;
    size_t count;
    ompi_datatype_t* type;
    int rank;
    int tag;
    mca_pml_base_send_mode_t mode;
} mca_pml_weft_call_t;

/* The parts that few requests need are allocated at first use, so that many requests fit in the cache. */
struct mca_pml_weft_request {
    ompi_request_t super;
    volatile int32_t holders; /* the program, and an operation under way */
    weft_request_t* active;
    ompi_datatype_t* converted_type; /* NULL unless the convertor is open */
    opal_convertor_t* convertor;
    mca_pml_weft_call_t* call;
    weft_tag_info_t info;
    uint64_t weft_memory[];
};

int mca_pml_weft_init_requests(void);
int mca_pml_weft_start(size_t count, ompi_request_t** requests);
int mca_pml_weft_persistent_request(ompi_communicator_t* comm, const mca_pml_weft_call_t* call,
                                    ompi_request_t** handle);
void mca_pml_weft_release_request(mca_pml_weft_request_t* request);
void mca_pml_weft_completed(void* user_data, weft_status_t status);

static inline mca_pml_weft_request_t* mca_pml_weft_new_request(ompi_communicator_t* comm, bool persistent) {
    mca_pml_weft_request_t* request = (mca_pml_weft_request_t*)opal_free_list_get(&mca_pml_weft.requests);
    if (OPAL_UNLIKELY(request == NULL)) return NULL;
    OMPI_REQUEST_INIT(&request->super, persistent);
    OBJ_RETAIN(comm);
    request->super.req_mpi_object.comm = comm;
    request->holders = 1;
    request->active = NULL;
    return request;
}

bool mca_pml_weft_open_convertor(mca_pml_weft_request_t* request, const void* buffer, size_t count,
                                 ompi_datatype_t* type, mca_pml_weft_direction_t direction, mca_pml_weft_data_t* data);

/* Makes the request active; a call of mca_pml_weft_completed must follow. False if memory ran out. */
static inline bool mca_pml_weft_activate(mca_pml_weft_request_t* request, const void* buffer, size_t count,
                                         ompi_datatype_t* type, mca_pml_weft_direction_t direction,
                                         mca_pml_weft_data_t* data) {
    if (OPAL_LIKELY(mca_pml_weft_is_plain(count, type))) {
        *data = mca_pml_weft_plain_data(buffer, count, type);
    } else if (!mca_pml_weft_open_convertor(request, buffer, count, type, direction, data)) {
        return false;
    }
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
    return true;
}

static inline weft_op_params_t mca_pml_weft_params(mca_pml_weft_request_t* request, const mca_pml_weft_data_t* data,
                                                   uint64_t flags) {
    return (weft_op_params_t){.size = sizeof(weft_op_params_t),
                              .flags = flags,
                              .datatype = data->datatype,
                              .callback = mca_pml_weft_completed,
                              .user_data = request,
                              .request_memory = request->weft_memory};
}

/* The end of a non-blocking call, whose operation gave `result` when it was started. */
static inline int mca_pml_weft_hand_over(mca_pml_weft_request_t* request, int result, ompi_request_t** handle) {
    if (OPAL_LIKELY(result == MPI_SUCCESS)) *handle = &request->super;
    else mca_pml_weft_release_request(request);
    return result;
}

#endif
