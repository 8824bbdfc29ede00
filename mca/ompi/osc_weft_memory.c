/* Memory that peers can reach: the program's, private memory, or memory that local peers can map. */
#include "osc_weft.h"

#include <errno.h>
#include <sys/mman.h>

static int32_t shareable_regions;

static weft_region_params_t params_for(size_t length, bool is_sparse) {
    return mca_common_weft_window_params(length, is_sparse, mca_common_weft_pinning_flag());
}

int mca_osc_weft_borrow_memory(mca_osc_weft_memory_t* memory, void* address, size_t length) {
    *memory = (mca_osc_weft_memory_t){NULL, address, length, MCA_OSC_WEFT_BORROWED};
    if (length == 0) return MPI_SUCCESS;
    const weft_region_params_t params = params_for(length, address == MPI_BOTTOM);
    return mca_osc_weft_error(
        weft_region_register(mca_common_weft_context(), address, length, &params, &memory->region));
}

int mca_osc_weft_private_memory(mca_osc_weft_memory_t* memory, size_t length) {
    if (length == 0) return mca_osc_weft_borrow_memory(memory, NULL, 0);
    void* address = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) {
        opal_output(0, "weft: cannot allocate %zu bytes for a window: %s; ask for less, or raise ulimit -v",
                    length, strerror(errno));
        return MPI_ERR_NO_MEM;
    }
    const int result = mca_osc_weft_borrow_memory(memory, address, length);
    memory->kind = MCA_OSC_WEFT_PRIVATE;
    if (result != MPI_SUCCESS) mca_osc_weft_release_memory(memory);
    return result;
}

/* Private memory is only slower, so it stands in whenever the other kind is not to be had. */
int mca_osc_weft_allocate_memory(mca_osc_weft_memory_t* memory, size_t length,
                                 const weft_region_params_t* params) {
    weft_region_t* region = NULL;
    if (length == 0 ||
        !mca_common_weft_can_spare_a_descriptor(__atomic_load_n(&shareable_regions, __ATOMIC_RELAXED)) ||
        weft_region_allocate(mca_common_weft_context(), length, params, &region) != WEFT_OK)
        return mca_osc_weft_private_memory(memory, length);
    weft_region_info_t info = {.size = sizeof info};
    weft_region_query(region, &info);
    *memory = (mca_osc_weft_memory_t){region, info.address, length, MCA_OSC_WEFT_SHAREABLE};
    OPAL_THREAD_ADD_FETCH32(&shareable_regions, 1);
    return MPI_SUCCESS;
}

int mca_osc_weft_shareable_memory(mca_osc_weft_memory_t* memory, size_t length) {
    const weft_region_params_t params = params_for(length, false);
    return mca_osc_weft_allocate_memory(memory, length, &params);
}

void mca_osc_weft_release_memory(mca_osc_weft_memory_t* memory) {
    weft_region_destroy(memory->region);
    if (memory->kind == MCA_OSC_WEFT_PRIVATE) munmap(memory->address, memory->length);
    if (memory->kind == MCA_OSC_WEFT_SHAREABLE) OPAL_THREAD_ADD_FETCH32(&shareable_regions, -1);
    *memory = (mca_osc_weft_memory_t){0};
}
