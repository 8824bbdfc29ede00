/* Open MPI's point-to-point layer on weft's tagged messages.
 *
 * A weft tag holds the communicator's id above the MPI tag, and a weft source is the sender's rank. */
#ifndef PML_WEFT_H
#define PML_WEFT_H

#include "ompi_config.h"

#include "common_weft.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"
#include "ompi/proc/proc.h"
#include "opal/class/opal_free_list.h"

typedef struct {
    weft_worker_t* worker;
    opal_free_list_t requests;
    struct mca_pml_weft_request* spare_requests; /* a quicker list in front of it, unless there are threads */
    size_t request_words;                        /* of a weft request */
    bool finalizing;
} mca_pml_weft_state_t;

extern __attribute__((visibility("hidden"))) mca_pml_weft_state_t mca_pml_weft;
OMPI_DECLSPEC extern mca_pml_base_component_t mca_pml_weft_component;

static inline uint64_t mca_pml_weft_tag(const ompi_communicator_t* comm, int tag) {
#if OMPI_MAJOR_VERSION >= 5
    const uint64_t id = comm->c_index; /* the same in all ranks, since this pml takes no extended ids */
#else
    const uint64_t id = comm->c_contextid;
#endif
    return id << 32 | (uint32_t)tag;
}

/* Collectives use negative tags, which MPI_ANY_TAG must not match: it keeps the sign bit in its mask. */
static inline weft_tag_filter_t mca_pml_weft_filter(const ompi_communicator_t* comm, int source, int tag) {
    const bool any_tag = tag == MPI_ANY_TAG;
    return (weft_tag_filter_t){.tag = mca_pml_weft_tag(comm, any_tag ? 0 : tag),
                               .tag_mask = any_tag ? ~(uint64_t)INT32_MAX : UINT64_MAX,
                               .source = (uint32_t)source,
                               .source_mask = source == MPI_ANY_SOURCE ? 0 : UINT32_MAX};
}

static inline int mca_pml_weft_error(weft_status_t status) {
    return OPAL_LIKELY(status == WEFT_OK) ? MPI_SUCCESS : mca_common_weft_error(status);
}

/* Leaves MPI_ERROR alone, as MPI demands of calls that return one status. */
static inline void mca_pml_weft_set_status(ompi_status_public_t* status, const weft_tag_info_t* info) {
    if (status == MPI_STATUS_IGNORE) return;
    status->MPI_SOURCE = (int)info->source;
    status->MPI_TAG = (int)(uint32_t)info->tag;
    status->_cancelled = false;
    status->_ucount = info->length;
}

/* For blocking calls. Other components need progress too, but rarely, and weft alone is quicker to poll. */
static inline weft_status_t mca_pml_weft_wait(weft_request_t* request) {
    enum { POLLS_PER_OPAL_PROGRESS = 128 };
    for (unsigned polls = 1;; polls++) {
        if (polls % POLLS_PER_OPAL_PROGRESS == 0)
            opal_progress();
        else if (weft_worker_progress_or_yield(mca_pml_weft.worker) == 0 && !opal_using_threads())
            continue;
        const weft_status_t status = weft_request_test(request);
        if (status != WEFT_IN_PROGRESS) return status;
    }
}

/* NULL unless it exists already. Open MPI has a placeholder for a process that it has not looked up yet. */
static inline weft_endpoint_t* mca_pml_weft_known_endpoint(const ompi_communicator_t* comm, int rank) {
    ompi_proc_t* proc = comm->c_remote_group->grp_proc_pointers[rank];
    if (OPAL_UNLIKELY(ompi_proc_is_sentinel(proc))) return NULL;
    /* Pairs with the store in mca_common_weft_endpoint. */
    return __atomic_load_n(&proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML], __ATOMIC_ACQUIRE);
}

#if OMPI_GROUP_SPARSE
#error "Open MPI must be configured without --enable-sparse-groups"
#endif

/* pml_weft_cuda.c */
void mca_pml_weft_start_cuda(void);
void mca_pml_weft_stop_cuda(void);

/* pml_weft_send.c */
int mca_pml_weft_send(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t* comm);
int mca_pml_weft_isend(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t* comm, ompi_request_t** handle);
int mca_pml_weft_isend_init(const void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                            mca_pml_base_send_mode_t mode, ompi_communicator_t* comm,
                            ompi_request_t** handle);

/* pml_weft_recv.c */
int mca_pml_weft_recv(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                      ompi_communicator_t* comm, ompi_status_public_t* status);
int mca_pml_weft_irecv(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                       ompi_communicator_t* comm, ompi_request_t** handle);
int mca_pml_weft_irecv_init(void* buffer, size_t count, ompi_datatype_t* type, int rank, int tag,
                            ompi_communicator_t* comm, ompi_request_t** handle);
int mca_pml_weft_mrecv(void* buffer, size_t count, ompi_datatype_t* type, ompi_message_t** message,
                       ompi_status_public_t* status);
int mca_pml_weft_imrecv(void* buffer, size_t count, ompi_datatype_t* type, ompi_message_t** message,
                        ompi_request_t** handle);

/* pml_weft_probe.c */
int mca_pml_weft_probe(int rank, int tag, ompi_communicator_t* comm, ompi_status_public_t* status);
int mca_pml_weft_iprobe(int rank, int tag, ompi_communicator_t* comm, int* found,
                        ompi_status_public_t* status);
int mca_pml_weft_mprobe(int rank, int tag, ompi_communicator_t* comm, ompi_message_t** message,
                        ompi_status_public_t* status);
int mca_pml_weft_improbe(int rank, int tag, ompi_communicator_t* comm, int* found, ompi_message_t** message,
                         ompi_status_public_t* status);

#endif
