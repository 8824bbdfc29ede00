/* Waiting for accesses. */
#include "osc_weft.h"

/* Other components need progress too, but rarely, and weft alone is quicker to poll. False if nothing can
 * have changed. */
static inline bool poll_once(unsigned* polls) {
    enum { POLLS_PER_OPAL_PROGRESS = 128 };
    if (++*polls % POLLS_PER_OPAL_PROGRESS != 0)
        return weft_worker_progress_or_yield(mca_osc_weft.worker) != 0 || opal_using_threads();
    opal_progress();
    return true;
}

void mca_osc_weft_poll(unsigned* polls) { poll_once(polls); }

static inline __attribute__((always_inline)) int wait_for(weft_status_t status, weft_request_t* request) {
    if (status == WEFT_OK) mca_osc_weft_note_quick_call();
    for (unsigned polls = 0; status == WEFT_IN_PROGRESS;) {
        if (poll_once(&polls)) status = weft_request_test(request);
    }
    return mca_osc_weft_error(status);
}

static inline __attribute__((always_inline)) int drain(mca_osc_weft_peer_t* peer) {
    uint64_t memory[mca_osc_weft.request_words];
    const weft_op_params_t params = {.size = sizeof params, .request_memory = memory};
    const int32_t delayed = __atomic_load_n(&peer->delayed, __ATOMIC_RELAXED);
    weft_request_t* request = NULL;
    const weft_status_t status = weft_endpoint_flush(peer->endpoint, &params, &request);
    const int result = wait_for(status, request);
    /* Pairs with is_drained. A slower thread may store an older count, which only costs a flush. */
    __atomic_store_n(&peer->flushed, delayed, __ATOMIC_RELEASE);
    return result;
}

int mca_osc_weft_drain(mca_osc_weft_peer_t* peer) { return drain(peer); }

static bool is_drained(const mca_osc_weft_peer_t* peer) {
    return __atomic_load_n(&peer->flushed, __ATOMIC_ACQUIRE) ==
           __atomic_load_n(&peer->delayed, __ATOMIC_RELAXED);
}

int mca_osc_weft_drain_all(void) {
    uint64_t memory[mca_osc_weft.request_words];
    const weft_op_params_t params = {.size = sizeof params, .request_memory = memory};
    weft_request_t* request = NULL;
    const weft_status_t status = weft_worker_flush(mca_osc_weft.worker, &params, &request);
    return wait_for(status, request);
}

/* A staged result is unpacked in a callback, which another thread may be running. The load pairs with the
 * end of that callback. */
static inline bool has_staged(const mca_osc_weft_peer_t* peer) {
    return __atomic_load_n(&peer->staged, __ATOMIC_ACQUIRE) != 0;
}

static __attribute__((noinline)) int wait_for_staged(mca_osc_weft_peer_t* peer, int result) {
    for (unsigned polls = 0; has_staged(peer);) poll_once(&polls);
    return mca_osc_weft_first_error(result,
                                    __atomic_exchange_n(&peer->failure, MPI_SUCCESS, __ATOMIC_RELAXED));
}

static inline int after_drain(mca_osc_weft_peer_t* peer, int result) {
    if (OPAL_LIKELY(!has_staged(peer) && __atomic_load_n(&peer->failure, __ATOMIC_RELAXED) == MPI_SUCCESS))
        return result;
    return wait_for_staged(peer, result);
}

int mca_osc_weft_settle(mca_osc_weft_peer_t* peer) { return after_drain(peer, drain(peer)); }

static int settle_locally(mca_osc_weft_peer_t* peer) {
    return after_drain(peer, is_drained(peer) ? MPI_SUCCESS : mca_osc_weft_drain(peer));
}

/* The worker's flush waits for all peers at once, and leaves nothing for those of single endpoints. */
int mca_osc_weft_settle_all(mca_osc_weft_module_t* module) {
    int result = mca_osc_weft_drain_all();
    for (int i = 0, used = mca_osc_weft_used_count(module); i < used; i++)
        result = mca_osc_weft_first_error(result, settle_locally(&module->peers[module->used[i]]));
    return result;
}

static inline bool is_locked(const mca_osc_weft_module_t* module, int rank) {
    return (unsigned)rank < (unsigned)module->ranks &&
           mca_osc_weft_epoch(&module->peers[rank]) >= MCA_OSC_WEFT_UNCHECKED;
}

/* Open MPI does not check the rank. Under MPI_Win_lock_all, a peer is locked at its first access. */
static __attribute__((noinline)) int flush_unlocked(mca_osc_weft_module_t* module, int rank) {
    if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
    if (rank < 0 || rank >= module->ranks) return MPI_ERR_RANK;
    mca_osc_weft_note_quick_call();
    return mca_osc_weft_mode(module) == MCA_OSC_WEFT_LOCK_ALL ? MPI_SUCCESS : MPI_ERR_RMA_SYNC;
}

int mca_osc_weft_flush(int rank, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    if (OPAL_UNLIKELY(!is_locked(module, rank))) return flush_unlocked(module, rank);
    return after_drain(&module->peers[rank], drain(&module->peers[rank]));
}

int mca_osc_weft_flush_local(int rank, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    if (OPAL_UNLIKELY(!is_locked(module, rank))) return flush_unlocked(module, rank);
    mca_osc_weft_note_quick_call();
    return settle_locally(&module->peers[rank]);
}

int mca_osc_weft_flush_all(ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    return mca_osc_weft_mode(module) >= MCA_OSC_WEFT_LOCKS ? mca_osc_weft_settle_all(module)
                                                           : MPI_ERR_RMA_SYNC;
}

int mca_osc_weft_flush_local_all(ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    if (mca_osc_weft_mode(module) < MCA_OSC_WEFT_LOCKS) return MPI_ERR_RMA_SYNC;
    int result = MPI_SUCCESS;
    for (int i = 0, used = mca_osc_weft_used_count(module); i < used; i++) {
        mca_osc_weft_peer_t* peer = &module->peers[module->used[i]];
        if (!is_drained(peer)) return mca_osc_weft_first_error(result, mca_osc_weft_settle_all(module));
        result = after_drain(peer, result);
    }
    mca_osc_weft_note_quick_call();
    return result;
}

/* Programs call it in a loop until another rank's access shows. */
int mca_osc_weft_sync(ompi_win_t* win) {
    (void)win;
    weft_worker_progress_or_yield(mca_osc_weft.worker);
    mca_osc_weft_note_quick_call();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return MPI_SUCCESS;
}
