/* Completing a window's accesses. */
#include "weft_window.h"

/* Only the generic code can check that a flush lies in an epoch. */
#ifdef HAVE_ERROR_CHECKING
enum { CHECKS_EPOCHS = true };
#else
enum { CHECKS_EPOCHS = false };
#endif

void MPIDI_WEFT_access_ended(void* user_data, weft_status_t status) {
    MPIDI_WEFT_window_t* window = user_data;
    if (MPIDI_WEFT_state.is_ending) return;
    window->unfinished--;
    window->error = MPIDI_WEFT_first_error(window->error, MPIDI_WEFT_error(status));
}

/* An error of progress belongs to something else, and does not make this wait any shorter. */
static __attribute__((noinline)) int wait_for(MPIDI_WEFT_window_t* window, weft_status_t status,
                                              weft_request_t* flush) {
    int result = MPI_SUCCESS;
    while (status == WEFT_IN_PROGRESS || window->unfinished != 0) {
        result = MPIDI_WEFT_first_error(result, MPIDI_WEFT_poll(window->vci));
        if (status == WEFT_IN_PROGRESS) status = weft_request_test(flush);
        if (status < WEFT_OK && result == MPI_SUCCESS) result = MPIDI_WEFT_error(status);
    }
    if (result == MPI_SUCCESS) result = MPIDI_WEFT_error(status);
    weft_request_free(flush);
    result = MPIDI_WEFT_first_error(window->error, result);
    window->error = MPI_SUCCESS;
    return result;
}

static inline __attribute__((always_inline)) int complete(MPIDI_WEFT_window_t* window, int rank,
                                                          MPIDI_WEFT_completion_t completion) {
    weft_request_t* flush = NULL;
    weft_status_t status = WEFT_OK;
    if (completion == MPIDI_WEFT_REMOTELY && rank == MPIDI_WEFT_ALL_RANKS)
        status = weft_worker_flush(MPIDI_WEFT_worker(window->vci), NULL, &flush);
    else if (completion == MPIDI_WEFT_REMOTELY && window->targets[rank].endpoint != NULL)
        status = weft_endpoint_flush(window->targets[rank].endpoint, NULL, &flush);
    if (likely(status == WEFT_OK && window->unfinished == 0 && window->error == MPI_SUCCESS))
        return MPI_SUCCESS;
    return wait_for(window, status, flush);
}

int MPIDI_WEFT_complete(MPIR_Win* win, int rank, MPIDI_WEFT_completion_t completion) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_lock(window->vci);
    const int result = complete(window, rank, completion);
    MPIDI_WEFT_unlock(window->vci);
    return result;
}

/* It comes back to MPIDI_WEFT_complete. */
static __attribute__((noinline)) int flush_generically(MPIR_Win* win, int rank,
                                                       MPIDI_WEFT_completion_t completion) {
    if (completion == MPIDI_WEFT_REMOTELY)
        return rank == MPIDI_WEFT_ALL_RANKS ? MPIDIG_mpi_win_flush_all(win) : MPIDIG_mpi_win_flush(rank, win);
    return rank == MPIDI_WEFT_ALL_RANKS ? MPIDIG_mpi_win_flush_local_all(win)
                                        : MPIDIG_mpi_win_flush_local(rank, win);
}

int MPIDI_WEFT_flush(MPIR_Win* win, int rank, MPIDI_WEFT_completion_t completion) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    if (unlikely(CHECKS_EPOCHS || __atomic_load_n(&window->has_used_generic, __ATOMIC_RELAXED)))
        return flush_generically(win, rank, completion);
    MPIDI_WEFT_lock(window->vci);
    int result = complete(window, rank, completion);
    if (likely(result == MPI_SUCCESS)) result = MPIDI_WEFT_poll_now_and_then(window);
    MPIDI_WEFT_unlock(window->vci);
    return result;
}

int MPIDI_WEFT_sync(MPIR_Win* win) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_lock(window->vci);
    const int result = MPIDI_WEFT_poll_now_and_then(window);
    MPIDI_WEFT_unlock(window->vci);
    return MPIDI_WEFT_first_error(result, MPIDIG_mpi_win_sync(win));
}
