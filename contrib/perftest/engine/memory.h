/* A buffer in any of the types of memory. */
#ifndef WEFT_PERFTEST_MEMORY_H
#define WEFT_PERFTEST_MEMORY_H

#include <stdbool.h>

#include <weft/perftest.h>

struct Run;

typedef struct {
    unsigned char* bytes;
    unsigned char* view; /* the same, or of GPU memory a copy for the CPU */
    weft_region_t* region;
    uint64_t type;
} Memory;

static inline bool is_on_gpu(uint64_t type) {
    return type == WEFT_PERFTEST_CUDA || type == WEFT_PERFTEST_CUDA_MANAGED;
}

static inline unsigned char* memory_view(const Memory* memory, const void* place) {
    return memory->view + ((const unsigned char*)place - memory->bytes);
}

/* Zeroed. `type` is not WEFT_PERFTEST_HOST, and `flags` count if weft allocates it. */
bool memory_allocate(struct Run* run, Memory* memory, size_t size, uint64_t type, uint64_t flags);
void memory_release(Memory* memory);

/* The first brings the view of those bytes up to date, and gives it. The second copies the other way. */
unsigned char* memory_read(struct Run* run, const Memory* memory, const void* place, size_t size);
void memory_write(struct Run* run, const Memory* memory, void* place, size_t size);

/* ---- cuda.c. A thread starts CUDA before it calls any of the others. ---- */

bool cuda_start(struct Run* run);
bool cuda_lock(struct Run* run, void* bytes, size_t size);
void cuda_unlock(void* bytes);
void cuda_copy(struct Run* run, void* to, const void* from, size_t size);

#endif
