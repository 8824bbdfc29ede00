/* Addresses travel through the launcher. A peer's is fetched when it is first needed. */
#include "common_weft.h"

#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"
#define EVERYWHERE PMIX_GLOBAL
#else
#include "opal/mca/pmix/pmix.h"
#define EVERYWHERE OPAL_PMIX_GLOBAL
#endif

static char address_key[] = "weft.address"; /* Open MPI's macro takes no const */
static opal_mutex_t endpoints_lock = OPAL_MUTEX_STATIC_INIT;

int mca_common_weft_publish_address(void) {
    const void* address = NULL;
    size_t length = 0;
    const weft_status_t status = weft_worker_address(mca_common_weft_worker(), &address, &length);
    if (status != WEFT_OK) return mca_common_weft_error(status);
    int result = OMPI_SUCCESS;
    OPAL_MODEX_SEND_STRING(result, EVERYWHERE, address_key, address, length);
    return result;
}

static weft_endpoint_t* new_endpoint(ompi_proc_t* proc) {
    char name[32];
    (void)snprintf(name, sizeof name, "rank %u", (unsigned)proc->super.proc_name.vpid);
    void* address = NULL;
    size_t length = 0;
    int result = OMPI_SUCCESS;
    OPAL_MODEX_RECV_STRING(result, address_key, &proc->super.proc_name, &address, &length);
    if (result != OMPI_SUCCESS) {
        opal_output(0, "weft: %s published no address; all ranks must use pml/weft", name);
        return NULL;
    }
    const weft_endpoint_params_t params = {.size = sizeof params, .name = name};
    weft_endpoint_t* endpoint = NULL;
    const weft_status_t status =
        weft_endpoint_create(mca_common_weft_worker(), address, length, &params, &endpoint);
    if (status != WEFT_OK) mca_common_weft_error(status);
    free(address);
    return endpoint;
}

weft_endpoint_t* mca_common_weft_endpoint(ompi_proc_t* proc) {
    void** slot = &proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML];
    OPAL_THREAD_LOCK(&endpoints_lock);
    weft_endpoint_t* endpoint = *slot != NULL ? *slot : new_endpoint(proc);
    __atomic_store_n(slot, endpoint, __ATOMIC_RELEASE);
    OPAL_THREAD_UNLOCK(&endpoints_lock);
    return endpoint;
}
