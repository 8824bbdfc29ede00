// One of the program's CUDA contexts. The program may reset a primary one between operations, and all that
// weft has made in it goes with that; its handle stays valid.
#pragma once

#include "memory/cuda/calls.h"
#include "memory/gpu/driver.h"

namespace weft::memory::cuda {

class Context final : public Gpu {
public:
    Context(const Calls& calls, CUcontext handle, unsigned long long number, int device)
        : Gpu(device), id(number), calls_(calls), handle_(handle) {}
    ~Context() override { close_queues(); }

    Holding allocate(Type type, std::size_t size) override;
    Holding lock_pages(std::span<std::byte> pages) override;
    std::optional<ShareHandle> share(const Allocation& allocation) noexcept override;
    Holding open(const ShareHandle& handle) override;
    AdapterView view_for_adapter(Range pages) noexcept override;

    // A handle is used again after a reset, and an id never is.
    const unsigned long long id;

private:
    class Stream;

    std::unique_ptr<CopyQueue> open_queue() override;

    template <class Call, class... Arguments>
    CUresult inside(Call call, Arguments... arguments) const;
    template <class Call, class Argument>
    void release(Call call, Argument argument) const;
    template <class Call, class Address>
    Holding hold(Call undo, Address address) const;

    const Calls& calls_;
    CUcontext handle_;
};

}  // namespace weft::memory::cuda
