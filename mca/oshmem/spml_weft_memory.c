/* Symmetric segments as regions, and the routes to the other PEs' copies. Open MPI exchanges the keys. */
#include "spml_weft.h"

#include "ompi/communicator/communicator.h"

static weft_region_t* heap_region;
static void* heap_base;
static size_t heap_size;
static opal_mutex_t routes_lock = OPAL_MUTEX_STATIC_INIT;

/* The heap lies at another address in each PE, yet shmem_align must find the same offset in all. So its base
 * is a multiple of every alignment that it can serve. Nothing uses the pages around it. */
void* mca_spml_weft_allocate_heap(size_t size) {
    size_t alignment = 1;
    while (alignment <= (size - MEMHEAP_BASE_PRIVATE_SIZE - 1) / 2) alignment *= 2;
    const weft_region_params_t params = {sizeof params, mca_common_weft_pinning_flag()};
    weft_region_info_t info = {.size = sizeof info};
    weft_status_t status =
        weft_region_allocate(mca_common_weft_context(), size + alignment, &params, &heap_region);
    if (status == WEFT_OK) status = weft_region_query(heap_region, &info);
    if (status != WEFT_OK) {
        mca_common_weft_error(status);
        mca_spml_weft_abort("it cannot allocate a heap of %zu bytes; lower SHMEM_SYMMETRIC_HEAP_SIZE", size);
    }
    heap_base = (char*)info.address + (-(uintptr_t)info.address & (alignment - 1));
    heap_size = size;
    return heap_base;
}

bool mca_spml_weft_is_on_heap(const void* address) {
    return (uintptr_t)address - (uintptr_t)heap_base < heap_size;
}

sshmem_mkey_t* mca_spml_weft_register(void* address, size_t size, uint64_t id, int* key_count) {
    (void)id;
    if (mca_spml_weft.segment_count == MCA_SPML_WEFT_MOST_SEGMENTS)
        mca_spml_weft_abort("its static data lies in too many pieces; move some to the symmetric heap");
    const weft_region_params_t params = {sizeof params, mca_common_weft_pinning_flag()};
    weft_region_t* region = heap_region;
    const void* packed = NULL;
    size_t length = 0;
    weft_status_t status = WEFT_OK;
    if (address != heap_base)
        status = weft_region_register(mca_common_weft_context(), address, size, &params, &region);
    if (status == WEFT_OK) status = weft_region_pack_key(region, &packed, &length);
    if (status != WEFT_OK) mca_spml_weft_fail(status, "register the memory of", oshmem_my_proc_id());

    mca_spml_weft_route_t* routes = calloc(oshmem_num_procs(), sizeof *routes);
    if (routes == NULL) mca_spml_weft_abort("it has no memory for a table of %d PEs", oshmem_num_procs());
    mca_spml_weft_segment_t* segment = &mca_spml_weft.segments[mca_spml_weft.segment_count++];
    *segment = (mca_spml_weft_segment_t){
        .base = (uintptr_t)address,
        .length = size,
        .routes = routes,
        .region = region,
        .packed_key = {.va_base = address, .len = (uint16_t)length, .u.data = (void*)packed}};
    *key_count = 1;
    return &segment->packed_key;
}

/* The barrier in shmem_finalize may itself be made of accesses, which slower PEs still direct at this one. So
 * the regions stay until the barrier that follows. */
int mca_spml_weft_deregister(sshmem_mkey_t* packed_key) {
    (void)packed_key;
    return mca_spml_weft_quiet(oshmem_ctx_default);
}

void mca_spml_weft_release_segments(void) {
    while (mca_spml_weft.segment_count > 0) {
        mca_spml_weft_segment_t* segment = &mca_spml_weft.segments[--mca_spml_weft.segment_count];
        for (int pe = 0; pe < oshmem_num_procs(); pe++) weft_key_destroy(segment->routes[pe].key);
        free(segment->routes);
        weft_region_destroy(segment->region);
    }
    heap_region = NULL;
    heap_base = NULL;
    heap_size = 0;
}

void mca_spml_weft_open_route(mca_spml_weft_segment_t* segment, int pe) {
    mca_spml_weft_route_t* route = &segment->routes[pe];
    OPAL_THREAD_LOCK(&routes_lock);
    if (route->key == NULL) {
        void* remote_base = NULL;
        const sshmem_mkey_t* packed =
            mca_memheap_base_get_cached_mkey(oshmem_ctx_default, pe, (void*)segment->base, 0, &remote_base);
        if (packed == NULL) mca_spml_weft_abort("Open MPI has no key to the memory of PE %d", pe);
        weft_key_t* key = NULL;
        const weft_status_t status =
            weft_key_unpack(mca_common_weft_context(), packed->u.data, packed->len, &key);
        if (status != WEFT_OK) mca_spml_weft_fail(status, "use the key of", pe);
        route->endpoint = mca_common_weft_endpoint(ompi_comm_peer_lookup(oshmem_comm_world, pe));
        if (route->endpoint == NULL) mca_spml_weft_abort("it cannot reach PE %d", pe);
        route->shift = (uintptr_t)remote_base - segment->base;
        __atomic_store_n(&route->key, key, __ATOMIC_RELEASE);
    }
    OPAL_THREAD_UNLOCK(&routes_lock);
}

void* mca_spml_weft_pointer(const void* address, sshmem_mkey_t* packed_key, int pe) {
    (void)packed_key;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(address, pe);
    weft_key_info_t info = {.size = sizeof info};
    const weft_status_t status = weft_key_query(route->key, &info);
    if (status != WEFT_OK) mca_spml_weft_fail(status, "use the key of", pe);
    if (info.pointer == NULL) return NULL;
    return (char*)info.pointer + ((uintptr_t)address + route->shift - info.address);
}
