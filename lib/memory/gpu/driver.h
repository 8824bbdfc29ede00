// What a kind of GPU gives the layers above: it detects, allocates, copies and shares its memory. Any thread
// may call a Driver and a Gpu.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "memory/adapter.h"

namespace weft::memory {

enum class Type : std::uint8_t {
    host = WEFT_MEMORY_HOST,
    cuda = WEFT_MEMORY_CUDA,
    cuda_managed = WEFT_MEMORY_CUDA_MANAGED,
};

class Gpu;

// What an address lies in.
struct Allocation {
    Type type = Type::host;
    Gpu* gpu = nullptr;  // that can copy it; of host memory only if that is page-locked
    Range range{};
    std::uint64_t id = 0;  // no other of this process ever has it
    // A shareable one keeps its pages, which managed, pooled and remappable memory may not.
    bool is_shareable = false;
};

// What it stands for ends with its last holder.
using Holding = std::shared_ptr<std::byte>;

// Names an allocation to another process of the host.
using ShareHandle = std::array<std::byte, 64>;

// The two ways for an adapter to GPU memory. If it takes no dma-buf, it tries the address as peer memory.
struct AdapterView {
    Descriptor dma_buf;
    std::uint64_t address;
};

// Copies between any two kinds of memory that run beside the caller, in no order with those of other queues.
class CopyQueue {
public:
    CopyQueue() = default;
    CopyQueue(const CopyQueue&) = delete;
    CopyQueue& operator=(const CopyQueue&) = delete;
    virtual ~CopyQueue() = default;

    virtual bool add(void* to, const void* from, std::size_t size) noexcept = 0;

    // Whether all have succeeded; nothing while one is under way.
    virtual std::optional<bool> test() noexcept = 0;
    virtual bool wait() noexcept = 0;
};

// One GPU as the program uses it, which for CUDA is a context. It lasts as long as its driver.
class Gpu {
public:
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    virtual ~Gpu() = default;

    // Zeroed. Throws Error.
    virtual Holding allocate(Type type, std::size_t size) = 0;

    // Has copies from and to that host memory run at full speed, if it can.
    virtual Holding lock_pages(std::span<std::byte> pages) = 0;

    // The second gives the allocation's first byte, or nullptr.
    virtual std::optional<ShareHandle> share(const Allocation& allocation) noexcept = 0;
    virtual Holding open(const ShareHandle& handle) = 0;

    virtual AdapterView view_for_adapter(Range pages) noexcept = 0;

    // Returns once the bytes are in place, or false.
    bool copy(void* to, const void* from, std::size_t size) noexcept;

    const int ordinal;

protected:
    explicit Gpu(int number) : ordinal(number) {}

    // nullptr if it cannot.
    virtual std::unique_ptr<CopyQueue> open_queue() = 0;

    // For a destructor that the queues must not outlast.
    void close_queues() { idle_.clear(); }

private:
    friend class Copy;

    std::mutex mutex_;
    std::vector<std::unique_ptr<CopyQueue>> idle_;
    std::size_t queues_ = 0;
};

class Driver {
public:
    Driver() = default;
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    virtual ~Driver() = default;

    // GPU memory has no `gpu` if the program has no context that could copy it.
    virtual Allocation detect(const void* address) noexcept = 0;

    // The one that the calling thread works on, or nullptr.
    virtual Gpu* current() noexcept = 0;
};

}  // namespace weft::memory
