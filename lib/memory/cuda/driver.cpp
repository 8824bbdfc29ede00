// Telling CUDA's memory by its address, and finding the context that copies it.
#include "memory/cuda/driver.h"

#include <deque>

#include "memory/cuda/context.h"

namespace weft::memory::cuda {
namespace {

class LoadedDriver final : public Driver {
public:
    LoadedDriver(Library library, Log& log) : calls_(std::move(library), log) {}

    // The call fails before cuInit, and gives zeros for memory that CUDA does not know. The header does not
    // say how wide a boolean is, so each is a zeroed word.
    Allocation detect(const void* bytes) noexcept override {
        const auto address = reinterpret_cast<CUdeviceptr>(bytes);
        CUcontext context = nullptr;
        unsigned place = 0, is_managed = 0, is_shareable = 0, is_synchronous = 0;
        int ordinal = 0;
        unsigned long long id = 0;
        CUdeviceptr begin = 0;
        std::size_t size = 0;
        std::array names{CU_POINTER_ATTRIBUTE_CONTEXT,     CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                         CU_POINTER_ATTRIBUTE_IS_MANAGED,  CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                         CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                         CU_POINTER_ATTRIBUTE_BUFFER_ID,   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                         CU_POINTER_ATTRIBUTE_RANGE_SIZE};
        std::array<void*, names.size()> values{&context, &place, &is_managed, &is_shareable, &is_synchronous,
                                               &ordinal, &id,    &begin,      &size};
        if (calls_.cuPointerGetAttributes == nullptr ||
            calls_.cuPointerGetAttributes(names.size(), names.data(), values.data(), address) !=
                CUDA_SUCCESS ||
            place == 0)
            return {};

        const Type type =
            is_managed != 0 ? Type::cuda_managed : (place == CU_MEMORYTYPE_HOST ? Type::host : Type::cuda);
        if (!calls_.is_whole) return {type};
        // Otherwise cudaMemcpy and cudaMemset may return before the bytes are in the buffer.
        if (const unsigned on = 1; type == Type::cuda && is_synchronous == 0 && context != nullptr)
            calls_.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address);
        Gpu* gpu = find(context != nullptr ? context : active_primary_context(ordinal));
        return {type, gpu != nullptr ? gpu : current(), {begin, begin + size}, id, is_shareable != 0};
    }

    Gpu* current() noexcept override {
        CUcontext context = nullptr;
        return calls_.is_whole && calls_.cuCtxGetCurrent(&context) == CUDA_SUCCESS ? find(context) : nullptr;
    }

private:
    // Memory from a pool or from cuMemMap has no context. To retain one that is not active would create it.
    CUcontext active_primary_context(int ordinal) const {
        CUdevice device = 0;
        unsigned flags = 0;
        int is_active = 0;
        CUcontext context = nullptr;
        if (calls_.cuDeviceGet(&device, ordinal) != CUDA_SUCCESS ||
            calls_.cuDevicePrimaryCtxGetState(device, &flags, &is_active) != CUDA_SUCCESS || is_active == 0 ||
            calls_.cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS)
            return nullptr;
        calls_.cuDevicePrimaryCtxRelease(device);
        return context;
    }

    Gpu* find(CUcontext handle) noexcept {
        unsigned long long id = 0;
        if (handle == nullptr || calls_.cuCtxGetId(handle, &id) != CUDA_SUCCESS) return nullptr;
        const std::lock_guard lock(mutex_);
        for (Context& known : contexts_) {
            if (known.id == id) return &known;
        }
        CUdevice device = 0;
        if (calls_.cuCtxPushCurrent(handle) != CUDA_SUCCESS) return nullptr;
        calls_.cuCtxGetDevice(&device);
        calls_.cuCtxPopCurrent(&handle);
        try {
            return &contexts_.emplace_back(calls_, handle, id, device);
        } catch (const std::bad_alloc&) {
            return nullptr;
        }
    }

    const Calls calls_;
    std::mutex mutex_;
    std::deque<Context> contexts_;
};

}  // namespace

// The last is how WSL shows a GPU.
bool is_on_this_host() {
    for (const char* sign : {"/proc/driver/nvidia", "/dev/nvidiactl", "/dev/dxg"}) {
        if (access(sign, F_OK) == 0) return true;
    }
    return open_if_loaded(library_name) != nullptr;
}

std::unique_ptr<Driver> open_driver(Library library, Log& log) {
    return std::make_unique<LoadedDriver>(std::move(library), log);
}

}  // namespace weft::memory::cuda
