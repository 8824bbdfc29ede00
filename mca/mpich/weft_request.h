/* MPICH's requests. One that is under way has two holders: the program and the netmod. */
#ifndef WEFT_REQUEST_H
#define WEFT_REQUEST_H

#include "weft_netmod.h"

static inline MPIDI_WEFT_request_t* MPIDI_WEFT_part(MPIR_Request* request) {
    return &request->dev.ch4.netmod.weft;
}

/* The communicator gives MPI_Wait its error handler, and keeps its context from being used again too early.
 * MPI_COMM_WORLD needs neither. */
static inline MPIR_Request* MPIDI_WEFT_new_request(MPIR_Request_kind_t kind, int vci, MPIR_Comm* comm) {
    MPIR_Request* request = MPIR_Request_create_from_pool(kind, vci, 2);
    if (likely(request != NULL) && comm != MPIR_Process.comm_world) {
        request->comm = comm;
        MPIR_Comm_add_ref(comm);
    }
    return request;
}

static inline int MPIDI_WEFT_no_request(void) {
    return MPIDI_WEFT_fail(MPI_ERR_NO_MEM,
                           "MPICH has run out of requests; complete some before you start more");
}

/* Dropping the netmod's hold is what ends MPICH's wait loop. Without threads it needs no atomics, which would
 * wait for earlier stores to memory that a peer is polling. */
static inline void MPIDI_WEFT_finish_request(MPIR_Request* request) {
    if (unlikely(MPIR_IS_THREADED || MPIR_Object_get_ref(request) != 2)) {
        MPIDIU_request_complete(request);
        return;
    }
    MPIR_cc_set(&request->cc, 0);
    MPIR_Object_set_ref(request, 1);
    MPID_Request_free_hook(request);
}

#endif
