/* Memory that peers can reach: a window's own, and the blocks that hold the states of many windows. */
#include "osc_weft.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { STATES_PER_BLOCK = 64 };

typedef struct block {
    struct block* next;
    mca_osc_weft_memory_t memory;
    uint64_t taken; /* a bit for each state */
} block_t;

static block_t* blocks;
static opal_mutex_t blocks_mutex = OPAL_MUTEX_STATIC_INIT;
static int32_t shareable_regions;

/* MPI's accumulates need not be atomic against the CPU's, so a lock can make the long ones fast. A small
 * window holds counters and locks, which under contention do better without. A window from MPI_BOTTOM is the
 * way of MPI-2 to expose all memory. */
static weft_region_params_t params_for(size_t length, bool is_sparse) {
    enum { SMALL_WINDOW = 1024 };
    const uint64_t flags = (length > SMALL_WINDOW ? WEFT_REGION_LOCKED : 0) |
                           (is_sparse ? WEFT_REGION_SPARSE : mca_common_weft_pinning_flag());
    return (weft_region_params_t){sizeof(weft_region_params_t), flags};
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

/* Each shareable region holds a descriptor, and connections need them more. */
static bool can_spare_a_descriptor(void) {
    enum { WINDOWS_SHARE = 4 };
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)__atomic_load_n(&shareable_regions, __ATOMIC_RELAXED) < limit.rlim_cur / WINDOWS_SHARE;
}

/* Private memory is only slower, so it stands in whenever the other kind is not to be had. */
static int allocate(mca_osc_weft_memory_t* memory, size_t length, const weft_region_params_t* params) {
    weft_region_t* region = NULL;
    if (length == 0 || !can_spare_a_descriptor() ||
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
    return allocate(memory, length, &params);
}

void mca_osc_weft_release_memory(mca_osc_weft_memory_t* memory) {
    if (memory->region != NULL) weft_region_destroy(memory->region);
    if (memory->kind == MCA_OSC_WEFT_PRIVATE) munmap(memory->address, memory->length);
    if (memory->kind == MCA_OSC_WEFT_SHAREABLE) OPAL_THREAD_ADD_FETCH32(&shareable_regions, -1);
    *memory = (mca_osc_weft_memory_t){0};
}

static mca_osc_weft_state_t* states_of(const block_t* block) { return block->memory.address; }

static int take_state(mca_osc_weft_state_t** state) {
    block_t* block = blocks;
    while (block != NULL && block->taken == UINT64_MAX) block = block->next;
    if (block == NULL) {
        block = calloc(1, sizeof *block);
        if (block == NULL) return MPI_ERR_NO_MEM;
        const int result = allocate(&block->memory, STATES_PER_BLOCK * sizeof **state, NULL);
        if (result != MPI_SUCCESS) {
            free(block);
            return result;
        }
        block->next = blocks;
        blocks = block;
    }
    const int index = __builtin_ctzll(~block->taken);
    block->taken |= UINT64_C(1) << index;
    *state = states_of(block) + index;
    return MPI_SUCCESS;
}

int mca_osc_weft_new_state(mca_osc_weft_state_t** state) {
    OPAL_THREAD_LOCK(&blocks_mutex);
    const int result = take_state(state);
    OPAL_THREAD_UNLOCK(&blocks_mutex);
    return result;
}

static block_t** link_to_block_of(const mca_osc_weft_state_t* state) {
    block_t** link = &blocks;
    while ((uintptr_t)state - (uintptr_t)states_of(*link) >= (*link)->memory.length) link = &(*link)->next;
    return link;
}

weft_region_t* mca_osc_weft_state_region(const mca_osc_weft_state_t* state) {
    OPAL_THREAD_LOCK(&blocks_mutex);
    weft_region_t* region = (*link_to_block_of(state))->memory.region;
    OPAL_THREAD_UNLOCK(&blocks_mutex);
    return region;
}

/* An empty block goes at once: weft's helper thread watches the worker for as long as there is a region. */
void mca_osc_weft_release_state(mca_osc_weft_state_t* state) {
    if (state == NULL) return;
    memset(state, 0, sizeof *state);
    OPAL_THREAD_LOCK(&blocks_mutex);
    block_t** link = link_to_block_of(state);
    block_t* block = *link;
    block->taken &= ~(UINT64_C(1) << (state - states_of(block)));
    if (block->taken == 0) {
        *link = block->next;
        mca_osc_weft_release_memory(&block->memory);
        free(block);
    }
    OPAL_THREAD_UNLOCK(&blocks_mutex);
}
