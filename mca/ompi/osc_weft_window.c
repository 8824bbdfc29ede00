/* Creating and freeing a window. */
#include "osc_weft_dynamic.h"

#include "ompi/runtime/mpiruntime.h"

static mca_osc_weft_module_t* new_module(ompi_communicator_t* comm, int flavor) {
    const int ranks = ompi_comm_size(comm);
    mca_osc_weft_module_t* module = calloc(1, sizeof *module + ranks * sizeof *module->peers);
    if (module == NULL) return NULL;
    module->super = mca_osc_weft_functions;
    module->rank = ompi_comm_rank(comm);
    module->ranks = ranks;
    module->is_dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
    module->is_on_one_host = !ompi_group_have_remote_peers(comm->c_local_group);
    OBJ_CONSTRUCT(&module->mutex, opal_mutex_t);
    OBJ_CONSTRUCT(&module->cache_mutex, opal_mutex_t);
    return module;
}

static void destroy(mca_osc_weft_module_t* module) {
    if (module == NULL) return;
    mca_osc_weft_forget_peers(module);
    mca_osc_weft_detach_all(module);
    mca_osc_weft_release_memory(&module->memory);
    mca_osc_weft_release_state(module->state);
    if (module->comm != NULL) ompi_comm_free(&module->comm);
    OBJ_DESTRUCT(&module->mutex);
    OBJ_DESTRUCT(&module->cache_mutex);
    free(module);
}

static int expose(mca_osc_weft_module_t* module, void** base, size_t size, int flavor) {
    const int result = mca_osc_weft_new_state(&module->state);
    if (result != MPI_SUCCESS) return result;
    switch (flavor) {
    case MPI_WIN_FLAVOR_CREATE: return mca_osc_weft_borrow_memory(&module->memory, *base, size);
    case MPI_WIN_FLAVOR_ALLOCATE: return mca_osc_weft_shareable_memory(&module->memory, size);
    default: return mca_osc_weft_shareable_memory(&module->memory, mca_osc_weft_directory_size(module));
    }
}

/* A rank that has failed still takes part in each collective step, so that all fail together. */
int mca_osc_weft_create(ompi_win_t* win, void** base, size_t size, int unit, ompi_communicator_t* comm,
                        int flavor) {
    mca_osc_weft_module_t* module = new_module(comm, flavor);
    int result = module == NULL ? MPI_ERR_NO_MEM : expose(module, base, size, flavor);
    result = mca_osc_weft_exchange_cards(module, comm, unit, result);
    if (module != NULL && result == MPI_SUCCESS) result = ompi_comm_dup(comm, &module->comm);
    if (module == NULL || result != MPI_SUCCESS) {
        destroy(module);
        return result;
    }
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) *base = module->memory.address;
    win->w_osc_module = &module->super;
    return MPI_SUCCESS;
}

static int leave(mca_osc_weft_module_t* module) {
    if (module->posted || module->mode > MCA_OSC_WEFT_FENCE) return MPI_ERR_RMA_SYNC;
    module->has_left = true;
    /* The release of a lock may be under way, and must not reach the next owner of the peer's state. */
    const int result = mca_osc_weft_settle_all(module);
    return mca_osc_weft_first_error(result, mca_osc_weft_barrier(module));
}

int mca_osc_weft_free(ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    /* MPI_Finalize frees the windows that are left, after its fence and in an order of each rank's own. */
    if (!module->has_left && ompi_mpi_state < OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT) {
        /* After an error Open MPI keeps the window, and the program may try again. */
        const int result = leave(module);
        if (result != MPI_SUCCESS) return result;
    }
    destroy(module);
    win->w_osc_module = NULL;
    return MPI_SUCCESS;
}
