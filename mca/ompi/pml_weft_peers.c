/* The processes of the job, and their endpoints. */
#include "pml_weft.h"

#include "ompi/mca/pml/base/base.h"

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

weft_endpoint_t* mca_pml_weft_endpoint(ompi_communicator_t* comm, int rank) {
    weft_endpoint_t* known = mca_pml_weft_known_endpoint(comm, rank);
    return known != NULL ? known : mca_common_weft_endpoint(ompi_comm_peer_lookup(comm, rank));
}
