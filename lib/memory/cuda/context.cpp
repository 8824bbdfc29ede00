// Copying, allocating and sharing in a CUDA context.
#include "memory/cuda/context.h"

#include <bit>

#include "base/text.h"

namespace weft::memory::cuda {

// Any thread may be calling, and each is left with the context that it had.
template <class Call, class... Arguments>
CUresult Context::inside(Call call, Arguments... arguments) const {
    if (const CUresult pushed = calls_.cuCtxPushCurrent(handle_); pushed != CUDA_SUCCESS) return pushed;
    const CUresult result = call(arguments...);
    CUcontext popped = nullptr;
    calls_.cuCtxPopCurrent(&popped);
    return result;
}

template <class Call, class Argument>
void Context::release(Call call, Argument argument) const {
    unsigned long long now = 0;
    if (calls_.cuCtxGetId(handle_, &now) == CUDA_SUCCESS && now == id) inside(call, argument);
}

template <class Call, class Address>
Holding Context::hold(Call undo, Address address) const {
    return {std::bit_cast<std::byte*>(address), [=, this](std::byte* /*bytes*/) { release(undo, address); }};
}

// It does not wait for the default stream, whose kernels would otherwise hold up every message.
class Context::Stream final : public CopyQueue {
public:
    explicit Stream(const Context& context) : context_(context), calls_(context.calls_) {
        if (!succeeds(context.inside(calls_.cuStreamCreate, &handle, CU_STREAM_NON_BLOCKING)))
            handle = nullptr;
    }
    ~Stream() override {
        if (handle != nullptr) context_.release(calls_.cuStreamDestroy, handle);
    }

    // With unified addresses the driver tells the two kinds of memory by itself.
    bool add(void* to, const void* from, std::size_t size) noexcept override {
        return succeeds(context_.inside(calls_.cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(to),
                                        reinterpret_cast<CUdeviceptr>(from), size, handle));
    }

    std::optional<bool> test() noexcept override {
        const CUresult result = context_.inside(calls_.cuStreamQuery, handle);
        return result == CUDA_ERROR_NOT_READY ? std::nullopt : std::optional(succeeds(result));
    }

    bool wait() noexcept override { return succeeds(context_.inside(calls_.cuStreamSynchronize, handle)); }

    CUstream handle = nullptr;

private:
    bool succeeds(CUresult result) const { return calls_.check(result, LogLevel::error, "copy a buffer"); }

    const Context& context_;
    const Calls& calls_;
};

std::unique_ptr<CopyQueue> Context::open_queue() {
    auto stream = std::make_unique<Stream>(*this);
    return stream->handle != nullptr ? std::move(stream) : nullptr;
}

Holding Context::allocate(Type type, std::size_t size) {
    const auto require = [&](CUresult result) {
        if (result == CUDA_SUCCESS) return;
        throw Error(
            result == CUDA_ERROR_OUT_OF_MEMORY ? WEFT_ERR_NO_MEMORY : WEFT_ERR_SYSTEM,
            format("CUDA cannot allocate %zu bytes on GPU %d: %s; nvidia-smi shows what holds its memory",
                   size, ordinal, calls_.text_of(result)));
    };
    CUdeviceptr address = 0;
    require(type == Type::cuda ? inside(calls_.cuMemAlloc, &address, size)
                               : inside(calls_.cuMemAllocManaged, &address, size, CU_MEM_ATTACH_GLOBAL));
    Holding bytes = hold(calls_.cuMemFree, address);
    const Stream stream(*this);
    require(inside(calls_.cuMemsetD8Async, address, 0, size, stream.handle));
    require(inside(calls_.cuStreamSynchronize, stream.handle));
    return bytes;
}

// The driver's own host memory would vanish with the context.
Holding Context::lock_pages(std::span<std::byte> pages) {
    const CUresult result =
        inside(calls_.cuMemHostRegister, pages.data(), pages.size(), CU_MEMHOSTREGISTER_PORTABLE);
    if (!calls_.check(result, LogLevel::info, "lock a staging fragment")) return nullptr;
    return hold(calls_.cuMemHostUnregister, pages.data());
}

std::optional<ShareHandle> Context::share(const Allocation& allocation) noexcept {
    CUipcMemHandle handle{};
    const CUresult result = inside(calls_.cuIpcGetMemHandle, &handle, allocation.range.begin);
    if (!calls_.check(result, LogLevel::info, "share a buffer")) return std::nullopt;
    return std::bit_cast<ShareHandle>(handle);
}

// It fails between GPUs without peer access, and within one process.
Holding Context::open(const ShareHandle& handle) {
    CUdeviceptr address = 0;
    const CUresult result = inside(calls_.cuIpcOpenMemHandle, &address, std::bit_cast<CUipcMemHandle>(handle),
                                   CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (!calls_.check(result, LogLevel::info, "open a peer's buffer")) return nullptr;
    return hold(calls_.cuIpcCloseMemHandle, address);
}

AdapterView Context::view_for_adapter(Range pages) noexcept {
    int descriptor = -1;
    const CUresult result = inside(calls_.cuMemGetHandleForAddressRange, &descriptor, pages.begin,
                                   pages.size(), CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
    return {Descriptor(result == CUDA_SUCCESS ? descriptor : -1), pages.begin};
}

}  // namespace weft::memory::cuda
