/* Progress, and the locks around it. */
#include "weft_netmod.h"

#include <sched.h>

void MPIDI_WEFT_take_lock(int vci) { MPID_THREAD_CS_ENTER(VCI, MPIDI_VCI(vci).lock); }
void MPIDI_WEFT_drop_lock(int vci) { MPID_THREAD_CS_EXIT(VCI, MPIDI_VCI(vci).lock); }

/* MPICH's locks are not fair, and its wait loops take them again at once. So a thread that finds nothing to
 * do steps aside without the lock, which weft's own yield would keep. */
static __attribute__((noinline)) void progress_among_threads(int vci) {
    enum { IDLE_POLLS_PER_YIELD = 16 };
    static _Thread_local unsigned idle_polls;
    idle_polls = weft_worker_progress(MPIDI_WEFT_worker(vci)) != 0 ? 0 : idle_polls + 1;
    if (idle_polls < IDLE_POLLS_PER_YIELD) return;
    idle_polls = 0;
    MPIDI_WEFT_drop_lock(vci);
    sched_yield();
    MPIDI_WEFT_take_lock(vci);
}

/* MPICH owns the wait loop and never sleeps in it, so giving way to other ranks has to happen here. */
int MPIDI_WEFT_progress(int vci) {
    MPIDI_WEFT_channel_t* channel = &MPIDI_WEFT_state.channels[vci];
    if (unlikely(MPIR_IS_THREADED))
        progress_among_threads(vci);
    else
        weft_worker_progress_or_yield(channel->worker);
    const int error = channel->error;
    if (unlikely(error != MPI_SUCCESS)) channel->error = MPI_SUCCESS;
    return error;
}

int MPIDI_WEFT_poll(int vci) {
    const int result = MPIDI_progress_test_vci(vci);
    MPID_THREAD_CS_YIELD(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    return result;
}

int MPIDI_WEFT_poll_all(int vci) {
    MPID_Progress_state state;
    state.flag = MPIDI_PROGRESS_ALL;
    state.vci_count = 1;
    state.vci[0] = vci;
    MPIDI_WEFT_unlock(vci);
    const int result = MPID_Progress_test(&state);
    MPID_THREAD_CS_YIELD(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    MPIDI_WEFT_lock(vci);
    return result;
}
