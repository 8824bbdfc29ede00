/* MPICH's entry points for tagged and active messages. */
#ifndef WEFT_INLINE_MESSAGES_H
#define WEFT_INLINE_MESSAGES_H

#include "weft_impl.h"

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_isend(const void* address, MPI_Aint count, MPI_Datatype type,
                                                int rank, int tag, MPIR_Comm* comm, int offset,
                                                MPIDI_av_entry_t* peer, MPIR_Request** request) {
    const MPIDI_WEFT_buffer_t buffer = {(void*)address, count, type};
    return MPIDI_WEFT_send(&buffer, MPIDI_WEFT_tag(comm->context_id + offset, tag), comm, peer,
                           MPIDI_WEFT_STANDARD, request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_issend(const void* address, MPI_Aint count, MPI_Datatype type,
                                                 int rank, int tag, MPIR_Comm* comm, int offset,
                                                 MPIDI_av_entry_t* peer, MPIR_Request** request) {
    const MPIDI_WEFT_buffer_t buffer = {(void*)address, count, type};
    return MPIDI_WEFT_send(&buffer, MPIDI_WEFT_tag(comm->context_id + offset, tag), comm, peer,
                           MPIDI_WEFT_SYNCHRONOUS, request);
}

/* A collective that has failed goes on, and says so in its tags. */
MPL_STATIC_INLINE_PREFIX int MPIDI_NM_isend_coll(const void* address, MPI_Aint count, MPI_Datatype type,
                                                 int rank, int tag, MPIR_Comm* comm, int offset,
                                                 MPIDI_av_entry_t* peer, MPIR_Request** request,
                                                 MPIR_Errflag_t* failure) {
    if (*failure == MPIR_ERR_PROC_FAILED) MPIR_TAG_SET_PROC_FAILURE_BIT(tag);
    if (*failure != MPIR_ERR_NONE) MPIR_TAG_SET_ERROR_BIT(tag);
    const MPIDI_WEFT_buffer_t buffer = {(void*)address, count, type};
    return MPIDI_WEFT_send(&buffer, MPIDI_WEFT_tag(comm->context_id + offset, tag), comm, peer,
                           MPIDI_WEFT_COLLECTIVE, request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_irecv(void* address, MPI_Aint count, MPI_Datatype type, int rank,
                                                int tag, MPIR_Comm* comm, int offset, MPIDI_av_entry_t* peer,
                                                MPIR_Request** request, MPIR_Request* partner) {
    const MPIDI_WEFT_buffer_t buffer = {address, count, type};
    return MPIDI_WEFT_receive(&buffer, MPIDI_WEFT_tag(comm->recvcontext_id + offset, tag), rank, comm, peer,
                              request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_imrecv(void* address, MPI_Aint count, MPI_Datatype type,
                                                 MPIR_Request* message) {
    const MPIDI_WEFT_buffer_t buffer = {address, count, type};
    return MPIDI_WEFT_receive_message(&buffer, message);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_iprobe(int rank, int tag, MPIR_Comm* comm, int offset,
                                                 MPIDI_av_entry_t* peer, int* found, MPI_Status* status) {
    return MPIDI_WEFT_probe(MPIDI_WEFT_tag(comm->recvcontext_id + offset, tag), rank, comm, found, NULL,
                            status);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_improbe(int rank, int tag, MPIR_Comm* comm, int offset,
                                                  MPIDI_av_entry_t* peer, int* found, MPIR_Request** message,
                                                  MPI_Status* status) {
    return MPIDI_WEFT_probe(MPIDI_WEFT_tag(comm->recvcontext_id + offset, tag), rank, comm, found, message,
                            status);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_cancel_recv(MPIR_Request* request) {
    return MPIDI_WEFT_cancel(request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_cancel_send(MPIR_Request* request) {
    MPID_THREAD_CS_ENTER(VCI, MPIDI_VCI(MPIDI_Request_get_vci(request)).lock);
    const int result = MPIDI_WEFT_cancel(request);
    MPID_THREAD_CS_EXIT(VCI, MPIDI_VCI(MPIDI_Request_get_vci(request)).lock);
    return result;
}

/* ---- Active messages. Both ends always use the same VCI. ---- */

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_isend(int rank, MPIR_Comm* comm, int handler, const void* header,
                                               MPI_Aint header_length, const void* address, MPI_Aint count,
                                               MPI_Datatype type, int source_vci, int target_vci,
                                               MPIR_Request* request) {
    const MPIDI_WEFT_buffer_t buffer = {(void*)address, count, type};
    return MPIDI_WEFT_am_send(MPIDIU_comm_rank_to_av(comm, rank), source_vci, handler, header, header_length,
                              &buffer, request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_isend_reply(MPIR_Comm* comm, int rank, int handler,
                                                     const void* header, MPI_Aint header_length,
                                                     const void* address, MPI_Aint count, MPI_Datatype type,
                                                     int source_vci, int target_vci, MPIR_Request* request) {
    return MPIDI_NM_am_isend(rank, comm, handler, header, header_length, address, count, type, source_vci,
                             target_vci, request);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_send_hdr(int rank, MPIR_Comm* comm, int handler, const void* header,
                                                  MPI_Aint header_length, int source_vci, int target_vci) {
    return MPIDI_WEFT_am_send(MPIDIU_comm_rank_to_av(comm, rank), source_vci, handler, header, header_length,
                              NULL, NULL);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_send_hdr_reply(MPIR_Comm* comm, int rank, int handler,
                                                        const void* header, MPI_Aint header_length,
                                                        int source_vci, int target_vci) {
    return MPIDI_NM_am_send_hdr(rank, comm, handler, header, header_length, source_vci, target_vci);
}

MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_hdr_max_sz(void) { return MPIDI_WEFT_am_header_limit(); }

/* weft has a rendezvous of its own. These two size the buffers of generic receives, which never occur. */
MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_eager_limit(void) { return MPIDI_WEFT_am_header_limit(); }

MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_eager_buf_limit(void) { return MPIDI_WEFT_am_header_limit(); }

MPL_STATIC_INLINE_PREFIX bool MPIDI_NM_am_check_eager(MPI_Aint header_length, MPI_Aint length,
                                                      const void* address, MPI_Aint count, MPI_Datatype type,
                                                      MPIR_Request* request) {
    return true;
}

MPL_STATIC_INLINE_PREFIX MPIDIG_recv_data_copy_cb MPIDI_NM_am_get_data_copy_cb(uint32_t attributes) {
    return NULL;
}

MPL_STATIC_INLINE_PREFIX void MPIDI_NM_am_request_init(MPIR_Request* request) {}

MPL_STATIC_INLINE_PREFIX void MPIDI_NM_am_request_finalize(MPIR_Request* request) {}

#endif
