// A libcuda.so.1 on the simulator, with one device and its primary context. It lets the tests run weft's
// calls of the driver, the tools and the MPI components, and proves nothing about the real driver.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "gpu/simulator.h"
#include "memory/cuda/declarations.h"

using weft::test::Simulator;

struct CUctx_st {
    std::atomic<unsigned long long> id = 1;
};

struct CUstream_st : Simulator::Queue {
    unsigned long long context_id = 0;
};

namespace {

constexpr auto invalid_value = static_cast<CUresult>(1);
constexpr auto not_initialized = static_cast<CUresult>(3);
constexpr auto invalid_context = static_cast<CUresult>(201);

std::atomic<bool> is_initialized;
std::atomic<int> retains;
CUctx_st primary;
thread_local std::vector<CUcontext> contexts;

Simulator& gpu() { return Simulator::instance(); }
void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
CUresult outcome(bool is_good) { return is_good ? CUDA_SUCCESS : invalid_value; }

CUstream live(CUstream stream) {
    if (stream->context_id != primary.id) std::abort();
    return stream;
}

template <class Value>
CUresult give(void* where, Value value) {
    if (!is_initialized) return not_initialized;
    *static_cast<Value*>(where) = value;
    return CUDA_SUCCESS;
}

template <class Call>
CUresult in_context(Call call) {
    return !is_initialized ? not_initialized : (contexts.empty() || retains == 0 ? invalid_context : call());
}

CUresult allocate(CUdeviceptr* address, Simulator::Kind kind, std::size_t size) {
    return in_context([&] {
        *address = reinterpret_cast<CUdeviceptr>(gpu().allocate(kind, size));
        return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    });
}

CUresult release(void* address) {
    return in_context([&] { return outcome(gpu().release(address)); });
}

CUresult describe(const Simulator::Block& block, CUpointer_attribute attribute, void* value) {
    using enum Simulator::Kind;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return give(value, block.kind == pooled ? nullptr : &primary);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give<unsigned>(value, block.kind == locked ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return give(value, false);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return give(value, block.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(value, block.kind == managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(value, 0);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return give(value, block.kind == device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(value, block.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(value, block.size);
    }
    return invalid_value;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter): the driver's names
extern "C" {

CUresult cuInit(unsigned) {
    is_initialized = true;
    return CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "the stand-in has refused"); }
CUresult cuDriverGetVersion(int* version) { return give(version, 12000); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return ordinal == 0 ? give(device, 0) : invalid_value; }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
    return outcome(std::snprintf(name, size, "Stand-in") > 0);
}
CUresult cuDeviceTotalMem_v2(std::size_t* size, CUdevice) { return give(size, std::size_t{16} << 30); }

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* is_active) {
    return give<int>(is_active, retains != 0);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    retains++;
    return give(context, &primary);
}
CUresult cuDevicePrimaryCtxReset_v2(CUdevice) {
    primary.id++;
    return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return outcome(retains-- > 0); }

CUresult cuCtxGetCurrent(CUcontext* context) {
    return give(context, contexts.empty() ? nullptr : contexts.back());
}
CUresult cuCtxGetDevice(CUdevice* device) {
    return in_context([&] { return give(device, 0); });
}
CUresult cuCtxGetId(CUcontext, unsigned long long* id) {
    return retains != 0 ? give(id, primary.id.load()) : invalid_context;
}
CUresult cuCtxSetCurrent(CUcontext context) {
    if (!contexts.empty()) contexts.pop_back();
    return cuCtxPushCurrent(context);
}
CUresult cuCtxPushCurrent(CUcontext context) {
    if (context != nullptr) contexts.push_back(context);
    return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
    if (contexts.empty()) return invalid_context;
    contexts.pop_back();
    return give(context, &primary);
}
CUresult cuCtxSynchronize() {
    return in_context([] { return CUDA_SUCCESS; });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
    return allocate(address, Simulator::Kind::device, size);
}
CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned) {
    return allocate(address, Simulator::Kind::managed, size);
}
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream) {
    return allocate(address, Simulator::Kind::pooled, size);
}
CUresult cuMemHostRegister(void* pages, std::size_t size, unsigned) {
    return in_context([&] {
        gpu().lock(static_cast<std::byte*>(pages), size);
        return CUDA_SUCCESS;
    });
}
CUresult cuMemFree(CUdeviceptr address) { return release(pointer(address)); }
CUresult cuMemHostUnregister(void* pages) { return release(pages); }
CUresult cuMemGetHandleForAddressRange(void*, CUdeviceptr, std::size_t, CUmemRangeHandleType,
                                       unsigned long long) {
    return invalid_value;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
    if (!is_initialized) return not_initialized;
    const auto block = gpu().find(pointer(address));
    for (unsigned index = 0; block && index < count; index++) {
        if (describe(*block, attributes[index], values[index]) != CUDA_SUCCESS) return invalid_value;
    }
    return CUDA_SUCCESS;
}
CUresult cuPointerSetAttribute(const void*, CUpointer_attribute, CUdeviceptr address) {
    return outcome(gpu().find(pointer(address)).has_value());
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
    return in_context([&] {
        const auto block = gpu().find(pointer(address));
        if (!block || block->kind != Simulator::Kind::device) return invalid_value;
        const Simulator::Handle shared = Simulator::share(*block);
        std::memcpy(handle, &shared, sizeof shared);
        return CUDA_SUCCESS;
    });
}
CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
    return in_context([&] {
        Simulator::Handle shared{};
        std::memcpy(&shared, &handle, sizeof shared);
        if (shared.process == getpid()) return invalid_context;
        *address = reinterpret_cast<CUdeviceptr>(gpu().open(shared));
        return outcome(*address != 0);
    });
}
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return release(pointer(address)); }

CUresult cuStreamCreate(CUstream* stream, unsigned) {
    return in_context([&] { return give(stream, new CUstream_st{{}, primary.id}); });
}
CUresult cuStreamDestroy(CUstream stream) {
    delete live(stream);
    return CUDA_SUCCESS;
}
CUresult cuStreamQuery(CUstream stream) {
    const std::optional<bool> is_good = live(stream)->test();
    return is_good ? outcome(*is_good) : CUDA_ERROR_NOT_READY;
}
CUresult cuStreamSynchronize(CUstream stream) { return outcome(live(stream)->wait()); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    return in_context([&] {
        live(stream)->add(pointer(to), pointer(from), size);
        return CUDA_SUCCESS;
    });
}
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    CUstream_st stream{{}, primary.id};
    const CUresult result = cuMemcpyAsync(to, from, size, &stream);
    return result == CUDA_SUCCESS ? cuStreamSynchronize(&stream) : result;
}
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t size, CUstream) {
    const std::vector<unsigned char> bytes(size, value);
    return cuMemcpy(address, reinterpret_cast<CUdeviceptr>(bytes.data()), size);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
