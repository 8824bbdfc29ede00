/* What weft_run --ucp preloads. It has libucp's name, and loads that at the first call. A preloaded libucp
 * would put the system's hwloc and rdma-core ahead of any that the program brings, which then fails to start.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include <ucs/type/status.h>

/* Each of UCP's functions takes at most eight integers or pointers, and returns at most one. */
#define WORDS \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h
typedef intptr_t (*Function)(WORDS);

static __attribute__((noinline)) intptr_t first_call(const char* name, Function* target, WORDS) {
    void* library = dlopen("$ORIGIN/libucp.so.0", RTLD_NOW);
    Function function = library != NULL ? (Function)dlsym(library, name) : NULL;
    if (function == NULL) {
        (void)fprintf(stderr, "weft: %s; install weft with what it needs on this host\n", dlerror());
        return UCS_ERR_UNSUPPORTED;
    }
    __atomic_store_n(target, function, __ATOMIC_RELEASE); /* pairs with the load below */
    return function(a, b, c, d, e, f, g, h);
}

#define FORWARD(name)                                                     \
    static intptr_t first_##name(WORDS);                                  \
    static Function target_##name = first_##name;                         \
    static intptr_t first_##name(WORDS) {                                 \
        return first_call(#name, &target_##name, a, b, c, d, e, f, g, h); \
    }                                                                     \
    intptr_t name(WORDS) { return __atomic_load_n(&target_##name, __ATOMIC_ACQUIRE)(a, b, c, d, e, f, g, h); }

/* The build lists what libucp has. */
#include "ucp_functions.h"
