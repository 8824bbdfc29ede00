/* MPI_Win_post and MPI_Win_start. The generic code only counts the posts that arrive, so one that is meant
 * for a later epoch lets a start return early, or never. Here each is a message on the window's own
 * communicator, and the generic code keeps track of the epoch, as of one that needs no check. */
#include "weft_window.h"

enum { POST_TAG = 0 };

static int announce(MPIR_Comm* comm, int rank) {
    MPIR_Request* request = NULL;
    const int result =
        MPID_Isend(NULL, 0, MPI_BYTE, rank, POST_TAG, comm, MPIR_CONTEXT_INTRA_PT2PT, &request);
    if (request != NULL) MPIR_Request_free(request);
    return result;
}

static int await(MPIR_Comm* comm, int rank) {
    MPIR_Request* request = NULL;
    int result = MPID_Irecv(NULL, 0, MPI_BYTE, rank, POST_TAG, comm, MPIR_CONTEXT_INTRA_PT2PT, &request);
    if (result != MPI_SUCCESS) return result;
    result = MPID_Wait(request, MPI_STATUS_IGNORE);
    result = MPIDI_WEFT_first_error(result, request->status.MPI_ERROR);
    MPIR_Request_free(request);
    return result;
}

static int for_each_member(MPIR_Win* win, MPIR_Group* group, int mode, int (*act)(MPIR_Comm*, int)) {
    if ((mode & MPI_MODE_NOCHECK) != 0 || group->size == 0) return MPI_SUCCESS;
    int* ranks = MPL_calloc(group->size, sizeof *ranks, MPL_MEM_RMA);
    if (ranks == NULL) return MPIDI_WEFT_no_memory();
    int result = MPIDIG_fill_ranks_in_win_grp(win, group, ranks);
    for (int index = 0; index < group->size && result == MPI_SUCCESS; index++) {
        result = ranks[index] != MPI_UNDEFINED
                     ? act(win->comm_ptr, ranks[index])
                     : MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                            MPI_ERR_GROUP, "**group", NULL);
    }
    MPL_free(ranks);
    return result;
}

int MPIDI_WEFT_win_post(MPIR_Win* win, MPIR_Group* group, int mode) {
    const int result = MPIDIG_mpi_win_post(group, mode | MPI_MODE_NOCHECK, win);
    return result == MPI_SUCCESS ? for_each_member(win, group, mode, announce) : result;
}

int MPIDI_WEFT_win_start(MPIR_Win* win, MPIR_Group* group, int mode) {
    const int result = MPIDIG_mpi_win_start(group, mode | MPI_MODE_NOCHECK, win);
    return result == MPI_SUCCESS ? for_each_member(win, group, mode, await) : result;
}
