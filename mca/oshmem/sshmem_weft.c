/* sshmem/weft: a symmetric heap that the other PEs of the host can map. Open MPI's own is private memory. */
#include "spml_weft_services.h"

#include "oshmem/mca/sshmem/sshmem.h"

static int create_segment(map_segment_t* segment, const char* file_name, size_t size, long hint) {
    (void)file_name;
    /* A hint asks for a further segment in a device's memory. On this answer, Open MPI does without. */
    if (hint != 0) return OSHMEM_ERR_NOT_IMPLEMENTED;
    char* base = mca_spml_weft_services()->allocate_heap(size);
    *segment = (map_segment_t){.super = {.va_base = base, .va_end = base + size},
                               .seg_id = MAP_SEGMENT_SHM_INVALID,
                               .seg_size = size,
                               .type = MAP_SEGMENT_ALLOC_MMAP};
    return OSHMEM_SUCCESS;
}

/* Only for keys without an address, which spml/weft never makes: unpacking a key maps the peer's heap. */
static void* attach_segment(map_segment_t* segment, sshmem_mkey_t* key) {
    (void)segment;
    return key->va_base;
}

/* The memory stays until the spml's end, since slower PEs may still be reading it. */
static int unlink_segment(map_segment_t* segment) {
    MAP_SEGMENT_INVALIDATE(segment);
    return OSHMEM_SUCCESS;
}

static int detach_segment(map_segment_t* segment, sshmem_mkey_t* key) {
    (void)key;
    return unlink_segment(segment);
}

static int start(void) { return OSHMEM_SUCCESS; }

static mca_sshmem_base_module_t module = {
    .module_init = start,
    .segment_create = create_segment,
    .segment_attach = attach_segment,
    .segment_detach = detach_segment,
    .unlink = unlink_segment,
};

static int query(mca_base_module_t** chosen, int* priority, const char* hint) {
    enum { ABOVE_MMAP = 100 };
    (void)hint;
    *priority = ABOVE_MMAP;
    *chosen = mca_spml_weft_services() != NULL ? (mca_base_module_t*)&module : NULL;
    return *chosen != NULL ? OSHMEM_SUCCESS : OSHMEM_ERR_NOT_AVAILABLE;
}

OSHMEM_DECLSPEC mca_sshmem_base_component_t mca_sshmem_weft_component = {
    .base_version = {MCA_SSHMEM_BASE_VERSION_2_0_0, MCA_OSHMEM_WEFT_NAME},
    .base_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .runtime_query = query,
};
