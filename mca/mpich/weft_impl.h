/* The functions behind netmod_inline.h. MPICH's generator declares the others, in weft_noinline.h. */
#ifndef WEFT_IMPL_H
#define WEFT_IMPL_H

#include "mpidimpl.h"

#include "ch4_impl.h"
#include "mpidch4r.h"

#pragma GCC visibility push(hidden)

int MPIDI_WEFT_progress(int vci);

/* ---- Tagged messages ---- */

typedef enum { MPIDI_WEFT_STANDARD, MPIDI_WEFT_SYNCHRONOUS, MPIDI_WEFT_COLLECTIVE } MPIDI_WEFT_send_mode_t;

/* A weft tag holds the context above the MPI tag, and a weft source is the sender's rank. */
static inline uint64_t MPIDI_WEFT_tag(int context, int tag) {
    return (uint64_t)context << 32 | (uint32_t)tag;
}

int MPIDI_WEFT_send(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, MPIR_Comm* comm, MPIDI_av_entry_t* peer,
                    MPIDI_WEFT_send_mode_t mode, MPIR_Request** handle);

/* `peer` is NULL for any source. */
int MPIDI_WEFT_receive(const MPIDI_WEFT_buffer_t* buffer, uint64_t tag, int source, MPIR_Comm* comm,
                       MPIDI_av_entry_t* peer, MPIR_Request** handle);
int MPIDI_WEFT_receive_message(const MPIDI_WEFT_buffer_t* buffer, MPIR_Request* message);

/* `message` is NULL for a plain probe. */
int MPIDI_WEFT_probe(uint64_t tag, int source, MPIR_Comm* comm, int* found, MPIR_Request** message,
                     MPI_Status* result);

/* The caller holds the VCI's lock. */
int MPIDI_WEFT_cancel(MPIR_Request* request);

int MPIDI_WEFT_allreduce(const void* operands, void* result, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                         MPIR_Comm* comm, MPIR_Errflag_t* failure);

/* ---- Active messages ---- */

/* The caller holds the VCI's lock. `data` and `request` are both NULL for a header alone. */
int MPIDI_WEFT_am_send(MPIDI_av_entry_t* peer, int vci, int handler, const void* header,
                       MPI_Aint header_length, const MPIDI_WEFT_buffer_t* data, MPIR_Request* request);
MPI_Aint MPIDI_WEFT_am_header_limit(void);

/* ---- Windows ---- */

/* The arguments of an RMA call. */
typedef struct {
    MPIDI_WEFT_buffer_t origin; /* what a get fills, or else the operands */
    MPI_Aint displacement;
    int rank;
    int count; /* at the target, as is the type */
    MPI_Datatype type;
    MPIR_Request** request; /* NULL unless the call has one */
} MPIDI_WEFT_access_t;

int MPIDI_WEFT_put(MPIR_Win* win, const MPIDI_WEFT_access_t* access);
int MPIDI_WEFT_get(MPIR_Win* win, const MPIDI_WEFT_access_t* access);

/* `results` is NULL unless it fetches. */
int MPIDI_WEFT_accumulate(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op,
                          const MPIDI_WEFT_buffer_t* results);

/* On one element. With `compare`, it is a compare-and-swap. */
int MPIDI_WEFT_atomic(MPIR_Win* win, const MPIDI_WEFT_access_t* access, MPI_Op op, const void* compare,
                      void* result);

enum { MPIDI_WEFT_ALL_RANKS = -1 };
typedef enum { MPIDI_WEFT_LOCALLY, MPIDI_WEFT_REMOTELY } MPIDI_WEFT_completion_t;

/* The first covers weft's accesses, and the second also those that went as MPICH's active messages. */
int MPIDI_WEFT_complete(MPIR_Win* win, int rank, MPIDI_WEFT_completion_t completion);
int MPIDI_WEFT_flush(MPIR_Win* win, int rank, MPIDI_WEFT_completion_t completion);
int MPIDI_WEFT_sync(MPIR_Win* win);

int MPIDI_WEFT_win_post(MPIR_Win* win, MPIR_Group* group, int mode);
int MPIDI_WEFT_win_start(MPIR_Win* win, MPIR_Group* group, int mode);

int MPIDI_WEFT_win_lock(MPIR_Win* win, int rank, int type, int mode);
int MPIDI_WEFT_win_unlock(MPIR_Win* win, int rank);
int MPIDI_WEFT_win_lock_all(MPIR_Win* win, int mode);
int MPIDI_WEFT_win_unlock_all(MPIR_Win* win);

#pragma GCC visibility pop

#endif
