#define _POSIX_C_SOURCE 200809L

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run.h"

static bool allocate_region(Run* run, Memory* memory, size_t size, uint64_t flags) {
    if (is_on_gpu(memory->type))
        flags |= memory->type == WEFT_PERFTEST_CUDA ? WEFT_REGION_CUDA : WEFT_REGION_CUDA_MANAGED;
    const weft_region_params_t params = {sizeof params, flags};
    weft_region_info_t info = {.size = sizeof info};
    if (!run_check(run, weft_region_allocate(run->context, size, &params, &memory->region)) ||
        !run_check(run, weft_region_query(memory->region, &info)))
        return false;
    memory->view = memory->bytes = info.address;
    return true;
}

/* It is written here, since an untouched buffer is one page of zeros, which always lies in the cache. */
bool memory_allocate(Run* run, Memory* memory, size_t size, uint64_t type, uint64_t flags) {
    const bool is_region = type == WEFT_PERFTEST_SHARED || is_on_gpu(type);
    memory->type = type;
    if ((type >= WEFT_PERFTEST_CUDA && !cuda_start(run)) ||
        (is_region && !allocate_region(run, memory, size, flags)))
        return false;
    if (type != WEFT_PERFTEST_SHARED) {
        void* pages = NULL;
        const int error = posix_memalign(&pages, (size_t)sysconf(_SC_PAGESIZE), size);
        memory->view = pages;
        if (error != 0)
            return run_fail(run, WEFT_ERR_NO_MEMORY, "there is no memory for a buffer of %zu bytes", size);
    }
    memset(memory->view, 0, size);
    if (type == WEFT_PERFTEST_CUDA_HOST && !cuda_lock(run, memory->view, size)) return false;
    if (!is_region) memory->bytes = memory->view;
    return true;
}

void memory_release(Memory* memory) {
    weft_region_destroy(memory->region);
    if (memory->type == WEFT_PERFTEST_CUDA_HOST && memory->bytes != NULL) cuda_unlock(memory->bytes);
    if (memory->type != WEFT_PERFTEST_SHARED) free(memory->view);
}

unsigned char* memory_read(Run* run, const Memory* memory, const void* place, size_t size) {
    if (is_on_gpu(memory->type)) cuda_copy(run, memory_view(memory, place), place, size);
    return memory_view(memory, place);
}

void memory_write(Run* run, const Memory* memory, void* place, size_t size) {
    if (is_on_gpu(memory->type)) cuda_copy(run, place, memory_view(memory, place), size);
}
