/* Puts, gets and accumulates: each finds its route here. Plain data goes straight to weft, data with gaps is
 * staged, and what weft has no form for goes as MPICH's active messages. */
#include "weft_elements.h"
#include "weft_window.h"

enum { GENERIC = -1 }; /* in place of an error code */

static __attribute__((cold)) int out_of_range(void) {
    return MPIDI_WEFT_fail(MPI_ERR_RMA_RANGE,
                           "the access lies outside the target's window; check its displacement and count");
}

/* An allocated region has whole pages, so weft's own check would miss a short overrun. */
static inline bool holds(const MPIDI_WEFT_target_t* target, uint64_t address, uint64_t length) {
    return length <= target->size && address - target->base <= target->size - length;
}

static bool holds_all(const MPIDI_WEFT_target_t* target, const MPIDI_WEFT_buffer_t* remote) {
    MPI_Aint first = 0;
    MPI_Aint span = 0;
    MPI_Aint extent = 0;
    MPIR_Type_get_true_extent_impl(remote->type, &first, &span);
    MPIR_Datatype_get_extent_macro(remote->type, extent);
    const MPI_Aint stretch = (remote->count - 1) * extent;
    return holds(target, (uintptr_t)remote->address + first + MPL_MIN(stretch, 0), span + labs(stretch));
}

static inline __attribute__((always_inline)) int begin(MPIR_Win* win, int rank) {
    int mpi_errno = MPI_SUCCESS; /* MPICH's checks, if it was built with them, have this name and the label */
    MPIDIG_RMA_OP_CHECK_SYNC(rank, win);
    if (unlikely(MPIDI_WEFT_window(win)->targets[rank].endpoint == NULL))
        return MPIDI_WEFT_open_target(win, rank);
fn_fail:
    return mpi_errno;
}

static inline int count_if_unfinished(MPIDI_WEFT_window_t* window, weft_status_t status) {
    if (likely(status == WEFT_OK)) return MPI_SUCCESS;
    window->unfinished += status == WEFT_IN_PROGRESS;
    return MPIDI_WEFT_error(status);
}

static int done_already(const MPIDI_WEFT_access_t* access, int result) {
    if (access->request != NULL) *access->request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
    return result;
}

/* MPICH does not poll in a wait for a request that is done. */
static inline int poll_for_request(MPIR_Win* win, const MPIDI_WEFT_access_t* access) {
    return access->request != NULL ? MPIDI_WEFT_poll_now_and_then(MPIDI_WEFT_window(win)) : MPI_SUCCESS;
}

/* MPICH's messages carry the target's type, which beats a message for each of many short blocks. */
static bool is_finely_divided(const MPIDI_WEFT_buffer_t* remote, size_t length) {
    enum { FEW_BLOCKS = 8, LONG_BLOCK = 2048 };
    MPI_Aint blocks = 0;
    MPIR_Typerep_iov_len(remote->count, remote->type, (MPI_Aint)length, &blocks);
    return blocks > FEW_BLOCKS && length / blocks < LONG_BLOCK;
}

static __attribute__((noinline)) int move_in_general(MPIR_Win* win, const MPIDI_WEFT_access_t* access,
                                                     MPIDI_WEFT_kind_t kind) {
    const MPIDI_WEFT_target_t* target = &MPIDI_WEFT_window(win)->targets[access->rank];
    const int result = poll_for_request(win, access);
    if (result != MPI_SUCCESS) return result;
    const MPIDI_WEFT_buffer_t* local = &access->origin;
    MPIDI_WEFT_buffer_t remote = MPIDI_WEFT_remote(target, access);
    const MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(&remote);
    if (bytes.length == 0 || MPIDI_WEFT_bytes(local).length == 0) return done_already(access, MPI_SUCCESS);
    if (!holds_all(target, &remote)) return out_of_range();
    if (target->mapped != NULL) {
        remote.address = (void*)((uintptr_t)target->mapped + ((uintptr_t)remote.address - target->base));
        const MPIDI_WEFT_buffer_t* from = kind == MPIDI_WEFT_PUT ? local : &remote;
        const MPIDI_WEFT_buffer_t* to = kind == MPIDI_WEFT_PUT ? &remote : local;
        return done_already(
            access, MPIR_Localcopy(from->address, from->count, from->type, to->address, to->count, to->type));
    }
    if (!bytes.is_plain && is_finely_divided(&remote, bytes.length)) return GENERIC;
    const MPIDI_WEFT_work_t work = {.kind = kind,
                                    .source = kind == MPIDI_WEFT_PUT ? local : NULL,
                                    .destination = kind == MPIDI_WEFT_GET ? local : NULL};
    return MPIDI_WEFT_start_staged(win, access, &work);
}

static inline __attribute__((always_inline)) int move(MPIR_Win* win, const MPIDI_WEFT_access_t* access,
                                                      MPIDI_WEFT_kind_t kind) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const MPIDI_WEFT_target_t* target = &window->targets[access->rank];
    const int result = begin(win, access->rank);
    if (unlikely(result != MPI_SUCCESS)) return result;
    const MPIDI_WEFT_buffer_t remote = MPIDI_WEFT_remote(target, access);
    const MPIDI_WEFT_bytes_t here = MPIDI_WEFT_bytes(&access->origin);
    const MPIDI_WEFT_bytes_t there = MPIDI_WEFT_bytes(&remote);
    const uint64_t address = (uintptr_t)there.address;
    if (unlikely(!here.is_plain || !there.is_plain || here.length != there.length || here.length == 0 ||
                 access->request != NULL || win->create_flavor == MPI_WIN_FLAVOR_SHARED ||
                 !holds(target, address, here.length)))
        return move_in_general(win, access, kind);
    return count_if_unfinished(window, kind == MPIDI_WEFT_PUT
                                           ? weft_put(target->endpoint, here.address, here.length, address,
                                                      target->key, &window->params, NULL)
                                           : weft_get(target->endpoint, here.address, here.length, address,
                                                      target->key, &window->params, NULL));
}

/* Ends what the VCI's lock guards. The generic code takes it itself. */
static inline bool is_left_to_generic(MPIDI_WEFT_window_t* window, int result) {
    if (unlikely(result == GENERIC)) __atomic_store_n(&window->has_used_generic, true, __ATOMIC_RELAXED);
    MPIDI_WEFT_unlock(window->vci);
    return unlikely(result == GENERIC);
}

#define ORIGIN(access) (access)->origin.address, (int)(access)->origin.count, (access)->origin.type
#define TARGET(access) (access)->rank, (access)->displacement, (access)->count, (access)->type
#define CALL_GENERIC(name, access, ...)                                             \
    ((access)->request != NULL ? MPIDIG_mpi_r##name(__VA_ARGS__, (access)->request) \
                               : MPIDIG_mpi_##name(__VA_ARGS__))

static __attribute__((noinline)) int move_generically(MPIR_Win* win, const MPIDI_WEFT_access_t* access,
                                                      MPIDI_WEFT_kind_t kind) {
    if (kind == MPIDI_WEFT_PUT) return CALL_GENERIC(put, access, ORIGIN(access), TARGET(access), win);
    return CALL_GENERIC(get, access, ORIGIN(access), TARGET(access), win);
}

int MPIDI_WEFT_put(MPIR_Win* win, const MPIDI_WEFT_access_t* access) {
    MPIDI_WEFT_lock(MPIDI_WEFT_window(win)->vci);
    const int result = move(win, access, MPIDI_WEFT_PUT);
    return is_left_to_generic(MPIDI_WEFT_window(win), result) ? move_generically(win, access, MPIDI_WEFT_PUT)
                                                              : result;
}

int MPIDI_WEFT_get(MPIR_Win* win, const MPIDI_WEFT_access_t* access) {
    MPIDI_WEFT_lock(MPIDI_WEFT_window(win)->vci);
    const int result = move(win, access, MPIDI_WEFT_GET);
    return is_left_to_generic(MPIDI_WEFT_window(win), result) ? move_generically(win, access, MPIDI_WEFT_GET)
                                                              : result;
}

/* ---- Accumulates. weft takes an element if it knows its type, and if it is aligned in host memory. ---- */

static int accumulate(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op,
                      const MPIDI_WEFT_buffer_t* results) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const MPIDI_WEFT_target_t* target = &window->targets[access->rank];
    int result = begin(win, access->rank);
    if (likely(result == MPI_SUCCESS)) result = poll_for_request(win, access);
    if (unlikely(result != MPI_SUCCESS)) return result;
    const MPIDI_WEFT_buffer_t remote = MPIDI_WEFT_remote(target, access);
    const MPIDI_WEFT_bytes_t there = MPIDI_WEFT_bytes(&remote);
    const uint64_t address = (uintptr_t)there.address;
    if (there.length == 0 || (op == MPI_NO_OP && results == NULL)) return done_already(access, MPI_SUCCESS);
    if (!(there.is_plain ? holds(target, address, there.length) : holds_all(target, &remote)))
        return out_of_range();

    MPIDI_WEFT_work_t work = {
        MPIDI_WEFT_ACCUMULATE, op != MPI_NO_OP ? &access->origin : NULL, results, op, access->type, {0}};
    if (!HANDLE_IS_BUILTIN(access->type)) MPIR_Datatype_get_basic_type(access->type, work.basic);
    if (target->is_on_gpu || !MPIDI_WEFT_describe(op, work.basic, &work.atomic)) return GENERIC;
    const size_t width = MPIR_Datatype_get_basic_size(work.basic);
    if (there.is_plain && (address & (width - 1)) != 0) return GENERIC;

    const MPIDI_WEFT_bytes_t none = {NULL, there.length, true};
    const MPIDI_WEFT_bytes_t operands = work.source != NULL ? MPIDI_WEFT_bytes(work.source) : none;
    const MPIDI_WEFT_bytes_t fetched = results != NULL ? MPIDI_WEFT_bytes(results) : none;
    if (!there.is_plain || !operands.is_plain || !fetched.is_plain || operands.length != there.length ||
        fetched.length != there.length || access->request != NULL)
        return MPIDI_WEFT_start_staged(win, access, &work);
    return count_if_unfinished(
        window, weft_accumulate(target->endpoint, work.atomic.op, work.atomic.element, operands.address,
                                fetched.address, there.length >> __builtin_ctzl(width), address, target->key,
                                &window->params, NULL));
}

int MPIDI_WEFT_accumulate(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op,
                          const MPIDI_WEFT_buffer_t* results) {
    MPIDI_WEFT_lock(MPIDI_WEFT_window(win)->vci);
    const int result = accumulate(win, access, op, results);
    if (!is_left_to_generic(MPIDI_WEFT_window(win), result)) return result;
    if (results == NULL) return CALL_GENERIC(accumulate, access, ORIGIN(access), TARGET(access), op, win);
    return CALL_GENERIC(get_accumulate, access, ORIGIN(access), results->address, (int)results->count,
                        results->type, TARGET(access), op, win);
}

static inline int update_element(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op,
                                 const void* compare, void* fetched) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const MPIDI_WEFT_target_t* target = &window->targets[access->rank];
    const int result = begin(win, access->rank);
    if (unlikely(result != MPI_SUCCESS)) return result;
    const MPIDI_WEFT_buffer_t remote = MPIDI_WEFT_remote(target, access);
    const uint64_t address = (uintptr_t)remote.address;
    const size_t width = MPIR_Datatype_get_basic_size(access->type);
    weft_atomic_t atomic = {0};
    if (unlikely(target->is_on_gpu || !MPIDI_WEFT_describe(op, access->type, &atomic) ||
                 (address & (width - 1)) != 0))
        return holds_all(target, &remote) ? GENERIC : out_of_range();
    if (unlikely(!holds(target, address, width))) return out_of_range();
    if ((op != MPI_NO_OP && MPIDI_WEFT_is_on_gpu(access->origin.address)) || MPIDI_WEFT_is_on_gpu(compare))
        return MPIDI_WEFT_fail(MPI_ERR_BUFFER, MCA_COMMON_WEFT_GPU_OPERAND);
    if (op != MPI_NO_OP) atomic.operand = mca_common_weft_bits(access->origin.address, width);
    if (compare != NULL) {
        atomic.op = WEFT_ATOMIC_COMPARE_SWAP;
        atomic.compare = mca_common_weft_bits(compare, width);
    }
    return count_if_unfinished(
        window, weft_atomic(target->endpoint, &atomic, fetched, address, target->key, &window->params, NULL));
}

static __attribute__((noinline)) int update_generically(MPIR_Win* win, const MPIDI_WEFT_access_t* access,
                                                        MPI_Op op, const void* compare, void* result) {
    const void* operand = access->origin.address;
    if (compare == NULL)
        return MPIDIG_mpi_fetch_and_op(operand, result, access->type, access->rank, access->displacement, op,
                                       win);
    return MPIDIG_mpi_compare_and_swap(operand, compare, result, access->type, access->rank,
                                       access->displacement, win);
}

int MPIDI_WEFT_atomic(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op, const void* compare,
                      void* result) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_lock(window->vci);
    const int error = update_element(win, access, op, compare, result);
    /* MPI does not promise it, but mpi4py's tests expect a result from the own rank at once. */
    const bool must_wait =
        window->unfinished != 0 && error == MPI_SUCCESS && access->rank == win->comm_ptr->rank;
    if (is_left_to_generic(window, error)) return update_generically(win, access, op, compare, result);
    return unlikely(must_wait) ? MPIDI_WEFT_complete(win, access->rank, MPIDI_WEFT_LOCALLY) : error;
}
