/* The netmod's functions that have nothing to add to MPICH's generic code. Their signatures are MPICH's. */
#include "weft_netmod.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define NOTHING_TO_DO(name, ...) \
    int MPIDI_WEFT_##name(__VA_ARGS__) { return MPI_SUCCESS; }

NOTHING_TO_DO(comm_set_hints, MPIR_Comm* comm_ptr, MPIR_Info* info)
NOTHING_TO_DO(mpi_comm_commit_pre_hook, MPIR_Comm* comm)
NOTHING_TO_DO(mpi_comm_free_hook, MPIR_Comm* comm)
NOTHING_TO_DO(mpi_type_commit_hook, MPIR_Datatype* datatype_p)
NOTHING_TO_DO(mpi_type_free_hook, MPIR_Datatype* datatype_p)
NOTHING_TO_DO(mpi_op_commit_hook, MPIR_Op* op_p)
NOTHING_TO_DO(mpi_op_free_hook, MPIR_Op* op_p)

/* weft_window.c opens a window once the generic code has returned it. */
NOTHING_TO_DO(mpi_win_create_hook, MPIR_Win* win)
NOTHING_TO_DO(mpi_win_allocate_hook, MPIR_Win* win)
NOTHING_TO_DO(mpi_win_allocate_shared_hook, MPIR_Win* win)
NOTHING_TO_DO(mpi_win_create_dynamic_hook, MPIR_Win* win)
NOTHING_TO_DO(mpi_win_attach_hook, MPIR_Win* win, void* base, MPI_Aint size)
NOTHING_TO_DO(mpi_win_detach_hook, MPIR_Win* win, const void* base)

int MPIDI_WEFT_mpi_win_attach(MPIR_Win* win, void* base, MPI_Aint size) {
    return MPIDIG_mpi_win_attach(win, base, size);
}

int MPIDI_WEFT_mpi_win_detach(MPIR_Win* win, const void* base) { return MPIDIG_mpi_win_detach(win, base); }

int MPIDI_WEFT_mpi_win_set_info(MPIR_Win* win, MPIR_Info* info) { return MPIDIG_mpi_win_set_info(win, info); }

int MPIDI_WEFT_mpi_win_get_info(MPIR_Win* win, MPIR_Info** info_p) {
    return MPIDIG_mpi_win_get_info(win, info_p);
}

void* MPIDI_WEFT_mpi_alloc_mem(MPI_Aint size, MPIR_Info* info) { return MPIDIG_mpi_alloc_mem(size, info); }

int MPIDI_WEFT_mpi_free_mem(void* ptr) { return MPIDIG_mpi_free_mem(ptr); }

int MPIDI_WEFT_mpi_psend_init(const void* buf, int partitions, MPI_Aint count, MPI_Datatype datatype,
                              int rank, int tag, MPIR_Comm* comm, MPIR_Info* info, MPIDI_av_entry_t* av,
                              MPIR_Request** req_p) {
    return MPIDIG_mpi_psend_init((void*)buf, partitions, count, datatype, rank, tag, comm, info, req_p);
}

int MPIDI_WEFT_mpi_precv_init(void* buf, int partitions, MPI_Aint count, MPI_Datatype datatype, int rank,
                              int tag, MPIR_Comm* comm, MPIR_Info* info, MPIDI_av_entry_t* av,
                              MPIR_Request** req_p) {
    return MPIDIG_mpi_precv_init(buf, partitions, count, datatype, rank, tag, comm, info, req_p);
}
