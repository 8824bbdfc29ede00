/* MPICH's entry points for windows. Fences and the ends of other active epochs are the generic code's. */
#ifndef WEFT_INLINE_WINDOWS_H
#define WEFT_INLINE_WINDOWS_H

#include "weft_impl.h"

/* The parameters that the calls share. */
#define MPIDI_WEFT_ORIGIN void *origin, int origin_count, MPI_Datatype origin_type
#define MPIDI_WEFT_RESULT void *result, int result_count, MPI_Datatype result_type
#define MPIDI_WEFT_TARGET int rank, MPI_Aint displacement, int count, MPI_Datatype type
#define MPIDI_WEFT_WINDOW MPIR_Win *win, MPIDI_av_entry_t *peer, MPIDI_winattr_t attributes
#define MPIDI_WEFT_ACCESS(request)                                                           \
    &(MPIDI_WEFT_access_t) {                                                                 \
        {(void*)origin, origin_count, origin_type}, displacement, rank, count, type, request \
    }
#define MPIDI_WEFT_ELEMENT \
    &(MPIDI_WEFT_access_t) { {(void*)origin, 1, type}, displacement, rank, 1, type, NULL }

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_put(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_put(win, MPIDI_WEFT_ACCESS(NULL));
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_rput(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPIDI_WEFT_WINDOW,
                                               MPIR_Request** request) {
    return MPIDI_WEFT_put(win, MPIDI_WEFT_ACCESS(request));
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_get(MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_get(win, MPIDI_WEFT_ACCESS(NULL));
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_rget(MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPIDI_WEFT_WINDOW,
                                               MPIR_Request** request) {
    return MPIDI_WEFT_get(win, MPIDI_WEFT_ACCESS(request));
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_accumulate(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPI_Op op,
                                                     MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_accumulate(win, MPIDI_WEFT_ACCESS(NULL), op, NULL);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_raccumulate(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_TARGET, MPI_Op op,
                                                      MPIDI_WEFT_WINDOW, MPIR_Request** request) {
    return MPIDI_WEFT_accumulate(win, MPIDI_WEFT_ACCESS(request), op, NULL);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_get_accumulate(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_RESULT,
                                                         MPIDI_WEFT_TARGET, MPI_Op op, MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_accumulate(win, MPIDI_WEFT_ACCESS(NULL), op,
                                 &(MPIDI_WEFT_buffer_t){result, result_count, result_type});
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_rget_accumulate(const MPIDI_WEFT_ORIGIN, MPIDI_WEFT_RESULT,
                                                          MPIDI_WEFT_TARGET, MPI_Op op, MPIDI_WEFT_WINDOW,
                                                          MPIR_Request** request) {
    return MPIDI_WEFT_accumulate(win, MPIDI_WEFT_ACCESS(request), op,
                                 &(MPIDI_WEFT_buffer_t){result, result_count, result_type});
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_fetch_and_op(const void* origin, void* result, MPI_Datatype type,
                                                       int rank, MPI_Aint displacement, MPI_Op op,
                                                       MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_atomic(win, MPIDI_WEFT_ELEMENT, op, NULL, result);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_compare_and_swap(const void* origin, const void* compare,
                                                           void* result, MPI_Datatype type, int rank,
                                                           MPI_Aint displacement, MPIDI_WEFT_WINDOW) {
    return MPIDI_WEFT_atomic(win, MPIDI_WEFT_ELEMENT, MPI_REPLACE, compare, result);
}

/* ---- Synchronisation ---- */

#define MPIDI_WEFT_FORWARD(name, parameters, call) \
    MPL_STATIC_INLINE_PREFIX int MPIDI_NM_##name parameters { return call; }

/* clang-format off */
MPIDI_WEFT_FORWARD(mpi_win_flush, (int rank, MPIR_Win* win, MPIDI_av_entry_t* peer),
                   MPIDI_WEFT_flush(win, rank, MPIDI_WEFT_REMOTELY))
MPIDI_WEFT_FORWARD(mpi_win_flush_local, (int rank, MPIR_Win* win, MPIDI_av_entry_t* peer),
                   MPIDI_WEFT_flush(win, rank, MPIDI_WEFT_LOCALLY))
MPIDI_WEFT_FORWARD(mpi_win_flush_all, (MPIR_Win* win),
                   MPIDI_WEFT_flush(win, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_REMOTELY))
MPIDI_WEFT_FORWARD(mpi_win_flush_local_all, (MPIR_Win* win),
                   MPIDI_WEFT_flush(win, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_LOCALLY))
MPIDI_WEFT_FORWARD(mpi_win_sync, (MPIR_Win* win), MPIDI_WEFT_sync(win))

MPIDI_WEFT_FORWARD(rma_target_cmpl_hook, (int rank, MPIR_Win* win),
                   MPIDI_WEFT_complete(win, rank, MPIDI_WEFT_REMOTELY))
MPIDI_WEFT_FORWARD(rma_target_local_cmpl_hook, (int rank, MPIR_Win* win),
                   MPIDI_WEFT_complete(win, rank, MPIDI_WEFT_LOCALLY))
MPIDI_WEFT_FORWARD(rma_win_cmpl_hook, (MPIR_Win* win),
                   MPIDI_WEFT_complete(win, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_REMOTELY))
MPIDI_WEFT_FORWARD(rma_win_local_cmpl_hook, (MPIR_Win* win),
                   MPIDI_WEFT_complete(win, MPIDI_WEFT_ALL_RANKS, MPIDI_WEFT_LOCALLY))

MPIDI_WEFT_FORWARD(mpi_win_fence, (int mode, MPIR_Win* win), MPIDIG_mpi_win_fence(mode, win))
MPIDI_WEFT_FORWARD(mpi_win_start, (MPIR_Group* group, int mode, MPIR_Win* win),
                   MPIDI_WEFT_win_start(win, group, mode))
MPIDI_WEFT_FORWARD(mpi_win_complete, (MPIR_Win* win), MPIDIG_mpi_win_complete(win))
MPIDI_WEFT_FORWARD(mpi_win_post, (MPIR_Group* group, int mode, MPIR_Win* win),
                   MPIDI_WEFT_win_post(win, group, mode))
MPIDI_WEFT_FORWARD(mpi_win_wait, (MPIR_Win* win), MPIDIG_mpi_win_wait(win))
MPIDI_WEFT_FORWARD(mpi_win_test, (MPIR_Win* win, int* done), MPIDIG_mpi_win_test(win, done))
MPIDI_WEFT_FORWARD(mpi_win_lock, (int type, int rank, int mode, MPIR_Win* win, MPIDI_av_entry_t* peer),
                   MPIDI_WEFT_win_lock(win, rank, type, mode))
MPIDI_WEFT_FORWARD(mpi_win_unlock, (int rank, MPIR_Win* win, MPIDI_av_entry_t* peer),
                   MPIDI_WEFT_win_unlock(win, rank))
MPIDI_WEFT_FORWARD(mpi_win_lock_all, (int mode, MPIR_Win* win), MPIDI_WEFT_win_lock_all(win, mode))
MPIDI_WEFT_FORWARD(mpi_win_unlock_all, (MPIR_Win* win), MPIDI_WEFT_win_unlock_all(win))
MPIDI_WEFT_FORWARD(mpi_win_shared_query, (MPIR_Win* win, int rank, MPI_Aint* size, int* unit, void* base),
                   MPIDIG_mpi_win_shared_query(win, rank, size, unit, base))
/* clang-format on */

#endif
