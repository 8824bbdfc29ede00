/* Puts, gets and atomics, and the calls that order them. */
#include "spml_weft.h"

/* Declares `params` and `request` for an operation that ends before the function does. */
#define REQUEST_ON_STACK(op_flags)                                                     \
    uint64_t request_memory[mca_spml_weft.request_words];                              \
    const weft_op_params_t params = {                                                  \
        .size = sizeof params, .flags = (op_flags), .request_memory = request_memory}; \
    weft_request_t* request = NULL

static const weft_op_params_t deferred = {.size = sizeof deferred, .flags = WEFT_OP_DEFER};

static inline uint64_t remote(const mca_spml_weft_route_t* route, const void* address) {
    return (uintptr_t)address + route->shift;
}

static inline void note_unfinished_access(void) {
    __atomic_store_n(&mca_spml_weft.may_need_quiet, true, __ATOMIC_RELAXED);
}

static inline int finish(weft_status_t status, weft_request_t* request, const char* action, int pe) {
    if (status == WEFT_IN_PROGRESS) status = weft_request_wait(request);
    if (status != WEFT_OK) mca_spml_weft_fail(status, action, pe);
    return OSHMEM_SUCCESS;
}

/* Each access in progress takes memory, and a program may start any number before its next quiet. */
static int leave_in_progress(weft_status_t status, const char* action, int pe) {
    enum { ACCESSES_PER_PROGRESS = 64, ACCESSES_PER_QUIET = 4096 };
    static unsigned started;
    if (status != WEFT_IN_PROGRESS) mca_spml_weft_fail(status, action, pe);
    const unsigned count = __atomic_add_fetch(&started, 1, __ATOMIC_RELAXED);
    if (count % ACCESSES_PER_QUIET == 0) return mca_spml_weft_quiet(oshmem_ctx_default);
    if (count % ACCESSES_PER_PROGRESS == 0) weft_worker_progress(mca_spml_weft.worker);
    return OSHMEM_SUCCESS;
}

/* A thread that keeps finding the same value in a word is waiting for it to change, as scoll/basic does. With
 * a mapped key, that loop would neither serve the other PEs nor give its core to them. */
static inline void notice_polling(const void* address, const void* found, size_t size) {
    enum { READS_PER_POLL = 64 };
    static _Thread_local struct {
        uint64_t sum;
        unsigned repeats;
    } last __attribute__((tls_model("initial-exec")));
    uint64_t value = 0;
    if (size == sizeof(uint64_t)) {
        memcpy(&value, found, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        uint32_t narrow = 0;
        memcpy(&narrow, found, sizeof narrow);
        value = narrow;
    } else {
        return;
    }
    const uint64_t sum = (uintptr_t)address + value;
    last.repeats = sum == last.sum ? last.repeats + 1 : 1;
    last.sum = sum;
    if (last.repeats % READS_PER_POLL == 0) mca_spml_weft_poll();
}

/* With a size of 0, the addresses of a put or a get may be anything. */
int mca_spml_weft_put(shmem_ctx_t context, void* target, size_t size, void* source, int pe) {
    (void)context;
    if (size == 0) return OSHMEM_SUCCESS;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(target, pe);
    REQUEST_ON_STACK(WEFT_OP_DEFER);
    note_unfinished_access();
    const weft_status_t status =
        weft_put(route->endpoint, source, size, remote(route, target), route->key, &params, &request);
    return finish(status, request, "put to", pe);
}

int mca_spml_weft_put_nb(shmem_ctx_t context, void* target, size_t size, void* source, int pe,
                         void** handle) {
    (void)context;
    (void)handle;
    if (size == 0) return OSHMEM_SUCCESS;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(target, pe);
    note_unfinished_access();
    const weft_status_t status =
        weft_put(route->endpoint, source, size, remote(route, target), route->key, &deferred, NULL);
    return status == WEFT_OK ? OSHMEM_SUCCESS : leave_in_progress(status, "put to", pe);
}

void mca_spml_weft_put_signal(void* target, const void* source, size_t size, const weft_atomic_t* update,
                              void* flag, int pe) {
    if (size == 0) target = flag;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(target, pe);
    const mca_spml_weft_route_t* flag_route = mca_spml_weft_route(flag, pe);
    const weft_signal_t signal = {*update, remote(flag_route, flag), flag_route->key};
    REQUEST_ON_STACK(0);
    note_unfinished_access();
    const weft_status_t status = weft_put_signal(route->endpoint, source, size, remote(route, target),
                                                 route->key, &signal, &params, &request);
    finish(status, request, "put to", pe);
}

/* A PE's counter tells only of the blocks that it has received, yet the program then reuses its source. So
 * each block has left the source before this returns. */
int mca_spml_weft_put_all_nb(void* target, const void* source, size_t size, long* counter) {
    const int me = oshmem_my_proc_id();
    const int count = oshmem_num_procs();
    const weft_atomic_t increment = {
        .op = WEFT_ATOMIC_ADD, .element = sizeof *counter == 8 ? WEFT_UINT64 : WEFT_UINT32, .operand = 1};
    for (int step = 1; step <= count; step++) {
        const int pe = (me + step) % count;
        mca_spml_weft_put_signal((char*)target + me * size, (const char*)source + pe * size, size, &increment,
                                 counter, pe);
    }
    return OSHMEM_SUCCESS;
}

int mca_spml_weft_get(shmem_ctx_t context, void* source, size_t size, void* target, int pe) {
    (void)context;
    if (size == 0) return OSHMEM_SUCCESS;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(source, pe);
    REQUEST_ON_STACK(0);
    const weft_status_t status =
        weft_get(route->endpoint, target, size, remote(route, source), route->key, &params, &request);
    finish(status, request, "get from", pe);
    notice_polling(source, target, size);
    return OSHMEM_SUCCESS;
}

int mca_spml_weft_get_nb(shmem_ctx_t context, void* source, size_t size, void* target, int pe,
                         void** handle) {
    (void)context;
    (void)handle;
    if (size == 0) return OSHMEM_SUCCESS;
    const mca_spml_weft_route_t* route = mca_spml_weft_route(source, pe);
    note_unfinished_access();
    const weft_status_t status =
        weft_get(route->endpoint, target, size, remote(route, source), route->key, &deferred, NULL);
    return status == WEFT_OK ? OSHMEM_SUCCESS : leave_in_progress(status, "get from", pe);
}

int mca_spml_weft_update(const weft_atomic_t* atomic, void* target, int pe) {
    const mca_spml_weft_route_t* route = mca_spml_weft_route(target, pe);
    REQUEST_ON_STACK(WEFT_OP_DEFER);
    note_unfinished_access();
    const weft_status_t status =
        weft_atomic(route->endpoint, atomic, NULL, remote(route, target), route->key, &params, &request);
    return finish(status, request, "do an atomic at", pe);
}

int mca_spml_weft_fetch(const weft_atomic_t* atomic, void* target, int pe, void* result) {
    /* The standard has shmem_clear_lock complete all accesses, which Open MPI's omits. Nothing marks a lock's
     * atomics, but a compare-and-swap comes first in every release. */
    if (atomic->op == WEFT_ATOMIC_COMPARE_SWAP &&
        __atomic_load_n(&mca_spml_weft.may_need_quiet, __ATOMIC_RELAXED))
        mca_spml_weft_quiet(oshmem_ctx_default);
    const mca_spml_weft_route_t* route = mca_spml_weft_route(target, pe);
    REQUEST_ON_STACK(0);
    const weft_status_t status =
        weft_atomic(route->endpoint, atomic, result, remote(route, target), route->key, &params, &request);
    finish(status, request, "do an atomic at", pe);
    notice_polling(target, result, atomic->element == WEFT_UINT64 ? 8 : 4);
    return OSHMEM_SUCCESS;
}

/* Both also order the program's own stores through shmem_ptr, which weft does not see. Their barrier pairs
 * with the acquire of a wait or a test. */
int mca_spml_weft_fence(shmem_ctx_t context) {
    (void)context;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return finish(weft_worker_fence(mca_spml_weft.worker), NULL, "order the accesses of",
                  oshmem_my_proc_id());
}

int mca_spml_weft_quiet(shmem_ctx_t context) {
    (void)context;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    /* Another thread could take the cleared mark for a finished flush. */
    if (!oshmem_mpi_thread_multiple) mca_spml_weft.may_need_quiet = false;
    REQUEST_ON_STACK(0);
    const weft_status_t status = weft_worker_flush(mca_spml_weft.worker, &params, &request);
    if (status == WEFT_OK) return OSHMEM_SUCCESS;
    return finish(status, request, "complete the accesses of", oshmem_my_proc_id());
}
