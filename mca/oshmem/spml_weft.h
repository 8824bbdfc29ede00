/* spml/weft: OpenSHMEM's remote memory access, on the worker and the endpoints that pml/weft has started. */
#ifndef MCA_SPML_WEFT_H
#define MCA_SPML_WEFT_H

#include "spml_weft_services.h"

#include "common_weft.h"
#include "oshmem/mca/memheap/base/base.h"
#include "oshmem/runtime/runtime.h"

/* The way to one PE's copy of a segment. */
typedef struct {
    weft_key_t* key; /* NULL until the first use */
    weft_endpoint_t* endpoint;
    uint64_t shift; /* from an address here to its counterpart there */
} mca_spml_weft_route_t;

/* The symmetric heap, or a range of static data. */
typedef struct {
    uintptr_t base;
    size_t length;
    mca_spml_weft_route_t* routes; /* one for each PE */
    weft_region_t* region;
    sshmem_mkey_t packed_key;
} mca_spml_weft_segment_t;

enum { MCA_SPML_WEFT_MOST_SEGMENTS = 32 }; /* Open MPI 4's own limit */

typedef struct {
    weft_worker_t* worker;
    size_t request_words;
    bool may_need_quiet;
    int segment_count;
    mca_spml_weft_segment_t segments[MCA_SPML_WEFT_MOST_SEGMENTS];
} mca_spml_weft_state_t;

extern mca_spml_weft_state_t mca_spml_weft __attribute__((visibility("hidden")));

/* OpenSHMEM's calls have no way to return an error, so these two end the job. The first prints weft's
 * reason too. */
__attribute__((cold, noreturn)) void mca_spml_weft_fail(weft_status_t status, const char* action, int pe);
__attribute__((cold, noreturn, format(printf, 1, 2))) void mca_spml_weft_abort(const char* pattern, ...);

/* Fills the further slots of Open MPI 5. */
void mca_spml_weft_add_version5(mca_spml_base_module_t* module);

/* ---- Memory ---- */

void* mca_spml_weft_allocate_heap(size_t size);
bool mca_spml_weft_is_on_heap(const void* address);
sshmem_mkey_t* mca_spml_weft_register(void* address, size_t size, uint64_t id, int* key_count);
int mca_spml_weft_deregister(sshmem_mkey_t* packed_key);
void* mca_spml_weft_pointer(const void* address, sshmem_mkey_t* packed_key, int pe);
void mca_spml_weft_release_segments(void);
__attribute__((cold)) void mca_spml_weft_open_route(mca_spml_weft_segment_t* segment, int pe);

static inline const mca_spml_weft_route_t* mca_spml_weft_route(const void* address, int pe) {
    for (int i = 0; i < mca_spml_weft.segment_count; i++) {
        mca_spml_weft_segment_t* segment = &mca_spml_weft.segments[i];
        if ((uintptr_t)address - segment->base >= segment->length) continue;
        const mca_spml_weft_route_t* route = &segment->routes[pe];
        /* Pairs with the release in mca_spml_weft_open_route. */
        if (__atomic_load_n(&route->key, __ATOMIC_ACQUIRE) == NULL) mca_spml_weft_open_route(segment, pe);
        return route;
    }
    mca_spml_weft_abort("%p is not symmetric; use static data or memory from shmem_malloc", address);
}

/* ---- Accesses ---- */

int mca_spml_weft_put(shmem_ctx_t context, void* target, size_t size, void* source, int pe);
int mca_spml_weft_put_nb(shmem_ctx_t context, void* target, size_t size, void* source, int pe, void** handle);
void mca_spml_weft_put_signal(void* target, const void* source, size_t size, const weft_atomic_t* update,
                              void* flag, int pe);
int mca_spml_weft_put_all_nb(void* target, const void* source, size_t size, long* counter);
int mca_spml_weft_get(shmem_ctx_t context, void* source, size_t size, void* target, int pe);
int mca_spml_weft_get_nb(shmem_ctx_t context, void* source, size_t size, void* target, int pe, void** handle);
int mca_spml_weft_update(const weft_atomic_t* atomic, void* target, int pe);
int mca_spml_weft_fetch(const weft_atomic_t* atomic, void* target, int pe, void* result);
int mca_spml_weft_fence(shmem_ctx_t context);
int mca_spml_weft_quiet(shmem_ctx_t context);

/* ---- Waiting ---- */

int mca_spml_weft_wait(void* address, int comparison, void* value, int type);
int mca_spml_weft_test(void* address, int comparison, void* value, int type, int* holds);

/* One turn of a wait loop. */
void mca_spml_weft_poll(void);

#endif
