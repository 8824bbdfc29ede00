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

/* What few requests need. It is allocated at first use, so that many requests fit in the cache. */
typedef struct {
    mca_pml_weft_call_t call;
    ompi_datatype_t* converted_type;
    opal_convertor_t convertor;
} mca_pml_weft_rare_t;

struct mca_pml_weft_request {
    ompi_request_t super;
    int32_t holders; /* the program, and an operation under way */
    union {
        weft_request_t* active;
        mca_pml_weft_request_t* next_spare;
    };
    weft_tag_info_t info;
    weft_op_params_t params; /* between operations, those of a receive of plain bytes */
    mca_pml_weft_rare_t* rare;
    uint64_t weft_memory[];
};

int mca_pml_weft_init_requests(void);
void mca_pml_weft_finalize_requests(void);
int mca_pml_weft_start(size_t count, ompi_request_t** requests);
int mca_pml_weft_persistent_request(ompi_communicator_t* comm, const mca_pml_weft_call_t* call,
                                    ompi_request_t** handle);
void mca_pml_weft_release_request(mca_pml_weft_request_t* request);
void mca_pml_weft_completed(void* user_data, weft_status_t status);

static inline __attribute__((always_inline)) void mca_pml_weft_init_request(mca_pml_weft_request_t* request,
                                                                            ompi_communicator_t* comm) {
    /* When one request of an array fails, Open MPI frees all that hold an error, complete or not. */
    request->super.req_status.MPI_ERROR = MPI_SUCCESS;
    request->super.req_complete_cb = NULL;
    request->super.req_mpi_object.comm = comm;
    OBJ_RETAIN(comm);
}

/* Inactive, and held by the program alone. NULL if memory ran out. */
mca_pml_weft_request_t* mca_pml_weft_new_request(ompi_communicator_t* comm);

/* Makes the request active, and sets its params for the data. A call of mca_pml_weft_completed must follow.
 * False if memory ran out. */
bool mca_pml_weft_activate(mca_pml_weft_request_t* request, const void* buffer, size_t count,
                           ompi_datatype_t* type, mca_pml_weft_direction_t direction,
                           mca_pml_weft_data_t* data);

/* The end of a non-blocking call, whose operation gave `result` when it was started. */
static inline int mca_pml_weft_hand_over(mca_pml_weft_request_t* request, int result,
                                         ompi_request_t** handle) {
    if (OPAL_LIKELY(result == MPI_SUCCESS))
        *handle = &request->super;
    else
        mca_pml_weft_release_request(request);
    return result;
}

#endif
