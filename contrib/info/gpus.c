/* -d: the GPUs that CUDA's driver finds. weft itself never loads that. */
#include <dlfcn.h>
#include <stdio.h>

#include "info.h"

enum { LEAST_VERSION = 12000 };

#define CALL(name, types, ...) (((int(*) types)dlsym(driver, name))(__VA_ARGS__) == 0)

void show_gpus(const Info* info) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    int count = 0;
    int version = 0;
    if (driver == NULL || !CALL("cuInit", (unsigned), 0) || !CALL("cuDriverGetVersion", (int*), &version) ||
        !CALL("cuDeviceGetCount", (int*), &count))
        count = 0;
    json_t* gpus = need(json_array());
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device = 0;
        char name[256] = "";
        size_t bytes = 0;
        if (!CALL("cuDeviceGet", (int*, int), &device, ordinal) ||
            !CALL("cuDeviceGetName", (char*, int, int), name, sizeof name, device) ||
            !CALL("cuDeviceTotalMem_v2", (size_t*, int), &bytes, device))
            continue;
        if (info->report == NULL) printf("  GPU %-10d %s, %zu MiB\n", ordinal, name, bytes >> 20);
        json_add(gpus, json_pack("{si ss sI si}", "ordinal", ordinal, "name", name, "bytes",
                                 (json_int_t)bytes, "cuda_version", version));
    }
    if (info->report != NULL) {
        json_put(info->report, "gpus", gpus);
        return;
    }
    json_decref(gpus);
    if (count == 0) return;
    printf("  CUDA driver    %d.%d%s\n", version / 1000, version % 1000 / 10,
           version < LEAST_VERSION ? ", but weft needs 12.0 or later" : "");
}
