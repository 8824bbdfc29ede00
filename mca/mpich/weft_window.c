/* Making and freeing windows. */
#include "weft_window.h"

#include "common_weft_params.h"

/* What a rank tells the others. The packed keys follow, each 0 bytes long if there is no such region. */
typedef struct {
    uint64_t base;
    uint64_t size;
    uint64_t lock;
    int32_t unit;
    uint16_t key_length;
    uint16_t lock_key_length;
} introduction_t;

typedef struct {
    const void* bytes;
    size_t length;
} packed_key_t;

static int shareable_regions;

static weft_region_params_t params_for(size_t length, bool is_sparse) {
    const uint64_t pinning = mca_common_weft_pinning(MPIDI_WEFT_state.context, MPIR_Process.num_nodes > 1);
    return mca_common_weft_window_params(length, is_sparse, pinning);
}

/* Private memory is only slower, so it stands in whenever the other kind is not to be had. */
static int allocate(MPIR_Win* win, size_t size) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const size_t lock_offset = MPL_ROUND_UP_ALIGN(size, sizeof *window->lock);
    const weft_region_params_t params = params_for(size, false);
    weft_region_info_t info = {.size = sizeof info};
    window->is_shareable =
        mca_common_weft_can_spare_a_descriptor(__atomic_load_n(&shareable_regions, __ATOMIC_RELAXED)) &&
        weft_region_allocate(MPIDI_WEFT_state.context, lock_offset + sizeof *window->lock, &params,
                             &window->region) == WEFT_OK;
    if (window->is_shareable) {
        __atomic_add_fetch(&shareable_regions, 1, __ATOMIC_RELAXED);
        weft_region_query(window->region, &info);
        window->lock = (mca_common_weft_lock_t*)((char*)info.address + lock_offset);
    } else {
        info.address = window->private_memory = MPL_malloc(size, MPL_MEM_RMA);
    }
    win->base = info.address;
    return win->base != NULL ? MPI_SUCCESS : MPIDI_WEFT_no_memory();
}

static size_t exposed_size(const MPIR_Win* win) {
    return win->create_flavor == MPI_WIN_FLAVOR_DYNAMIC ? INTPTR_MAX : win->size;
}

static int expose_memory(MPIR_Win* win, packed_key_t* key) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const size_t size = exposed_size(win);
    if (size == 0) return MPI_SUCCESS;
    const int result = win->create_flavor == MPI_WIN_FLAVOR_ALLOCATE ? allocate(win, size) : MPI_SUCCESS;
    if (result != MPI_SUCCESS) return result;

    const weft_region_params_t params = params_for(size, win->base == MPI_BOTTOM);
    weft_status_t status = WEFT_OK;
    if (window->region == NULL)
        status = weft_region_register(MPIDI_WEFT_state.context, win->base, size, &params, &window->region);
    if (status == WEFT_OK) status = weft_region_pack_key(window->region, &key->bytes, &key->length);
    return MPIDI_WEFT_error(status);
}

static int expose_lock(MPIDI_WEFT_window_t* window, packed_key_t* key) {
    if (window->is_shareable) return MPI_SUCCESS;
    window->lock = MPL_aligned_alloc(sizeof *window->lock, sizeof *window->lock, MPL_MEM_RMA);
    if (window->lock == NULL) return MPIDI_WEFT_no_memory();
    *window->lock = (mca_common_weft_lock_t){0};
    weft_status_t status = weft_region_register(MPIDI_WEFT_state.context, window->lock, sizeof *window->lock,
                                                NULL, &window->lock_region);
    if (status == WEFT_OK) status = weft_region_pack_key(window->lock_region, &key->bytes, &key->length);
    return MPIDI_WEFT_error(status);
}

static int expose(MPIR_Win* win, packed_key_t* key, packed_key_t* lock_key) {
    const size_t ranks = win->comm_ptr->local_size;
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
    const int result = expose_memory(win, key);
    return result == MPI_SUCCESS ? expose_lock(window, lock_key) : result;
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

static introduction_t* introduction_of(const MPIDI_WEFT_window_t* window, int rank) {
    return (introduction_t*)(window->introductions + rank * window->introduction_size);
}

static int introduce(MPIR_Win* win) {
    packed_key_t key = {"", 0};
    packed_key_t lock_key = {"", 0};
    int result = expose(win, &key, &lock_key);
    int longest_keys = (int)(key.length + lock_key.length);
    result = agree(win, result, &longest_keys);
    if (result != MPI_SUCCESS) return result;

    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    window->introduction_size = sizeof(introduction_t) + MPL_ROUND_UP_ALIGN(longest_keys, sizeof(uint64_t));
    window->introductions = MPL_calloc(win->comm_ptr->local_size, window->introduction_size, MPL_MEM_RMA);
    result = agree(win, window->introductions != NULL ? MPI_SUCCESS : MPIDI_WEFT_no_memory(), &longest_keys);
    if (window->introductions == NULL || result != MPI_SUCCESS) return result;
    introduction_t* mine = introduction_of(window, win->comm_ptr->rank);
    *mine = (introduction_t){(uintptr_t)win->base, exposed_size(win),    (uintptr_t)window->lock,
                             win->disp_unit,       (uint16_t)key.length, (uint16_t)lock_key.length};
    memcpy(mine + 1, key.bytes, key.length);
    memcpy((char*)(mine + 1) + key.length, lock_key.bytes, lock_key.length);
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

/* What an earlier, failed attempt has unpacked is kept. */
static int unpack_key(const void* bytes, size_t length, weft_key_t** key) {
    if (length == 0 || *key != NULL) return MPI_SUCCESS;
    return MPIDI_WEFT_error(weft_key_unpack(MPIDI_WEFT_state.context, bytes, length, key));
}

/* A shared window lies in MPICH's own segment, unless it has one rank or no memory. */
static void locate(MPIR_Win* win, int rank, MPIDI_WEFT_target_t* target) {
    weft_key_info_t info = {.size = sizeof info};
    if (target->key != NULL) weft_key_query(target->key, &info);
    target->mapped = MPIDIG_WIN(win, shared_table) != NULL ? MPIDIG_WIN(win, shared_table)[rank].shm_base_addr
                                                           : info.pointer;
    target->is_on_gpu = (info.flags & (WEFT_REGION_CUDA | WEFT_REGION_CUDA_MANAGED)) != 0;
}

int MPIDI_WEFT_open_target(MPIR_Win* win, int rank) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_target_t* target = &window->targets[rank];
    const introduction_t* peer = introduction_of(window, rank);
    const char* keys = (const char*)(peer + 1);
    int result = unpack_key(keys, peer->key_length, &target->key);
    if (result == MPI_SUCCESS)
        result = unpack_key(keys + peer->key_length, peer->lock_key_length, &target->lock_key);
    if (result != MPI_SUCCESS) return result;
    if (target->lock_key == NULL) target->lock_key = target->key;
    locate(win, rank, target);
    target->base = peer->base;
    target->size = peer->size;
    target->unit = peer->unit;
    target->lock = peer->lock;
    return MPIDI_WEFT_endpoint(MPIDIU_comm_rank_to_av(win->comm_ptr, rank), window->vci, &target->endpoint);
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

/* The release of a lock may still be on its way. */
int MPIDI_WEFT_mpi_win_free(MPIR_Win** win_p) {
    const int result = MPIDI_WEFT_complete(*win_p, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_REMOTELY);
    return result == MPI_SUCCESS ? MPIDIG_mpi_win_free(win_p) : result;
}

/* After a barrier. The generic code goes on to free the base of an allocated window. */
int MPIDI_WEFT_mpi_win_free_hook(MPIR_Win* win) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    if (window == NULL) return MPI_SUCCESS;
    for (int rank = 0; rank < win->comm_ptr->local_size; rank++) {
        const MPIDI_WEFT_target_t* target = &window->targets[rank];
        if (target->lock_key != target->key) weft_key_destroy(target->lock_key);
        weft_key_destroy(target->key);
    }
    weft_region_destroy(window->region);
    weft_region_destroy(window->lock_region);
    if (!window->is_shareable) MPL_free(window->lock);
    if (window->is_shareable) __atomic_sub_fetch(&shareable_regions, 1, __ATOMIC_RELAXED);
    if (win->create_flavor == MPI_WIN_FLAVOR_ALLOCATE) win->base = window->private_memory;
    MPL_free(window->introductions);
    MPL_free(window);
    /* MPICH uses the object again, and calls this hook also for a window that it failed to make. */
    win->dev.netmod.weft.window = NULL;
    return MPI_SUCCESS;
}
