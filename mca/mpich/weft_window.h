/* A window: memory and a lock in each rank, whose keys all ranks have. */
#ifndef WEFT_WINDOW_H
#define WEFT_WINDOW_H

#include "weft_data.h"

#include "common_weft_lock.h"

#pragma GCC visibility push(hidden)

typedef struct {
    weft_endpoint_t* endpoint; /* NULL until the first access */
    weft_key_t* key;           /* NULL until then too, and for a window without memory */
    char* mapped;              /* the window's first byte, if it is mapped here */
    uint64_t base;             /* the same in its own process */
    uint64_t size;
    int32_t unit;
    int32_t held; /* the type of lock that this rank holds there, or 0 */
    bool is_on_gpu;
    uint64_t lock;
    weft_key_t* lock_key; /* may be the same as `key` */
} MPIDI_WEFT_target_t;

typedef struct MPIDI_WEFT_window {
    int vci;
    bool has_used_generic; /* so flushes must look at MPICH's counters */
    int error;             /* of an access, until a synchronisation can return it */
    size_t unfinished;     /* accesses whose buffers are not the program's again yet */
    unsigned idle_calls;
    weft_op_params_t params; /* for the accesses that count as unfinished once they are in progress */
    weft_region_t* region;
    weft_region_t* lock_region; /* for `lock`; a shareable region has the lock at its end instead */
    mca_common_weft_lock_t* lock;
    void* private_memory; /* what MPI_Win_allocate took if it could not have a shareable region */
    bool is_shareable;
    char* introductions; /* each rank's, with its packed keys */
    size_t introduction_size;
    MPIDI_WEFT_target_t targets[];
} MPIDI_WEFT_window_t;

static inline MPIDI_WEFT_window_t* MPIDI_WEFT_window(const MPIR_Win* win) {
    return win->dev.netmod.weft.window;
}

/* With the VCI's lock held, like the other calls below that take a window. */
__attribute__((cold)) int MPIDI_WEFT_open_target(MPIR_Win* win, int rank);

/* The callback in a window's `params`. */
void MPIDI_WEFT_access_ended(void* user_data, weft_status_t status);

typedef enum { MPIDI_WEFT_PUT, MPIDI_WEFT_GET, MPIDI_WEFT_ACCUMULATE } MPIDI_WEFT_kind_t;

/* What an access does. */
typedef struct {
    MPIDI_WEFT_kind_t kind;
    const MPIDI_WEFT_buffer_t* source;      /* NULL if it only reads */
    const MPIDI_WEFT_buffer_t* destination; /* NULL if it only writes */
    MPI_Op op;                              /* the rest is for accumulates */
    MPI_Datatype basic;
    weft_atomic_t atomic;
} MPIDI_WEFT_work_t;

/* The general form: any of the buffers may have gaps, and there may be a request. */
int MPIDI_WEFT_start_staged(MPIR_Win* win, const MPIDI_WEFT_access_t* access, const MPIDI_WEFT_work_t* work);

/* The target's buffer, at its address in its own process. */
static inline MPIDI_WEFT_buffer_t MPIDI_WEFT_remote(const MPIDI_WEFT_target_t* target,
                                                    const MPIDI_WEFT_access_t* access) {
    return (MPIDI_WEFT_buffer_t){(void*)(target->base + access->displacement * target->unit), access->count,
                                 access->type};
}

/* A program may spin on mapped memory with nothing but flushes, syncs or requests that are done at once. It
 * must still serve other ranks' accesses, and give its core to those who need one. */
static inline int MPIDI_WEFT_poll_now_and_then(MPIDI_WEFT_window_t* window) {
    enum { CALLS_PER_POLL = 16 };
    return ++window->idle_calls % CALLS_PER_POLL == 0 ? MPIDI_WEFT_poll_all(window->vci) : MPI_SUCCESS;
}

#pragma GCC visibility pop

#endif
