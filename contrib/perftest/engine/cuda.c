/* CUDA's driver, which only a test with its memory loads. As in ucx_perftest, a client takes the second GPU
 * if there is one. The context stays for later tests. */
#include <dlfcn.h>

#include "run.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void* driver;
static void* context;

/* Since CUDA 7, the driver has had all of these. */
#define CALL(name, types, ...) ((int(*) types)dlsym(driver, name))(__VA_ARGS__)

static bool succeeds(Run* run, int result, const char* action) {
    const char* text = "unknown error";
    if (result != 0) CALL("cuGetErrorString", (int, const char**), result, &text);
    return result == 0 || run_fail(run, WEFT_ERR_SYSTEM, "CUDA cannot %s: %s; see nvidia-smi", action, text);
}

static bool open_context(Run* run) {
    int count = 0;
    int device = 0;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == NULL) return run_refuse(run, "%s; CUDA's memory needs NVIDIA's driver", dlerror());
    return succeeds(run, CALL("cuInit", (unsigned), 0), "start") &&
           succeeds(run, CALL("cuDeviceGetCount", (int*), &count), "count the GPUs") &&
           succeeds(run, CALL("cuDeviceGet", (int*, int), &device, !run->is_server && count > 1),
                    "find a GPU") &&
           succeeds(run, CALL("cuDevicePrimaryCtxRetain", (void**, int), &context, device), "use the GPU");
}

bool cuda_start(Run* run) {
    pthread_mutex_lock(&lock);
    const bool is_open = context != NULL || open_context(run);
    pthread_mutex_unlock(&lock);
    return is_open && succeeds(run, CALL("cuCtxSetCurrent", (void*), context), "use the GPU");
}

bool cuda_lock(Run* run, void* bytes, size_t size) {
    return succeeds(run, CALL("cuMemHostRegister_v2", (void*, size_t, unsigned), bytes, size, 0),
                    "lock a buffer");
}

void cuda_unlock(void* bytes) { CALL("cuMemHostUnregister", (void*), bytes); }

/* A copy to the GPU may return before its bytes are there. */
void cuda_copy(Run* run, void* to, const void* from, size_t size) {
    if (succeeds(run, CALL("cuMemcpy", (void*, const void*, size_t), to, from, size), "copy a buffer"))
        succeeds(run, CALL("cuCtxSynchronize", (void), ), "copy a buffer");
}
