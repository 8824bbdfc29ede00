// The driver's functions, from the library that the program has loaded.
#pragma once

#include <dlfcn.h>

#include "base/library_watch.h"
#include "base/log.h"
#include "memory/cuda/declarations.h"

namespace weft::memory::cuda {

// Some names are macros for the latest form, and the second step has them expanded.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define WEFT_CUDA_SYMBOL(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
#define WEFT_CUDA_CALL(name) WEFT_CUDA_SYMBOL(name)

struct Calls {
    Calls(Library loaded, Log& where) : library(std::move(loaded)), log(where) {}

    void* find(const char* name) {
        void* function = dlsym(library.get(), name);
        is_whole = is_whole && function != nullptr;
        return function;
    }

    const char* text_of(CUresult result) const {
        const char* text = nullptr;
        return cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown error";
    }

    // Returns whether it is a success, and otherwise logs why not.
    bool check(CUresult result, LogLevel level, const char* action) const {
        if (result != CUDA_SUCCESS) log.write(level, "CUDA cannot %s: %s", action, text_of(result));
        return result == CUDA_SUCCESS;
    }

    Library library;
    Log& log;
    bool is_whole = true;  // from CUDA 12 on

    WEFT_CUDA_CALL(cuCtxGetCurrent);
    WEFT_CUDA_CALL(cuCtxGetDevice);
    WEFT_CUDA_CALL(cuCtxGetId);
    WEFT_CUDA_CALL(cuCtxPopCurrent);
    WEFT_CUDA_CALL(cuCtxPushCurrent);
    WEFT_CUDA_CALL(cuDeviceGet);
    WEFT_CUDA_CALL(cuDevicePrimaryCtxGetState);
    WEFT_CUDA_CALL(cuDevicePrimaryCtxRelease);
    WEFT_CUDA_CALL(cuDevicePrimaryCtxRetain);
    WEFT_CUDA_CALL(cuGetErrorString);
    WEFT_CUDA_CALL(cuIpcCloseMemHandle);
    WEFT_CUDA_CALL(cuIpcGetMemHandle);
    WEFT_CUDA_CALL(cuIpcOpenMemHandle);
    WEFT_CUDA_CALL(cuMemAlloc);
    WEFT_CUDA_CALL(cuMemAllocManaged);
    WEFT_CUDA_CALL(cuMemFree);
    WEFT_CUDA_CALL(cuMemGetHandleForAddressRange);
    WEFT_CUDA_CALL(cuMemHostRegister);
    WEFT_CUDA_CALL(cuMemHostUnregister);
    WEFT_CUDA_CALL(cuMemcpyAsync);
    WEFT_CUDA_CALL(cuMemsetD8Async);
    WEFT_CUDA_CALL(cuPointerGetAttributes);
    WEFT_CUDA_CALL(cuPointerSetAttribute);
    WEFT_CUDA_CALL(cuStreamCreate);
    WEFT_CUDA_CALL(cuStreamDestroy);
    WEFT_CUDA_CALL(cuStreamQuery);
    WEFT_CUDA_CALL(cuStreamSynchronize);
};

#undef WEFT_CUDA_CALL
#undef WEFT_CUDA_SYMBOL

}  // namespace weft::memory::cuda
