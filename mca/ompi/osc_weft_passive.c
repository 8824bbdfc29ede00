/* Passive-target epochs. MPI_Win_lock waits for its lock. On one host MPI_Win_lock_all takes all locks in
 * ascending order, so that it cannot deadlock with a rank that takes exclusive ones in that order. Between
 * hosts that would cost a connection to every rank, so it takes each other rank's at the first access. */
#include "osc_weft.h"

static void poll_for_lock(void* polls) { mca_osc_weft_poll(polls); }

int mca_osc_weft_acquire(mca_osc_weft_peer_t* peer, size_t lock, bool exclusive) {
    unsigned polls = 0;
    const mca_common_weft_lock_site_t site = {peer->endpoint, peer->state_key, peer->state + lock,
                                              poll_for_lock, &polls};
    mca_osc_weft_note_quick_call();
    return mca_osc_weft_error(mca_common_weft_acquire(&site, exclusive));
}

int mca_osc_weft_release(mca_osc_weft_peer_t* peer, size_t lock, bool exclusive) {
    const mca_common_weft_lock_site_t site = {peer->endpoint, peer->state_key, peer->state + lock, NULL,
                                              NULL};
    return mca_osc_weft_error(mca_common_weft_release(&site, exclusive));
}

/* Needs the module's mutex. */
static int claim(mca_osc_weft_module_t* module, int rank) {
    const int result = mca_osc_weft_connect(module, rank);
    if (result == MPI_SUCCESS) mca_osc_weft_set_epoch(&module->peers[rank], MCA_OSC_WEFT_OPENING);
    return result;
}

/* Follows a claim, without the mutex. */
static int enter(mca_osc_weft_peer_t* peer, mca_osc_weft_epoch_t epoch) {
    int result = MPI_SUCCESS;
    if (epoch >= MCA_OSC_WEFT_SHARED)
        result = mca_osc_weft_acquire(peer, MCA_OSC_WEFT_LOCK(window_lock), epoch == MCA_OSC_WEFT_EXCLUSIVE);
    mca_osc_weft_set_epoch(peer, result == MPI_SUCCESS ? epoch : MCA_OSC_WEFT_CLOSED);
    return result;
}

static int leave(mca_osc_weft_peer_t* peer) {
    const mca_osc_weft_epoch_t epoch = mca_osc_weft_epoch(peer);
    if (epoch < MCA_OSC_WEFT_SHARED) return MPI_SUCCESS;
    return mca_osc_weft_release(peer, MCA_OSC_WEFT_LOCK(window_lock), epoch == MCA_OSC_WEFT_EXCLUSIVE);
}

/* The epoch that an access may open by itself, or CLOSED. Needs the module's mutex. */
static mca_osc_weft_epoch_t implied_epoch(mca_osc_weft_module_t* module) {
    if (module->mode == MCA_OSC_WEFT_NO_ACCESS && module->fenced) module->mode = MCA_OSC_WEFT_FENCE;
    if (module->mode == MCA_OSC_WEFT_FENCE) return MCA_OSC_WEFT_ACTIVE;
    if (module->mode != MCA_OSC_WEFT_LOCK_ALL) return MCA_OSC_WEFT_CLOSED;
    return module->all_unchecked ? MCA_OSC_WEFT_UNCHECKED : MCA_OSC_WEFT_SHARED;
}

int mca_osc_weft_open_peer(mca_osc_weft_module_t* module, int rank) {
    mca_osc_weft_peer_t* peer = &module->peers[rank];
    for (unsigned polls = 0;; mca_osc_weft_poll(&polls)) {
        OPAL_THREAD_LOCK(&module->mutex);
        const mca_osc_weft_epoch_t found = mca_osc_weft_epoch(peer);
        if (found == MCA_OSC_WEFT_CLOSED) {
            const mca_osc_weft_epoch_t epoch = implied_epoch(module);
            const int result = epoch == MCA_OSC_WEFT_CLOSED ? MPI_ERR_RMA_SYNC : claim(module, rank);
            OPAL_THREAD_UNLOCK(&module->mutex);
            return result == MPI_SUCCESS ? enter(peer, epoch) : result;
        }
        OPAL_THREAD_UNLOCK(&module->mutex);
        if (found != MCA_OSC_WEFT_OPENING) return MPI_SUCCESS;
    }
}

static void drop_lock_count(mca_osc_weft_module_t* module) {
    if (--module->locks == 0) module->mode = MCA_OSC_WEFT_NO_ACCESS;
}

int mca_osc_weft_lock(int type, int rank, int assertions, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    mca_osc_weft_peer_t* peer = &module->peers[rank];
    OPAL_THREAD_LOCK(&module->mutex);
    const bool allowed = (module->mode == MCA_OSC_WEFT_NO_ACCESS || module->mode == MCA_OSC_WEFT_LOCKS) &&
                         mca_osc_weft_epoch(peer) == MCA_OSC_WEFT_CLOSED;
    int result = allowed ? claim(module, rank) : MPI_ERR_RMA_SYNC;
    if (result == MPI_SUCCESS) {
        module->mode = MCA_OSC_WEFT_LOCKS;
        module->locks++;
    }
    OPAL_THREAD_UNLOCK(&module->mutex);
    if (result != MPI_SUCCESS) return result;

    const mca_osc_weft_epoch_t checked =
        type == MPI_LOCK_SHARED ? MCA_OSC_WEFT_SHARED : MCA_OSC_WEFT_EXCLUSIVE;
    result = enter(peer, (assertions & MPI_MODE_NOCHECK) != 0 ? MCA_OSC_WEFT_UNCHECKED : checked);
    if (result != MPI_SUCCESS) OPAL_THREAD_SCOPED_LOCK(&module->mutex, drop_lock_count(module));
    return result;
}

int mca_osc_weft_unlock(int rank, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    mca_osc_weft_peer_t* peer = &module->peers[rank];
    OPAL_THREAD_LOCK(&module->mutex);
    const bool held =
        module->mode == MCA_OSC_WEFT_LOCKS && mca_osc_weft_epoch(peer) >= MCA_OSC_WEFT_UNCHECKED;
    OPAL_THREAD_UNLOCK(&module->mutex);
    if (!held) return MPI_ERR_RMA_SYNC;

    int result = mca_osc_weft_settle(peer);
    result = mca_osc_weft_first_error(result, leave(peer));
    OPAL_THREAD_LOCK(&module->mutex);
    mca_osc_weft_set_epoch(peer, MCA_OSC_WEFT_CLOSED);
    drop_lock_count(module);
    OPAL_THREAD_UNLOCK(&module->mutex);
    return result;
}

static int leave_all(mca_osc_weft_module_t* module, int result) {
    for (int i = 0, used = mca_osc_weft_used_count(module); i < used; i++)
        result = mca_osc_weft_first_error(result, leave(&module->peers[module->used[i]]));
    OPAL_THREAD_SCOPED_LOCK(&module->mutex, mca_osc_weft_close_peers(module));
    return result;
}

int mca_osc_weft_lock_all(int assertions, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    OPAL_THREAD_LOCK(&module->mutex);
    const bool allowed = module->mode == MCA_OSC_WEFT_NO_ACCESS && ompi_win_allow_locks(win);
    if (allowed) {
        module->mode = MCA_OSC_WEFT_LOCK_ALL;
        module->all_unchecked = (assertions & MPI_MODE_NOCHECK) != 0;
    }
    OPAL_THREAD_UNLOCK(&module->mutex);
    if (!allowed) return MPI_ERR_RMA_SYNC;

    /* The program may load and store as soon as this returns. */
    const bool takes_all = module->is_on_one_host && !module->all_unchecked;
    const int last = takes_all ? module->ranks - 1 : module->rank;
    int result = MPI_SUCCESS;
    for (int rank = takes_all ? 0 : last; rank <= last && result == MPI_SUCCESS; rank++)
        result = mca_osc_weft_open_peer(module, rank);
    return result == MPI_SUCCESS ? result : leave_all(module, result);
}

int mca_osc_weft_unlock_all(ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    if (mca_osc_weft_mode(module) != MCA_OSC_WEFT_LOCK_ALL) return MPI_ERR_RMA_SYNC;
    return leave_all(module, mca_osc_weft_settle_all(module));
}
