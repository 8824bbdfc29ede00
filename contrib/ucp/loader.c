/* What weft_run --ucp preloads. It has libucp's name, and loads that at the first call. A preloaded libucp
 * would put the system's hwloc and rdma-core ahead of any that the program brings, which then fails to start.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include <ucs/type/status.h>

/* Each of UCP's functions takes integers and pointers, and returns at most one. Six travel in registers, so
 * spare ones do no harm. A spare one on the stack would: the compiler writes it back, over a variable of the
 * caller's. */
#define WORDS_6 uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define WORDS_7 WORDS_6, uintptr_t g
#define WORDS_8 WORDS_7, uintptr_t h
#define NAMES_6 a, b, c, d, e, f
#define NAMES_7 NAMES_6, g
#define NAMES_8 NAMES_7, h

static void* find(const char* name) {
    void* library = dlopen("$ORIGIN/libucp.so.0", RTLD_NOW);
    void* function = library != NULL ? dlsym(library, name) : NULL;
    if (function == NULL)
        (void)fprintf(stderr, "weft: %s; install weft with what it needs on this host\n", dlerror());
    return function;
}

/* The store pairs with the load. */
#define FORWARD(name, count)                                                     \
    static intptr_t first_##name(WORDS_##count);                                 \
    static intptr_t (*target_##name)(WORDS_##count) = first_##name;              \
    intptr_t name(WORDS_##count) {                                               \
        return __atomic_load_n(&target_##name, __ATOMIC_ACQUIRE)(NAMES_##count); \
    }                                                                            \
    static intptr_t first_##name(WORDS_##count) {                                \
        void* function = find(#name);                                            \
        if (function == NULL) return UCS_ERR_UNSUPPORTED;                        \
        __atomic_store_n(&target_##name, function, __ATOMIC_RELEASE);            \
        return target_##name(NAMES_##count);                                     \
    }

/* The build lists what libucp has. */
#include "ucp_functions.h"
