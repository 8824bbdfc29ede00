/* The component's start and end, and the table of its functions. */
#include "pml_weft_request.h"

#include "ompi/mca/pml/base/base.h"

mca_pml_weft_state_t mca_pml_weft;

static int add_procs(ompi_proc_t** procs, size_t count) {
    return mca_pml_base_pml_check_selected("weft", procs, count);
}

static int del_procs(ompi_proc_t** procs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void** slot = &procs[i]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML];
        if (*slot != NULL) weft_endpoint_close(*slot, NULL, NULL);
        *slot = NULL;
    }
    return OMPI_SUCCESS;
}

static int enable(bool on) {
    (void)on;
    return OMPI_SUCCESS;
}

/* Communicators need no state. A message for one that this rank has yet to create waits as unexpected. */
static int note_communicator(ompi_communicator_t* comm) {
    (void)comm;
    return OMPI_SUCCESS;
}

static int dump(ompi_communicator_t* comm, int verbose) {
    (void)comm;
    (void)verbose;
    return OMPI_ERR_NOT_SUPPORTED;
}

/* Open MPI owns the wait loop and never sleeps in it, so giving way to other ranks has to happen here. */
static int progress(void) { return (int)weft_worker_progress_or_yield(mca_pml_weft.worker); }

static mca_pml_base_module_t module = {
    .pml_add_procs = add_procs,
    .pml_del_procs = del_procs,
    .pml_enable = enable,
    .pml_progress = progress,
    .pml_add_comm = note_communicator,
    .pml_del_comm = note_communicator,
    .pml_irecv_init = mca_pml_weft_irecv_init,
    .pml_irecv = mca_pml_weft_irecv,
    .pml_recv = mca_pml_weft_recv,
    .pml_isend_init = mca_pml_weft_isend_init,
    .pml_isend = mca_pml_weft_isend,
    .pml_send = mca_pml_weft_send,
    .pml_iprobe = mca_pml_weft_iprobe,
    .pml_probe = mca_pml_weft_probe,
    .pml_start = mca_pml_weft_start,
    .pml_improbe = mca_pml_weft_improbe,
    .pml_mprobe = mca_pml_weft_mprobe,
    .pml_imrecv = mca_pml_weft_imrecv,
    .pml_mrecv = mca_pml_weft_mrecv,
    .pml_dump = dump,
    .pml_max_contextid = INT_MAX,
    .pml_max_tag = INT_MAX,
};

/* MPI_Finalize has kept progress going through its fence, so no peer needs this worker any more. */
static int finalize(void) {
    if (mca_pml_weft.worker == NULL) return OMPI_SUCCESS;
    opal_progress_unregister(progress);
    mca_pml_weft.finalizing = true;
    mca_pml_weft_stop_cuda();
    mca_common_weft_stop();
    mca_pml_weft.worker = NULL;
    mca_pml_weft_finalize_requests();
    return OMPI_SUCCESS;
}

static mca_pml_base_module_t* init(int* priority, bool progress_threads, bool thread_multiple) {
    enum { ABOVE_UCX = 60 };
    *priority = ABOVE_UCX;
    mca_pml_weft.worker = mca_common_weft_start(thread_multiple || progress_threads);
    if (mca_pml_weft.worker == NULL) return NULL;
    mca_pml_weft.finalizing = false; /* with sessions, Open MPI 5 may start again after an end */
    mca_pml_weft_start_cuda();
    if (mca_pml_weft_init_requests() == OMPI_SUCCESS && mca_common_weft_publish_address() == OMPI_SUCCESS)
        return &module;
    finalize();
    return NULL;
}

#if OMPI_MAJOR_VERSION >= 5
#define FRAMEWORK_VERSION MCA_PML_BASE_VERSION_2_1_0
#else
#define FRAMEWORK_VERSION MCA_PML_BASE_VERSION_2_0_0
#endif

mca_pml_base_component_t mca_pml_weft_component = {
    .pmlm_version = {FRAMEWORK_VERSION, .mca_component_name = "weft",
                     MCA_BASE_MAKE_VERSION(component, WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR,
                                           WEFT_VERSION_PATCH)},
    .pmlm_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .pmlm_init = init,
    .pmlm_finalize = finalize,
};
