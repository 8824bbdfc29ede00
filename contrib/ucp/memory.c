/* Mapped memory. A remote key is weft's key. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "layer.h"

/* Of later releases. Both are wishes. */
enum { MAP_SYMMETRIC_KEY = 1 << 3, MAP_LOCK_PAGES = 1 << 4 };

typedef struct ucp_mem {
    weft_region_t* region;
    weft_region_info_t info;
    enum { BORROWED, SHARED, PRIVATE } kind;
} Memory;

/* The value for an unknown kind follows the last that the program's header knows. */
ucs_status_t read_memory_type(const Context* context, unsigned given, uint64_t* type) {
    const unsigned unknown = context->minor_version < 15 ? 5 : context->minor_version == 15 ? 6 : 9;
    *type = given <= UCS_MEMORY_TYPE_CUDA_MANAGED ? UINT64_C(1) << given : 0;
    return *type != 0 || given >= unknown ? UCS_OK
                                          : lacks("other kinds of memory than the host's and CUDA's");
}

static uint64_t region_flags(const ucp_mem_map_params_t* params, unsigned flags, uint64_t type) {
    const unsigned rights = GIVEN(params, UCP_MEM_MAP_PARAM_FIELD_PROT, prot, ~0U);
    return (rights & UCP_MEM_MAP_PROT_REMOTE_READ ? 0 : WEFT_REGION_NO_GET) |
           (rights & UCP_MEM_MAP_PROT_REMOTE_WRITE ? 0 : WEFT_REGION_NO_PUT | WEFT_REGION_NO_ATOMICS) |
           (flags & UCP_MEM_MAP_NONBLOCK ? 0 : WEFT_REGION_PINNED) |
           (type == WEFT_MEMORY_CUDA ? WEFT_REGION_CUDA : 0) |
           (type == WEFT_MEMORY_CUDA_MANAGED ? WEFT_REGION_CUDA_MANAGED : 0);
}

/* Memory that peers can map holds a descriptor, and connections need those more. Private memory is only
 * slower. */
static ucs_status_t allocate(Context* context, Memory* memory, void* address, size_t length,
                             const weft_region_params_t* params) {
    enum { REGIONS_SHARE = 4 };
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (context->shared_regions < limit.rlim_cur / REGIONS_SHARE || address != NULL ||
        params->flags >= WEFT_REGION_CUDA) {
        memory->kind = SHARED;
        return translate(
            address != NULL
                ? weft_region_allocate_at(context->context, address, length, params, &memory->region)
                : weft_region_allocate(context->context, length, params, &memory->region));
    }
    address = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) return UCS_ERR_NO_MEMORY;
    memory->kind = PRIVATE;
    const ucs_status_t status =
        translate(weft_region_register(context->context, address, length, params, &memory->region));
    if (status != UCS_OK) munmap(address, length);
    return status;
}

/* Unless it is fixed, the address of an allocation is a hint. */
ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t* params, ucp_mem_h* memh_p) {
    const unsigned flags = GIVEN(params, UCP_MEM_MAP_PARAM_FIELD_FLAGS, flags, 0);
    void* address = GIVEN(params, UCP_MEM_MAP_PARAM_FIELD_ADDRESS, address, NULL);
    const bool allocates = (flags & UCP_MEM_MAP_ALLOCATE) != 0;
    if ((params->field_mask & UCP_MEM_MAP_PARAM_FIELD_LENGTH) == 0 ||
        ((flags & UCP_MEM_MAP_FIXED) && (!allocates || address == NULL)))
        return refuse(UCS_ERR_INVALID_PARAM,
                      "ucp_mem_map needs a length, and UCP_MEM_MAP_FIXED an allocation with an address");
    uint64_t type = 0;
    ucs_status_t status = only_known(params->field_mask, 2 * UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE - 1,
                                     "ucp_mem_map_params_t's fields");
    if (status == UCS_OK) status = only_known(flags, 2 * MAP_LOCK_PAGES - 1, "ucp_mem_map_params_t's flags");
    if (status == UCS_OK && (params->field_mask & UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE))
        status = read_memory_type(context, params->memory_type, &type);
    if (status != UCS_OK) return status;

    Memory* memory = malloc(sizeof *memory);
    if (memory == NULL) return UCS_ERR_NO_MEMORY;
    *memory = (Memory){.info.size = sizeof memory->info};
    const weft_region_params_t own = {sizeof own,
                                      region_flags(params, flags, params->length != 0 ? type : 0)};
    status = allocates && params->length != 0
                 ? allocate(context, memory, flags & UCP_MEM_MAP_FIXED ? address : NULL, params->length, &own)
                 : translate(weft_region_register(context->context, address, params->length, &own,
                                                  &memory->region));
    if (status != UCS_OK) {
        free(memory);
        return status;
    }
    weft_region_query(memory->region, &memory->info);
    context->shared_regions += memory->kind == SHARED;
    *memh_p = memory;
    return UCS_OK;
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memh) {
    weft_region_destroy(memh->region);
    if (memh->kind == PRIVATE) munmap(memh->info.address, memh->info.length);
    context->shared_regions -= memh->kind == SHARED;
    free(memh);
    return UCS_OK;
}

ucs_status_t ucp_mem_query(ucp_mem_h memh, ucp_mem_attr_t* attr) {
    const weft_region_info_t* info = &memh->info;
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_ADDRESS) attr->address = info->address;
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_LENGTH) attr->length = info->length;
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_MEM_TYPE) {
        attr->mem_type = info->flags & WEFT_REGION_CUDA           ? UCS_MEMORY_TYPE_CUDA
                         : info->flags & WEFT_REGION_CUDA_MANAGED ? UCS_MEMORY_TYPE_CUDA_MANAGED
                                                                  : UCS_MEMORY_TYPE_HOST;
    }
    return only_known(attr->field_mask, 2 * UCP_MEM_ATTR_FIELD_MEM_TYPE - 1, "ucp_mem_attr_t's fields");
}

/* No advice changes a result. */
ucs_status_t ucp_mem_advise(ucp_context_h context, ucp_mem_h memh, ucp_mem_advise_params_t* params) {
    (void)context;
    const size_t offset = (uintptr_t)params->address - (uintptr_t)memh->info.address;
    const bool is_whole = params->field_mask == 2 * UCP_MEM_ADVISE_PARAM_FIELD_ADVICE - 1;
    return is_whole && offset <= memh->info.length && params->length <= memh->info.length - offset
               ? UCS_OK
               : UCS_ERR_INVALID_PARAM;
}

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memh, void** rkey_buffer_p, size_t* size_p) {
    (void)context;
    const void* bytes = NULL;
    size_t length = 0;
    const ucs_status_t status = translate(weft_region_pack_key(memh->region, &bytes, &length));
    return status == UCS_OK ? label(bytes, length, 0, rkey_buffer_p, size_p) : status;
}

void ucp_rkey_buffer_release(void* rkey_buffer) { free(rkey_buffer); }

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void* rkey_buffer, ucp_rkey_h* rkey_p) {
    Label head;
    const void* bytes = NULL;
    const ucs_status_t status = read_label(rkey_buffer, &head, &bytes);
    if (status != UCS_OK) return status;
    return translate(weft_key_unpack(ep->worker->context->context, bytes, head.length, (weft_key_t**)rkey_p));
}

void ucp_rkey_destroy(ucp_rkey_h rkey) { weft_key_destroy((weft_key_t*)rkey); }

ucs_status_t ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t raddr, void** addr_p) {
    weft_key_info_t info = {.size = sizeof info};
    if (weft_key_query((weft_key_t*)rkey, &info) != WEFT_OK || info.pointer == NULL)
        return UCS_ERR_INVALID_ADDR;
    if (raddr - info.address > info.length) return UCS_ERR_INVALID_ADDR;
    *addr_p = (char*)info.pointer + (raddr - info.address);
    return UCS_OK;
}

/* Of later releases. No key of weft's can stand for another, so each equals only itself. */
struct ucp_rkey_compare_params;
EXPORTED ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h rkey1, ucp_rkey_h rkey2,
                                       const struct ucp_rkey_compare_params* params, int* result) {
    (void)worker;
    *result = ((uintptr_t)rkey1 > (uintptr_t)rkey2) - ((uintptr_t)rkey1 < (uintptr_t)rkey2);
    return params != NULL ? only_known(*(const uint64_t*)params, 0, "ucp_rkey_compare_params_t's fields")
                          : UCS_ERR_INVALID_PARAM;
}
