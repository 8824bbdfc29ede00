/* Passive-target epochs. The locks are weft's atomics, since MPICH's would wait for the target's next call.
 * The generic code still keeps track of the epoch, as of one that needs no lock. */
#include "weft_window.h"

static void poll_for(void* state) {
    MPIDI_WEFT_window_t* window = state;
    const int result = MPIDI_WEFT_poll_all(window->vci);
    window->error = MPIDI_WEFT_first_error(window->error, result);
}

static mca_common_weft_lock_site_t site_of(MPIDI_WEFT_window_t* window, const MPIDI_WEFT_target_t* target) {
    return (mca_common_weft_lock_site_t){target->endpoint, target->lock_key, target->lock, poll_for, window};
}

static int acquire(MPIR_Win* win, int rank, int type) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_target_t* target = &window->targets[rank];
    MPIDI_WEFT_lock(window->vci);
    int result = target->endpoint == NULL ? MPIDI_WEFT_open_target(win, rank) : MPI_SUCCESS;
    if (result == MPI_SUCCESS) {
        const mca_common_weft_lock_site_t site = site_of(window, target);
        result = MPIDI_WEFT_error(mca_common_weft_acquire(&site, type == MPI_LOCK_EXCLUSIVE));
    }
    if (result == MPI_SUCCESS) target->held = type;
    MPIDI_WEFT_unlock(window->vci);
    return result;
}

static int release(MPIR_Win* win, int rank) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    MPIDI_WEFT_target_t* target = &window->targets[rank];
    weft_status_t status = WEFT_OK;
    MPIDI_WEFT_lock(window->vci);
    const mca_common_weft_lock_site_t site = site_of(window, target);
    if (target->held != 0) status = mca_common_weft_release(&site, target->held == MPI_LOCK_EXCLUSIVE);
    target->held = 0;
    MPIDI_WEFT_unlock(window->vci);
    return MPIDI_WEFT_error(status);
}

int MPIDI_WEFT_win_lock(MPIR_Win* win, int rank, int type, int mode) {
    int result = MPIDIG_mpi_win_lock(type, rank, mode | MPI_MODE_NOCHECK, win);
    if (result != MPI_SUCCESS || (mode & MPI_MODE_NOCHECK) != 0) return result;
    result = acquire(win, rank, type);
    if (result != MPI_SUCCESS) MPIDIG_mpi_win_unlock(rank, win);
    return result;
}

/* After an error the epoch is still open, and the program may try again. */
int MPIDI_WEFT_win_unlock(MPIR_Win* win, int rank) {
    const int result = MPIDIG_mpi_win_unlock(rank, win);
    return result == MPI_SUCCESS ? release(win, rank) : result;
}

/* In ascending order, so that it cannot deadlock with a rank that takes exclusive locks in that order. */
int MPIDI_WEFT_win_lock_all(MPIR_Win* win, int mode) {
    int result = MPIDIG_mpi_win_lock_all(mode | MPI_MODE_NOCHECK, win);
    if (result != MPI_SUCCESS || (mode & MPI_MODE_NOCHECK) != 0) return result;
    for (int rank = 0; rank < win->comm_ptr->local_size && result == MPI_SUCCESS; rank++)
        result = acquire(win, rank, MPI_LOCK_SHARED);
    if (result != MPI_SUCCESS) MPIDI_WEFT_win_unlock_all(win);
    return result;
}

int MPIDI_WEFT_win_unlock_all(MPIR_Win* win) {
    int result = MPIDIG_mpi_win_unlock_all(win);
    if (result != MPI_SUCCESS) return result;
    for (int rank = 0; rank < win->comm_ptr->local_size; rank++)
        result = MPIDI_WEFT_first_error(result, release(win, rank));
    return result;
}
