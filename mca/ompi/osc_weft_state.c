/* The states of windows. Many lie in one slab, so that they share a region and its descriptor. */
#include "osc_weft.h"

enum { STATES_PER_SLAB = 64 };

typedef struct slab {
    struct slab* next;
    mca_osc_weft_memory_t memory;
    uint64_t taken; /* a bit for each state */
} slab_t;

static slab_t* slabs;
static opal_mutex_t slabs_mutex = OPAL_MUTEX_STATIC_INIT;

static mca_osc_weft_state_t* states_of(const slab_t* slab) { return slab->memory.address; }

static int take_state(mca_osc_weft_state_t** state) {
    slab_t* slab = slabs;
    while (slab != NULL && slab->taken == UINT64_MAX) slab = slab->next;
    if (slab == NULL) {
        slab = calloc(1, sizeof *slab);
        if (slab == NULL) return MPI_ERR_NO_MEM;
        const int result =
            mca_osc_weft_allocate_memory(&slab->memory, STATES_PER_SLAB * sizeof **state, NULL);
        if (result != MPI_SUCCESS) {
            free(slab);
            return result;
        }
        slab->next = slabs;
        slabs = slab;
    }
    const int index = __builtin_ctzll(~slab->taken);
    slab->taken |= UINT64_C(1) << index;
    *state = states_of(slab) + index;
    return MPI_SUCCESS;
}

int mca_osc_weft_new_state(mca_osc_weft_state_t** state) {
    OPAL_THREAD_LOCK(&slabs_mutex);
    const int result = take_state(state);
    OPAL_THREAD_UNLOCK(&slabs_mutex);
    return result;
}

static slab_t** link_to_slab_of(const mca_osc_weft_state_t* state) {
    slab_t** link = &slabs;
    while ((uintptr_t)state - (uintptr_t)states_of(*link) >= (*link)->memory.length) link = &(*link)->next;
    return link;
}

weft_region_t* mca_osc_weft_state_region(const mca_osc_weft_state_t* state) {
    OPAL_THREAD_LOCK(&slabs_mutex);
    weft_region_t* region = (*link_to_slab_of(state))->memory.region;
    OPAL_THREAD_UNLOCK(&slabs_mutex);
    return region;
}

/* An empty slab goes at once: weft's helper thread watches the worker for as long as there is a region. */
void mca_osc_weft_release_state(mca_osc_weft_state_t* state) {
    if (state == NULL) return;
    memset(state, 0, sizeof *state);
    OPAL_THREAD_LOCK(&slabs_mutex);
    slab_t** link = link_to_slab_of(state);
    slab_t* slab = *link;
    slab->taken &= ~(UINT64_C(1) << (state - states_of(slab)));
    if (slab->taken == 0) {
        *link = slab->next;
        mca_osc_weft_release_memory(&slab->memory);
        free(slab);
    }
    OPAL_THREAD_UNLOCK(&slabs_mutex);
}
