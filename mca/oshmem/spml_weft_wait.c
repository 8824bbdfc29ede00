/* Waits and tests on a PE's own symmetric memory. */
#include "spml_weft.h"

#include "opal/runtime/opal_progress.h"

/* Open MPI's own loop is slower. It still needs a turn now and then, for MPI's non-blocking collectives and
 * for requests for keys. Threads may lose an update of the count, which only moves that turn. */
void mca_spml_weft_poll(void) {
    enum { POLLS_PER_OPAL_PROGRESS = 256 };
    static unsigned polls;
    const unsigned count = __atomic_load_n(&polls, __ATOMIC_RELAXED) + 1;
    __atomic_store_n(&polls, count, __ATOMIC_RELAXED);
    if (count % POLLS_PER_OPAL_PROGRESS == 0) {
        opal_progress();
    } else {
        weft_worker_progress_or_yield(mca_spml_weft.worker);
    }
}

/* Open MPI passes each unsigned type as its signed counterpart. */
static size_t width_of(int type) {
    switch (type) {
    case SHMEM_SHORT: return sizeof(short);
    case SHMEM_LONG: return sizeof(long);
    case SHMEM_FINT: return sizeof(ompi_fortran_integer_t);
    case SHMEM_INT:
    case SHMEM_INT32_T:
    case SHMEM_FINT4: return sizeof(int32_t);
    case SHMEM_LLONG:
    case SHMEM_INT64_T:
    case SHMEM_FINT8: return sizeof(int64_t);
    default: mca_spml_weft_abort("it cannot wait on Open MPI's type %d", type);
    }
}

/* The acquire pairs with the release in the writer's fence or quiet. */
static inline int64_t load(const void* address, size_t width) {
    if (width == sizeof(int64_t)) return __atomic_load_n((const int64_t*)address, __ATOMIC_ACQUIRE);
    if (width == sizeof(int32_t)) return __atomic_load_n((const int32_t*)address, __ATOMIC_ACQUIRE);
    return __atomic_load_n((const int16_t*)address, __ATOMIC_ACQUIRE);
}

static inline bool compare(int64_t found, int comparison, int64_t value) {
    switch (comparison) {
    case SHMEM_CMP_EQ: return found == value;
    case SHMEM_CMP_NE: return found != value;
    case SHMEM_CMP_GT: return found > value;
    case SHMEM_CMP_GE: return found >= value;
    case SHMEM_CMP_LT: return found < value;
    case SHMEM_CMP_LE: return found <= value;
    default: mca_spml_weft_abort("%d is no comparison; use one of SHMEM_CMP_*", comparison);
    }
}

static inline void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

int mca_spml_weft_wait(void* address, int comparison, void* value, int type) {
    const size_t width = width_of(type);
    const int64_t wanted = load(value, width);
    /* Local PEs store to the heap directly. Such a store shows sooner after a pause than after a poll, or in
     * a tight loop. */
    enum { LOOKS_PER_POLL = 4 };
    const bool is_on_heap = mca_spml_weft_is_on_heap(address);
    for (unsigned looks = 1; !compare(load(address, width), comparison, wanted); looks++) {
        if (is_on_heap && looks % LOOKS_PER_POLL != 0)
            relax();
        else
            mca_spml_weft_poll();
    }
    return OSHMEM_SUCCESS;
}

/* A loop of tests is a wait, so one that fails makes progress. */
int mca_spml_weft_test(void* address, int comparison, void* value, int type, int* holds) {
    const size_t width = width_of(type);
    *holds = compare(load(address, width), comparison, load(value, width));
    if (!*holds) mca_spml_weft_poll();
    return OSHMEM_SUCCESS;
}
