/* atomic/weft: OpenSHMEM's atomics in weft's terms. spml/weft, which has the keys, carries them out. */
#include "spml_weft_services.h"

#include "oshmem/mca/atomic/atomic.h"

static const mca_spml_weft_services_t* spml;

/* OpenSHMEM has atomics of 4 and 8 bytes. None of them depends on the sign, and floats are only moved. */
static inline weft_atomic_t describe(weft_atomic_op_t op, size_t size, uint64_t operand, uint64_t compare) {
    return (weft_atomic_t){op, size == sizeof(uint64_t) ? WEFT_UINT64 : WEFT_UINT32, operand, compare};
}

#define DEFINE_UPDATE(name, op)                                                               \
    static int name(shmem_ctx_t context, void* target, uint64_t value, size_t size, int pe) { \
        (void)context;                                                                        \
        const weft_atomic_t atomic = describe(op, size, value, 0);                            \
        return spml->update(&atomic, target, pe);                                             \
    }

#define DEFINE_FETCH(name, op)                                                                              \
    static int name(shmem_ctx_t context, void* target, void* result, uint64_t value, size_t size, int pe) { \
        (void)context;                                                                                      \
        const weft_atomic_t atomic = describe(op, size, value, 0);                                          \
        return spml->fetch(&atomic, target, pe, result);                                                    \
    }

DEFINE_UPDATE(update_add, WEFT_ATOMIC_ADD)
DEFINE_UPDATE(update_and, WEFT_ATOMIC_AND)
DEFINE_UPDATE(update_or, WEFT_ATOMIC_OR)
DEFINE_UPDATE(update_xor, WEFT_ATOMIC_XOR)
/* shmem_atomic_fetch arrives as an addition of 0. A read leaves the cache line with those that poll it. */
DEFINE_FETCH(fetch_add, value == 0 ? WEFT_ATOMIC_READ : WEFT_ATOMIC_ADD)
DEFINE_FETCH(fetch_and, WEFT_ATOMIC_AND)
DEFINE_FETCH(fetch_or, WEFT_ATOMIC_OR)
DEFINE_FETCH(fetch_xor, WEFT_ATOMIC_XOR)
DEFINE_FETCH(swap, WEFT_ATOMIC_SWAP)

/* Despite its type, `result` has only `size` bytes. */
static int compare_swap(shmem_ctx_t context, void* target, uint64_t* result, uint64_t compare, uint64_t value,
                        size_t size, int pe) {
    (void)context;
    const weft_atomic_t atomic = describe(WEFT_ATOMIC_COMPARE_SWAP, size, value, compare);
    return spml->fetch(&atomic, target, pe, result);
}

#if OMPI_MAJOR_VERSION >= 5
/* The non-blocking forms may complete at once. Their `scratch` is on the caller's stack. */
#define DEFINE_NON_BLOCKING(name)                                                                        \
    static int name##_nb(shmem_ctx_t context, void* result, void* target, void* scratch, uint64_t value, \
                         size_t size, int pe) {                                                          \
        (void)scratch;                                                                                   \
        return name(context, target, result, value, size, pe);                                           \
    }

DEFINE_NON_BLOCKING(fetch_add)
DEFINE_NON_BLOCKING(fetch_and)
DEFINE_NON_BLOCKING(fetch_or)
DEFINE_NON_BLOCKING(fetch_xor)
DEFINE_NON_BLOCKING(swap)

static int compare_swap_nb(shmem_ctx_t context, void* result, void* target, uint64_t* scratch,
                           uint64_t compare, uint64_t value, size_t size, int pe) {
    (void)scratch;
    return compare_swap(context, target, result, compare, value, size, pe);
}
#endif

static int start(bool progress_threads, bool threads) {
    (void)progress_threads;
    (void)threads;
    spml = mca_spml_weft_services();
    return spml != NULL ? OSHMEM_SUCCESS : OSHMEM_ERR_NOT_AVAILABLE;
}

static mca_atomic_base_module_t* query(int* priority) {
    enum { HIGHEST = 100 };
    *priority = HIGHEST;
    mca_atomic_base_module_t* module = OBJ_NEW(mca_atomic_base_module_t);
    if (module == NULL) return NULL;
    module->atomic_add = update_add;
    module->atomic_and = update_and;
    module->atomic_or = update_or;
    module->atomic_xor = update_xor;
    module->atomic_fadd = fetch_add;
    module->atomic_fand = fetch_and;
    module->atomic_for = fetch_or;
    module->atomic_fxor = fetch_xor;
    module->atomic_swap = swap;
    module->atomic_cswap = compare_swap;
#if OMPI_MAJOR_VERSION >= 5
    module->atomic_fadd_nb = fetch_add_nb;
    module->atomic_fand_nb = fetch_and_nb;
    module->atomic_for_nb = fetch_or_nb;
    module->atomic_fxor_nb = fetch_xor_nb;
    module->atomic_swap_nb = swap_nb;
    module->atomic_cswap_nb = compare_swap_nb;
#endif
    return module;
}

OSHMEM_DECLSPEC mca_atomic_base_component_t mca_atomic_weft_component = {
    .atomic_version = {MCA_ATOMIC_BASE_VERSION_2_0_0, MCA_OSHMEM_WEFT_NAME},
    .atomic_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .atomic_startup = start,
    .atomic_query = query,
};
