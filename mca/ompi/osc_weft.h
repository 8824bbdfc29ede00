/* Open MPI's windows on weft's remote memory access.
 *
 * Beside its part of a window, each rank has a few words of state that the others change with atomics. So
 * locks, like accesses, need no call at the target. */
#ifndef OSC_WEFT_H
#define OSC_WEFT_H

#include "ompi_config.h"

#include "common_weft.h"
#include "common_weft_gpu.h"
#include "common_weft_lock.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/op/op.h"
#include "ompi/win/win.h"
#include "opal/runtime/opal_progress.h"

#pragma GCC visibility push(hidden)

typedef struct {
    mca_common_weft_lock_t window_lock;
    mca_common_weft_lock_t accumulate_lock; /* for the elements that weft has no atomics for */
    mca_common_weft_lock_t directory_lock;  /* of a dynamic window */
    uint64_t completions;                   /* the calls of MPI_Win_complete that have named this rank */
} mca_osc_weft_state_t;

/* How accesses to a peer are allowed. They are from ACTIVE on, and in passive mode from UNCHECKED on. */
typedef enum {
    MCA_OSC_WEFT_CLOSED,
    MCA_OSC_WEFT_OPENING, /* a thread waits for the peer's lock */
    MCA_OSC_WEFT_ACTIVE,
    MCA_OSC_WEFT_UNCHECKED,
    MCA_OSC_WEFT_SHARED,
    MCA_OSC_WEFT_EXCLUSIVE
} mca_osc_weft_epoch_t;

/* All zero until the first use. */
typedef struct {
    mca_osc_weft_epoch_t epoch;
    uint32_t unit;
    weft_endpoint_t* endpoint;
    weft_key_t* key; /* in a dynamic window, that of the directory */
    uint64_t base;
    uint64_t size;   /* 0 in a dynamic window */
    int32_t delayed; /* accesses that were still in progress when their call returned; it wraps */
    int32_t flushed; /* what `delayed` was before the latest flush */
    int32_t staged;  /* accesses that hold a temporary buffer */
    int32_t failure; /* of one of those, for the next flush */
    bool is_self;
    weft_key_t* state_key;
    uint64_t state;
    struct mca_osc_weft_cache* cache;
} mca_osc_weft_peer_t;

typedef struct {
    weft_region_t* region;
    void* address;
    size_t length;
    enum { MCA_OSC_WEFT_BORROWED, MCA_OSC_WEFT_PRIVATE, MCA_OSC_WEFT_SHAREABLE } kind;
} mca_osc_weft_memory_t;

/* What a rank tells the others about itself. The state's key and then the memory's follow. */
typedef struct {
    uint64_t base;
    uint64_t size;
    uint64_t state;
    uint64_t unit;
    uint32_t state_key_length;
    uint32_t key_length;
    char keys[];
} mca_osc_weft_card_t;

/* The kind of the access epoch. A fence only may begin one, so FENCE is set by the first access. */
typedef enum {
    MCA_OSC_WEFT_NO_ACCESS,
    MCA_OSC_WEFT_FENCE,
    MCA_OSC_WEFT_START,
    MCA_OSC_WEFT_LOCKS,
    MCA_OSC_WEFT_LOCK_ALL
} mca_osc_weft_mode_t;

typedef struct {
    ompi_osc_base_module_t super;
    ompi_communicator_t* comm;
    int rank;
    int ranks;
    bool is_dynamic;
    bool is_on_one_host;
    bool has_left;                /* this rank has been through the barrier of MPI_Win_free */
    mca_osc_weft_memory_t memory; /* in a dynamic window, the directory */
    mca_osc_weft_state_t* state;
    char* cards;
    size_t card_size;

    opal_mutex_t mutex; /* for this group, and changes of a peer's epoch; nobody waits while holding it */
    mca_osc_weft_mode_t mode;
    bool fenced;
    bool all_unchecked;
    bool posted;
    int locks;
    uint64_t expected_completions;
    int* used; /* the ranks whose peers are filled in; it only grows */
    int used_count;

    mca_osc_weft_memory_t table; /* of this rank's attachments, under its directory_lock */
    opal_mutex_t cache_mutex;    /* for the peers' caches, and the use of their keys */

    mca_osc_weft_peer_t peers[];
} mca_osc_weft_module_t;

typedef struct {
    weft_worker_t* worker;
    size_t request_words; /* of a weft request */
    weft_context_t* gpu_detector;
    unsigned quick_calls;
    bool finalized;
} mca_osc_weft_globals_t;

extern mca_osc_weft_globals_t mca_osc_weft;
extern const ompi_osc_base_module_t mca_osc_weft_functions;
OMPI_DECLSPEC extern ompi_osc_base_component_t mca_osc_weft_component;

static inline mca_osc_weft_module_t* mca_osc_weft_module(const ompi_win_t* win) {
    return (mca_osc_weft_module_t*)win->w_osc_module;
}

/* The two pair with each other: a thread that finds the epoch open also finds the peer filled in. */
static inline mca_osc_weft_epoch_t mca_osc_weft_epoch(const mca_osc_weft_peer_t* peer) {
    return __atomic_load_n(&peer->epoch, __ATOMIC_ACQUIRE);
}
static inline void mca_osc_weft_set_epoch(mca_osc_weft_peer_t* peer, mca_osc_weft_epoch_t epoch) {
    __atomic_store_n(&peer->epoch, epoch, __ATOMIC_RELEASE);
}

static inline mca_osc_weft_mode_t mca_osc_weft_mode(mca_osc_weft_module_t* module) {
    OPAL_THREAD_LOCK(&module->mutex);
    const mca_osc_weft_mode_t mode = module->mode;
    OPAL_THREAD_UNLOCK(&module->mutex);
    return mode;
}

/* Pairs with the store in mca_osc_weft_connect. */
static inline int mca_osc_weft_used_count(const mca_osc_weft_module_t* module) {
    return __atomic_load_n(&module->used_count, __ATOMIC_ACQUIRE);
}

static inline int mca_osc_weft_error(weft_status_t status) {
    return OPAL_LIKELY(status >= WEFT_OK) ? MPI_SUCCESS : mca_common_weft_error(status);
}

static inline int mca_osc_weft_first_error(int first, int second) {
    return first != MPI_SUCCESS ? first : second;
}

static inline size_t mca_osc_weft_whole_words(size_t bytes) {
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

/* A program may poll mapped memory with calls that never wait, and MPI promises progress meanwhile. Threads
 * may lose each other's counts. */
static inline void mca_osc_weft_note_quick_call(void) {
    enum { CALLS_PER_PROGRESS = 64 };
    const unsigned calls = __atomic_load_n(&mca_osc_weft.quick_calls, __ATOMIC_RELAXED) + 1;
    __atomic_store_n(&mca_osc_weft.quick_calls, calls, __ATOMIC_RELAXED);
    if (OPAL_UNLIKELY(calls % CALLS_PER_PROGRESS == 0)) opal_progress();
}

/* osc_weft_window.c */
int mca_osc_weft_create(ompi_win_t* win, void** base, size_t size, int unit, ompi_communicator_t* comm,
                        int flavor);
int mca_osc_weft_free(ompi_win_t* win);

/* osc_weft_peers.c. The last two need the module's mutex. */
int mca_osc_weft_exchange_cards(mca_osc_weft_module_t* module, ompi_communicator_t* comm, int unit,
                                int result);
void mca_osc_weft_forget_peers(mca_osc_weft_module_t* module);
int mca_osc_weft_connect(mca_osc_weft_module_t* module, int rank);
void mca_osc_weft_close_peers(mca_osc_weft_module_t* module);

/* osc_weft_memory.c. Memory of no bytes has no region. New memory is zeroed. */
int mca_osc_weft_borrow_memory(mca_osc_weft_memory_t* memory, void* address, size_t length);
int mca_osc_weft_private_memory(mca_osc_weft_memory_t* memory, size_t length);
int mca_osc_weft_allocate_memory(mca_osc_weft_memory_t* memory, size_t length,
                                 const weft_region_params_t* params);
int mca_osc_weft_shareable_memory(mca_osc_weft_memory_t* memory, size_t length); /* with a window's params */
void mca_osc_weft_release_memory(mca_osc_weft_memory_t* memory);

/* osc_weft_state.c */
int mca_osc_weft_new_state(mca_osc_weft_state_t** state);
weft_region_t* mca_osc_weft_state_region(const mca_osc_weft_state_t* state);
void mca_osc_weft_release_state(mca_osc_weft_state_t* state);

/* osc_weft_flush.c. The drains wait for weft alone; the settles also for the staged accesses' ends. */
void mca_osc_weft_poll(unsigned* polls);
int mca_osc_weft_drain(mca_osc_weft_peer_t* peer);
int mca_osc_weft_drain_all(void);
int mca_osc_weft_settle(mca_osc_weft_peer_t* peer);
int mca_osc_weft_settle_all(mca_osc_weft_module_t* module);
int mca_osc_weft_flush(int rank, ompi_win_t* win);
int mca_osc_weft_flush_all(ompi_win_t* win);
int mca_osc_weft_flush_local(int rank, ompi_win_t* win);
int mca_osc_weft_flush_local_all(ompi_win_t* win);
int mca_osc_weft_sync(ompi_win_t* win);

/* osc_weft_passive.c. `lock` is an offset in the peer's state. The holder flushes before it releases. */
#define MCA_OSC_WEFT_LOCK(name) offsetof(mca_osc_weft_state_t, name)
int mca_osc_weft_acquire(mca_osc_weft_peer_t* peer, size_t lock, bool exclusive);
int mca_osc_weft_release(mca_osc_weft_peer_t* peer, size_t lock, bool exclusive);

/* For an access to a peer whose epoch is not open yet. */
int mca_osc_weft_open_peer(mca_osc_weft_module_t* module, int rank);

int mca_osc_weft_lock(int type, int rank, int assertions, ompi_win_t* win);
int mca_osc_weft_unlock(int rank, ompi_win_t* win);
int mca_osc_weft_lock_all(int assertions, ompi_win_t* win);
int mca_osc_weft_unlock_all(ompi_win_t* win);

/* osc_weft_active.c */
int mca_osc_weft_barrier(const mca_osc_weft_module_t* module);
int mca_osc_weft_fence(int assertions, ompi_win_t* win);
int mca_osc_weft_start(ompi_group_t* group, int assertions, ompi_win_t* win);
int mca_osc_weft_complete(ompi_win_t* win);
int mca_osc_weft_post(ompi_group_t* group, int assertions, ompi_win_t* win);
int mca_osc_weft_wait_for_origins(ompi_win_t* win);
int mca_osc_weft_test(ompi_win_t* win, int* done);

#pragma GCC visibility pop

#endif
