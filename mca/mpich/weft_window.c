/* Making and freeing windows. */
#include "weft_window.h"

#include <sys/resource.h>

/* What a rank tells the others. Its packed key follows. */
typedef struct {
    uint64_t base;
    uint64_t size;
    int32_t unit;
    uint32_t key_length;
} introduction_t;

static int shareable_regions;

/* MPI's accumulates need not be atomic against the CPU's, so a lock can make the long ones fast. A small
 * window holds counters and locks, which under contention do better without. A window from MPI_BOTTOM, as all
 * dynamic ones are, has holes. */
static weft_region_params_t params_for(size_t length, bool is_sparse) {
    enum { SMALL_WINDOW = 1024 };
    return (weft_region_params_t){
        sizeof(weft_region_params_t),
        (length > SMALL_WINDOW ? WEFT_REGION_LOCKED : 0) | (is_sparse ? WEFT_REGION_SPARSE : 0)};
}

/* Each shareable region holds a descriptor, and connections need them more. */
static bool can_spare_a_descriptor(void) {
    enum { WINDOWS_SHARE = 4 };
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)__atomic_load_n(&shareable_regions, __ATOMIC_RELAXED) < limit.rlim_cur / WINDOWS_SHARE;
}

/* Private memory is only slower, so it stands in whenever the other kind is not to be had. */
static int allocate(MPIR_Win* win, size_t size) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const weft_region_params_t params = params_for(size, false);
    weft_region_info_t info = {.size = sizeof info};
    window->is_shareable =
        can_spare_a_descriptor() &&
        weft_region_allocate(MPIDI_WEFT_state.context, size, &params, &window->region) == WEFT_OK;
    if (window->is_shareable) {
        __atomic_add_fetch(&shareable_regions, 1, __ATOMIC_RELAXED);
        weft_region_query(window->region, &info);
    } else {
        info.address = window->private_memory = MPL_malloc(size, MPL_MEM_RMA);
    }
    win->base = info.address;
    return win->base != NULL ? MPI_SUCCESS : MPIDI_WEFT_no_memory();
}

static size_t exposed_size(const MPIR_Win* win) {
    return win->create_flavor == MPI_WIN_FLAVOR_DYNAMIC ? INTPTR_MAX : win->size;
}

static int expose(MPIR_Win* win, const void** key, size_t* key_length) {
    const size_t ranks = win->comm_ptr->local_size;
    const size_t size = exposed_size(win);
    MPIDI_WEFT_window_t* window =
        MPL_calloc(1, sizeof *window + ranks * sizeof *window->targets, MPL_MEM_RMA);
    win->dev.netmod.weft.window = window;
    if (window == NULL) return MPIDI_WEFT_no_memory();
    /* MPICH leaves out the remainder, and would use VCIs that do not exist. */
    window->vci = MPIDI_WIN(win, am_vci) = MPIDI_WEFT_vci(win->comm_ptr);
    window->params = (weft_op_params_t){.size = sizeof window->params,
                                        .flags = WEFT_OP_DEFER,
                                        .callback = MPIDI_WEFT_access_ended,
                                        .user_data = window};
    if (size == 0) return MPI_SUCCESS;
    const int result = win->create_flavor == MPI_WIN_FLAVOR_ALLOCATE ? allocate(win, size) : MPI_SUCCESS;
    if (result != MPI_SUCCESS) return result;

    const weft_region_params_t params = params_for(size, win->base == MPI_BOTTOM);
    weft_status_t status = WEFT_OK;
    if (window->region == NULL)
        status = weft_region_register(MPIDI_WEFT_state.context, win->base, size, &params, &window->region);
    if (status == WEFT_OK) status = weft_region_pack_key(window->region, key, key_length);
    return MPIDI_WEFT_error(status);
}

/* The greatest of the ranks' values. A rank with an error makes all fail, so that none is left waiting. */
static int agree(MPIR_Win* win, int error, int* value) {
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    if (error != MPI_SUCCESS) *value = INT_MAX;
    const int result = MPIR_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MAX, win->comm_ptr, &failure);
    if (error != MPI_SUCCESS || result != MPI_SUCCESS) return MPIDI_WEFT_first_error(error, result);
    return *value != INT_MAX ? MPI_SUCCESS
                             : MPIDI_WEFT_fail(MPI_ERR_WIN, "another rank could not make its window");
}

static int introduce(MPIR_Win* win) {
    const void* key = NULL;
    size_t key_length = 0;
    int result = expose(win, &key, &key_length);
    int longest_key = (int)key_length;
    result = agree(win, result, &longest_key);
    if (result != MPI_SUCCESS) return result;

    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    window->introduction_size = sizeof(introduction_t) + MPL_ROUND_UP_ALIGN(longest_key, sizeof(uint64_t));
    window->introductions = MPL_calloc(win->comm_ptr->local_size, window->introduction_size, MPL_MEM_RMA);
    if (window->introductions == NULL) return MPIDI_WEFT_no_memory();
    introduction_t* mine =
        (introduction_t*)(window->introductions + win->comm_ptr->rank * window->introduction_size);
    *mine = (introduction_t){(uintptr_t)win->base, exposed_size(win), win->disp_unit, (uint32_t)key_length};
    if (key != NULL) memcpy(mine + 1, key, key_length);
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    return MPIR_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, window->introductions,
                          (MPI_Aint)window->introduction_size, MPI_BYTE, win->comm_ptr, &failure);
}

/* `made` is the generic code's result. */
static int open_window(int made, MPIR_Win** win) {
    if (made != MPI_SUCCESS) return made;
    const int result = introduce(*win);
    if (result != MPI_SUCCESS) MPIDIG_mpi_win_free(win);
    return result;
}

int MPIDI_WEFT_open_target(MPIR_Win* win, int rank) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_target_t* target = &window->targets[rank];
    const introduction_t* peer = (introduction_t*)(window->introductions + rank * window->introduction_size);
    weft_key_info_t info = {.size = sizeof info};
    weft_endpoint_t* endpoint = NULL;
    weft_key_t* key = NULL;
    int result = MPIDI_WEFT_endpoint(MPIDIU_comm_rank_to_av(win->comm_ptr, rank), window->vci, &endpoint);
    if (result == MPI_SUCCESS && peer->key_length != 0)
        result =
            MPIDI_WEFT_error(weft_key_unpack(MPIDI_WEFT_state.context, peer + 1, peer->key_length, &key));
    if (result != MPI_SUCCESS) return result;
    if (key != NULL) weft_key_query(key, &info);
    if (win->create_flavor == MPI_WIN_FLAVOR_SHARED) {
        MPI_Aint size = 0;
        int unit = 0;
        /* Without a table, MPICH answers for this rank, whichever is asked about. */
        if (MPIDIG_WIN(win, shared_table) != NULL)
            MPIDIG_mpi_win_shared_query(win, rank, &size, &unit, &info.pointer);
    }
    *target = (MPIDI_WEFT_target_t){endpoint, key, info.pointer, peer->base, peer->size, peer->unit};
    return MPI_SUCCESS;
}

int MPIDI_WEFT_mpi_win_create(void* base, MPI_Aint length, int disp_unit, MPIR_Info* info,
                              MPIR_Comm* comm_ptr, MPIR_Win** win_p) {
    return open_window(MPIDIG_mpi_win_create(base, length, disp_unit, info, comm_ptr, win_p), win_p);
}

int MPIDI_WEFT_mpi_win_create_dynamic(MPIR_Info* info, MPIR_Comm* comm, MPIR_Win** win_p) {
    return open_window(MPIDIG_mpi_win_create_dynamic(info, comm, win_p), win_p);
}

int MPIDI_WEFT_mpi_win_allocate_shared(MPI_Aint size, int disp_unit, MPIR_Info* info, MPIR_Comm* comm_ptr,
                                       void** baseptr_p, MPIR_Win** win_p) {
    return open_window(MPIDIG_mpi_win_allocate_shared(size, disp_unit, info, comm_ptr, baseptr_p, win_p),
                       win_p);
}

/* The memory is weft's, so the generic code makes the window as if over the program's. */
int MPIDI_WEFT_mpi_win_allocate(MPI_Aint size, int disp_unit, MPIR_Info* info, MPIR_Comm* comm, void* baseptr,
                                MPIR_Win** win_p) {
    int result = MPIDIG_mpi_win_create(NULL, size, disp_unit, info, comm, win_p);
    if (result == MPI_SUCCESS) (*win_p)->create_flavor = MPI_WIN_FLAVOR_ALLOCATE;
    result = open_window(result, win_p);
    if (result == MPI_SUCCESS) *(void**)baseptr = (*win_p)->base;
    return result;
}

/* After a barrier. The generic code goes on to free the base of an allocated window. */
int MPIDI_WEFT_mpi_win_free_hook(MPIR_Win* win) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    if (window == NULL) return MPI_SUCCESS;
    /* Only an epoch that was left open has accesses now, but their callbacks need the window. */
    MPIDI_WEFT_complete(win, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_LOCALLY);
    for (int rank = 0; rank < win->comm_ptr->local_size; rank++) {
        if (window->targets[rank].key != NULL) weft_key_destroy(window->targets[rank].key);
    }
    if (window->region != NULL) weft_region_destroy(window->region);
    if (window->is_shareable) __atomic_sub_fetch(&shareable_regions, 1, __ATOMIC_RELAXED);
    if (win->create_flavor == MPI_WIN_FLAVOR_ALLOCATE) win->base = window->private_memory;
    MPL_free(window->introductions);
    MPL_free(window);
    /* MPICH uses the object again, and calls this hook also for a window that it failed to make. */
    win->dev.netmod.weft.window = NULL;
    return MPI_SUCCESS;
}
