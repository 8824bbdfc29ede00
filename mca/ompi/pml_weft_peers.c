/* Addresses travel through the launcher. A peer's is fetched when something is first sent to it. */
#include "pml_weft.h"

#include "ompi/mca/pml/base/base.h"
#include "opal/mca/pmix/pmix.h"

static opal_mutex_t endpoints_lock = OPAL_MUTEX_STATIC_INIT;

int mca_pml_weft_publish_address(void) {
    const void* address = NULL;
    size_t length = 0;
    int result = mca_pml_weft_error(weft_worker_address(mca_pml_weft.worker, &address, &length));
    if (result != MPI_SUCCESS) return result;
    OPAL_MODEX_SEND(result, OPAL_PMIX_GLOBAL, &mca_pml_weft_component.pmlm_version, address, length);
    return result;
}

int mca_pml_weft_add_procs(ompi_proc_t** procs, size_t count) {
    return mca_pml_base_pml_check_selected("weft", procs, count);
}

int mca_pml_weft_del_procs(ompi_proc_t** procs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void** slot = &procs[i]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML];
        if (*slot != NULL) weft_endpoint_close(*slot, NULL, NULL);
        *slot = NULL;
    }
    return OMPI_SUCCESS;
}

static weft_endpoint_t* new_endpoint(ompi_proc_t* proc) {
    char name[32];
    (void)snprintf(name, sizeof name, "rank %u", (unsigned)proc->super.proc_name.vpid);
    void* address = NULL;
    size_t length = 0;
    int result = OMPI_SUCCESS;
    OPAL_MODEX_RECV(result, &mca_pml_weft_component.pmlm_version, &proc->super.proc_name, &address, &length);
    if (result != OMPI_SUCCESS) {
        opal_output(0, "weft: %s published no address; start all ranks with weft_run", name);
        return NULL;
    }
    const weft_endpoint_params_t params = {.size = sizeof params, .name = name};
    weft_endpoint_t* endpoint = NULL;
    mca_pml_weft_error(weft_endpoint_create(mca_pml_weft.worker, address, length, &params, &endpoint));
    free(address);
    return endpoint;
}

weft_endpoint_t* mca_pml_weft_endpoint(ompi_communicator_t* comm, int rank) {
    weft_endpoint_t* known = mca_pml_weft_known_endpoint(comm, rank);
    if (known != NULL) return known;
    ompi_proc_t* proc = ompi_comm_peer_lookup(comm, rank);
    void** slot = &proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML];
    OPAL_THREAD_LOCK(&endpoints_lock);
    weft_endpoint_t* endpoint = *slot != NULL ? *slot : new_endpoint(proc);
    __atomic_store_n(slot, endpoint, __ATOMIC_RELEASE);
    OPAL_THREAD_UNLOCK(&endpoints_lock);
    return endpoint;
}
