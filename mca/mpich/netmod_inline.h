/* The netmod as MPICH sees it. Partitioned messages, and all collectives but one, stay generic. */
#ifndef WEFT_NETMOD_INLINE_H
#define WEFT_NETMOD_INLINE_H

#include "weft_impl.h"

/* The generic collectives come only as a set. */
#define MPIDI_NM_mpi_allreduce MPIDI_WEFT_unused_allreduce
#include "netmod_am_fallback_coll.h"
#undef MPIDI_NM_mpi_allreduce

#include "netmod_am_fallback_part.h"
#include "weft_inline_messages.h"
#include "weft_inline_windows.h"
#include "weft_noinline.h"

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_progress(int vci, int blocking) { return MPIDI_WEFT_progress(vci); }

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_allreduce(const void* operands, void* result, MPI_Aint count,
                                                    MPI_Datatype type, MPI_Op op, MPIR_Comm* comm,
                                                    MPIR_Errflag_t* failure) {
    return MPIDI_WEFT_allreduce(operands, result, count, type, op, comm, failure);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_rank_is_local(int rank, MPIR_Comm* comm) {
    return MPIDIU_rank_is_local(rank, comm);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_comm_get_gpid(MPIR_Comm* comm, int rank, uint64_t* gpid,
                                                    bool is_remote) {
    int table = 0;
    int index = 0;
    if (comm->comm_kind == MPIR_COMM_KIND__INTERCOMM && !is_remote)
        MPIDIU_comm_rank_to_pid_local(comm, rank, &index, &table);
    else
        MPIDIU_comm_rank_to_pid(comm, rank, &index, &table);
    *gpid = MPIDIU_GPID_CREATE(table, index);
    return MPI_SUCCESS;
}

#endif
