/* Telling GPU memory, for the few paths of Open MPI and MPICH alike that touch a buffer themselves. */
#ifndef MCA_COMMON_WEFT_GPU_H
#define MCA_COMMON_WEFT_GPU_H

#include <stdbool.h>
#include <weft/weft.h>

#define MCA_COMMON_WEFT_GPU_OPERAND \
    "the operands and results of an accumulate or an atomic cannot lie in GPU memory; pass host memory"

/* The context, or NULL if no buffer will ever be taken for a GPU's. */
static inline weft_context_t* mca_common_weft_gpu_detector(weft_context_t* context) {
    weft_memory_info_t info = {.size = sizeof info};
    weft_context_query_memory(context, NULL, &info);
    return info.detected_types != WEFT_MEMORY_HOST ? context : NULL;
}

static inline bool mca_common_weft_is_on_gpu(weft_context_t* detector, const void* address) {
    if (__builtin_expect(detector == NULL, 1) || address == NULL) return false;
    weft_memory_info_t info = {.size = sizeof info};
    return weft_context_query_memory(detector, address, &info) != WEFT_OK || info.type != WEFT_MEMORY_HOST;
}

#endif
