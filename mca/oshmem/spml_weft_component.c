/* The component's start and end, its contexts, and the table of its functions. */
#include "spml_weft.h"

#include <stdarg.h>
#include <unistd.h>

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/runtime/mpiruntime.h"

mca_spml_weft_state_t mca_spml_weft;

void mca_spml_weft_abort(const char* pattern, ...) {
    char sentence[256];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(sentence, sizeof sentence, pattern, arguments);
    va_end(arguments);
    opal_output(0, "weft: PE %d ends the job: %s", oshmem_my_proc_id(), sentence);
    oshmem_shmem_abort(1);
    /* That returns to all threads but the first. */
    _exit(1);
}

void mca_spml_weft_fail(weft_status_t status, const char* action, int pe) {
    mca_common_weft_error(status);
    mca_spml_weft_abort("it cannot %s PE %d", action, pe);
}

/* Contexts share the worker, so one is only a distinct handle, and its fence or quiet covers them all. */
static int create_context(long options, shmem_ctx_t* context) {
    (void)options;
    *context = calloc(1, sizeof **context);
    return *context != NULL ? OSHMEM_SUCCESS : OSHMEM_ERR_OUT_OF_RESOURCE;
}

static void destroy_context(shmem_ctx_t context) {
    mca_spml_weft_quiet(context);
    if (context != oshmem_ctx_default) free(context);
}

/* On Open MPI's private communicator, where a program's own MPI receives cannot match. Tag 0 carries its
 * requests for keys. */
enum { COLLECTIVE_TAG = 1 };

static int send_bytes(void* buffer, size_t size, int pe, mca_spml_base_put_mode_t mode) {
    /* The two enumerations are alike. */
    const int result = MCA_PML_CALL(
        send(buffer, size, MPI_BYTE, pe, COLLECTIVE_TAG, (mca_pml_base_send_mode_t)mode, oshmem_comm_world));
    if (result != OMPI_SUCCESS) mca_spml_weft_abort("it cannot send to PE %d in a collective", pe);
    return OSHMEM_SUCCESS;
}

static int receive_bytes(void* buffer, size_t size, int pe) {
    const int result =
        MCA_PML_CALL(recv(buffer, size, MPI_BYTE, pe, COLLECTIVE_TAG, oshmem_comm_world, MPI_STATUS_IGNORE));
    if (result != OMPI_SUCCESS) mca_spml_weft_abort("it cannot receive from PE %d in a collective", pe);
    return OSHMEM_SUCCESS;
}

/* Routes open at their first use, and pml/weft closes the endpoints. */
static int note_group(oshmem_group_t* group, size_t count) {
    (void)group;
    (void)count;
    return OSHMEM_SUCCESS;
}

static int enable(bool on) {
    (void)on;
    return OSHMEM_SUCCESS;
}

static mca_spml_weft_services_t services = {
    .update = mca_spml_weft_update,
    .fetch = mca_spml_weft_fetch,
    .allocate_heap = mca_spml_weft_allocate_heap,
};

static mca_spml_base_module_t module = {
    .spml_add_procs = note_group,
    .spml_del_procs = note_group,
    .spml_enable = enable,
    .spml_register = mca_spml_weft_register,
    .spml_deregister = mca_spml_weft_deregister,
    .spml_oob_get_mkeys = mca_spml_base_oob_get_mkeys,
    .spml_ctx_create = create_context,
    .spml_ctx_destroy = destroy_context,
    .spml_put = mca_spml_weft_put,
    .spml_put_nb = mca_spml_weft_put_nb,
    .spml_get = mca_spml_weft_get,
    .spml_get_nb = mca_spml_weft_get_nb,
    .spml_recv = receive_bytes,
    .spml_send = send_bytes,
    .spml_wait = mca_spml_weft_wait,
    .spml_wait_nb = mca_spml_base_wait_nb,
    .spml_test = mca_spml_weft_test,
    .spml_fence = mca_spml_weft_fence,
    .spml_quiet = mca_spml_weft_quiet,
    .spml_rmkey_unpack = mca_spml_base_rmkey_unpack,
    .spml_rmkey_free = mca_spml_base_rmkey_free,
    .spml_rmkey_ptr = mca_spml_weft_pointer,
    .spml_memuse_hook = mca_spml_base_memuse_hook,
    .spml_put_all_nb = mca_spml_weft_put_all_nb,
    .self = &services,
};

static mca_spml_base_module_t* init(int* priority, bool progress_threads, bool threads) {
    static __typeof__(*oshmem_ctx_default) default_context;
    enum { ABOVE_UCX = 60 };
    (void)progress_threads;
    (void)threads; /* always true */
    *priority = ABOVE_UCX;
    mca_spml_weft.worker = mca_common_weft_worker();
    if (mca_spml_weft.worker == NULL) {
        opal_output(
            0, "weft: spml/weft needs pml/weft; give --mca pml weft, or start the job with weft_run --shmem");
        return NULL;
    }
    /* Open MPI grants any level, also if an earlier MPI_Init has fixed a lower one for the worker. */
    if (oshmem_mpi_thread_provided == SHMEM_THREAD_MULTIPLE && !ompi_mpi_thread_multiple)
        oshmem_mpi_thread_provided = SHMEM_THREAD_SERIALIZED;
    mca_spml_weft.request_words = mca_common_weft_request_words();
    oshmem_ctx_default = &default_context;
#if OMPI_MAJOR_VERSION >= 5
    mca_spml_weft_add_version5(&module);
#endif
    return &module;
}

/* Open MPI has just passed a barrier of its own, so every PE has flushed, and none needs these any more. */
static int finalize(void) {
    mca_spml_weft_release_segments();
    return OSHMEM_SUCCESS;
}

OSHMEM_DECLSPEC mca_spml_base_component_t mca_spml_weft_component = {
    .spmlm_version = {MCA_SPML_BASE_VERSION_2_0_0, MCA_OSHMEM_WEFT_NAME},
    .spmlm_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .spmlm_init = init,
    .spmlm_finalize = finalize,
};
