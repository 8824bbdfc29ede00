/* The shared context and worker, and weft's errors in MPI's terms. */
#include "common_weft.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "mpi.h"
#include "opal/util/output.h"

static weft_context_t* context;
static weft_worker_t* worker;

weft_worker_t* mca_common_weft_start(bool thread_multiple) {
    const weft_worker_params_t params = {
        .size = sizeof params,
        .thread_mode = thread_multiple ? WEFT_THREAD_MULTI : WEFT_THREAD_SERIALIZED,
        .flags =
            mca_common_weft_can_afford_wakeup(opal_process_info.num_local_peers) ? 0 : WEFT_WORKER_NO_WAKEUP};
    const weft_context_params_t job = {.size = sizeof job,
                                       .expected_endpoints = (size_t)ompi_proc_world_size()};
    weft_status_t status = weft_context_create(&job, &context);
    if (status == WEFT_OK) status = weft_worker_create(context, &params, &worker);
    if (status == WEFT_OK) return worker;
    mca_common_weft_error(status);
    weft_context_destroy(context);
    context = NULL;
    return NULL;
}

void mca_common_weft_stop(void) {
    weft_worker_destroy(worker);
    weft_context_destroy(context);
    worker = NULL;
    context = NULL;
}

weft_context_t* mca_common_weft_context(void) { return context; }
weft_worker_t* mca_common_weft_worker(void) { return worker; }

/* A dead peer fails every request towards it with the same sentence. */
static void print_unless_repeated(const char* sentence) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static char previous[1024];
    pthread_mutex_lock(&mutex);
    if (strcmp(sentence, previous) != 0) opal_output(0, "weft: %s", sentence);
    (void)snprintf(previous, sizeof previous, "%s", sentence);
    pthread_mutex_unlock(&mutex);
}

int mca_common_weft_error(weft_status_t status) {
    if (status == WEFT_ERR_TRUNCATED) return MPI_ERR_TRUNCATE;
    print_unless_repeated(weft_last_error());
    switch (status) {
    case WEFT_ERR_NO_MEMORY: return MPI_ERR_NO_MEM;
    case WEFT_ERR_DATATYPE: return MPI_ERR_TYPE;
    case WEFT_ERR_INVALID_ARGUMENT: return MPI_ERR_ARG;
    case WEFT_ERR_ACCESS: return MPI_ERR_RMA_RANGE;
    default: return MPI_ERR_OTHER;
    }
}

uint64_t mca_common_weft_pinning_flag(void) {
    const int ranks_here = (int)opal_process_info.num_local_peers + 1;
    return mca_common_weft_pinning(mca_common_weft_context(), ranks_here < ompi_proc_world_size());
}
