/* Whether the memory that a rank exposes is worth pinning, for Open MPI and MPICH alike. */
#ifndef MCA_COMMON_WEFT_PINNING_H
#define MCA_COMMON_WEFT_PINNING_H

#include <stdbool.h>
#include <string.h>
#include <weft/weft.h>

/* A region's flag. Pinning makes every page resident, which gains nothing in a job that shared memory joins.
 */
static inline uint64_t mca_common_weft_pinning(weft_context_t* context, bool job_spans_hosts) {
    weft_device_info_t device = {.size = sizeof device};
    for (size_t index = 0; !job_spans_hosts && weft_context_query_device(context, index, &device) == WEFT_OK;
         index++) {
        if (strcmp(device.transport, "shm") == 0) return 0;
    }
    return WEFT_REGION_PINNED;
}

#endif
