/* What the netmod's sources share. Each VCI has a worker, which the VCI's lock guards. */
#ifndef WEFT_NETMOD_H
#define WEFT_NETMOD_H

#include "mpidimpl.h" /* first, since it includes netmod_inline.h */

#include "weft_impl.h"
#include "weft_noinline.h"

#include <weft/weft.h>

#include "common_weft_gpu.h"

#pragma GCC visibility push(hidden)

/* Another VCI's thread has no cause to touch its cache line. */
typedef struct __attribute__((aligned(64))) {
    weft_worker_t* worker;
    int error; /* of an active message, until progress can return it */
} MPIDI_WEFT_channel_t;

typedef struct {
    weft_context_t* context;
    weft_context_t* gpu_detector;
    uint64_t id; /* of this process, among all jobs */
    size_t request_words;
    bool is_ending; /* so MPICH's objects may be gone */
    MPIDI_WEFT_channel_t channels[MPIDI_CH4_MAX_VCIS];
} MPIDI_WEFT_state_t;

extern MPIDI_WEFT_state_t MPIDI_WEFT_state;

/* Above all of MPICH's contexts. */
enum { MPIDI_WEFT_CONNECT_CONTEXT = 1 << 30, MPIDI_WEFT_ACCEPT_CONTEXT, MPIDI_WEFT_END_CONTEXT };

static inline weft_worker_t* MPIDI_WEFT_worker(int vci) { return MPIDI_WEFT_state.channels[vci].worker; }

static inline bool MPIDI_WEFT_is_on_gpu(const void* address) {
    return mca_common_weft_is_on_gpu(MPIDI_WEFT_state.gpu_detector, address);
}

static inline int MPIDI_WEFT_vci(const MPIR_Comm* comm) {
    return likely(MPIDI_global.n_vcis == 1) ? 0 : comm->seq % MPIDI_global.n_vcis;
}

/* Out of line, since MPICH's lock is long, and most programs never take it. */
void MPIDI_WEFT_take_lock(int vci);
void MPIDI_WEFT_drop_lock(int vci);

static inline void MPIDI_WEFT_lock(int vci) {
    if (unlikely(MPIR_IS_THREADED)) MPIDI_WEFT_take_lock(vci);
}

static inline void MPIDI_WEFT_unlock(int vci) {
    if (unlikely(MPIR_IS_THREADED)) MPIDI_WEFT_drop_lock(vci);
}

/* One turn of a wait loop, with the VCI's lock held. Other threads may get the lock meanwhile. The second is
 * slower, and also moves non-blocking collectives on. */
int MPIDI_WEFT_poll(int vci);
int MPIDI_WEFT_poll_all(int vci);

/* ---- Errors ---- */

/* An MPI error code that carries the sentence. */
__attribute__((cold)) int MPIDI_WEFT_fail(int error_class, const char* sentence);
__attribute__((cold)) int MPIDI_WEFT_translate(weft_status_t status);
__attribute__((cold)) int MPIDI_WEFT_no_memory(void);
__attribute__((cold)) int MPIDI_WEFT_partial_element(void);

static inline int MPIDI_WEFT_error(weft_status_t status) {
    return likely(status >= WEFT_OK) ? MPI_SUCCESS : MPIDI_WEFT_translate(status);
}

static inline int MPIDI_WEFT_first_error(int first, int second) {
    return first != MPI_SUCCESS ? first : second;
}

/* ---- Peers ---- */

/* How to reach a worker. Its bytes are also what MPICH calls a upid. */
typedef struct {
    uint64_t id;
    uint32_t length;  /* of the address */
    uint32_t is_door; /* the address is a listener's socket address, and not the worker's own */
    char address[];
} MPIDI_WEFT_card_t;

typedef struct MPIDI_WEFT_route {
    weft_endpoint_t* endpoint; /* NULL until the first use */
    MPIDI_WEFT_card_t* card;
} MPIDI_WEFT_route_t;

static inline size_t MPIDI_WEFT_card_size(const MPIDI_WEFT_card_t* card) {
    return sizeof *card + card->length;
}

/* NULL if memory ran out. */
MPIDI_WEFT_card_t* MPIDI_WEFT_new_card(uint64_t id, bool is_door, const void* address, size_t length);

int MPIDI_WEFT_meet_first_workers(void);
int MPIDI_WEFT_meet_other_workers(void);
void MPIDI_WEFT_forget_world(void);

/* With the VCI's lock held. */
__attribute__((cold)) int MPIDI_WEFT_open_route(MPIDI_av_entry_t* peer, int vci);

static inline weft_endpoint_t* MPIDI_WEFT_known_endpoint(const MPIDI_av_entry_t* peer, int vci) {
    return peer->netmod.weft.routes[vci].endpoint;
}

static inline int MPIDI_WEFT_endpoint(MPIDI_av_entry_t* peer, int vci, weft_endpoint_t** endpoint) {
    const int result =
        likely(MPIDI_WEFT_known_endpoint(peer, vci) != NULL) ? MPI_SUCCESS : MPIDI_WEFT_open_route(peer, vci);
    *endpoint = MPIDI_WEFT_known_endpoint(peer, vci);
    return result;
}

/* This process's card that is short enough for a port name. With the first VCI's lock held. */
int MPIDI_WEFT_open_door(const MPIDI_WEFT_card_t** card);
void MPIDI_WEFT_close_door(void);

/* This thread's call has been answered, or it has answered one, and the other side is that process. */
void MPIDI_WEFT_expect_introduction(uint64_t remote_gpid);

/* Delivers what was sent to the processes of other jobs, and forgets them. */
void MPIDI_WEFT_leave_other_jobs(void);

/* It gives no result, since a peer that has failed or left changes nothing by then. All VCIs make progress
 * meanwhile. */
void MPIDI_WEFT_wait_at_end(weft_status_t status, weft_request_t** request);

int MPIDI_WEFT_install_handlers(int vci);

#pragma GCC visibility pop

#endif
