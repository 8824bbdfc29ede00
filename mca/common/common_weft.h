/* What weft's components for Open MPI share: the one copy of the library, its context and its worker. */
#ifndef MCA_COMMON_WEFT_H
#define MCA_COMMON_WEFT_H

#include "ompi_config.h"

#include <weft/weft.h>

#include "common_weft_params.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/proc/proc.h"

/* For pml/weft, which starts first, before the launcher's exchange, and ends last. The worker is NULL after
 * an error, which has then been printed. */
OMPI_DECLSPEC weft_worker_t* mca_common_weft_start(bool thread_multiple);
OMPI_DECLSPEC int mca_common_weft_publish_address(void);
OMPI_DECLSPEC void mca_common_weft_stop(void);

/* NULL unless pml/weft was selected. */
OMPI_DECLSPEC weft_context_t* mca_common_weft_context(void);
OMPI_DECLSPEC weft_worker_t* mca_common_weft_worker(void);

/* WEFT_REGION_PINNED, if the job may use RDMA. */
OMPI_DECLSPEC uint64_t mca_common_weft_pinning_flag(void);

/* The one endpoint to a process, which pml/weft closes. NULL if it is unreachable; the reason has then been
 * printed. */
OMPI_DECLSPEC weft_endpoint_t* mca_common_weft_endpoint(ompi_proc_t* proc);

/* The MPI error code for a weft error. A cause that the code cannot convey is printed, once. */
OMPI_DECLSPEC int mca_common_weft_error(weft_status_t status);

/* Whether the data is one run of bytes. */
static inline bool mca_common_weft_is_plain(size_t count, const ompi_datatype_t* type) {
    const unsigned flags = type->super.flags;
    return (flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 &&
           ((flags & OPAL_DATATYPE_FLAG_NO_GAPS) != 0 || count == 1);
}

#endif
