// The simulator as a memory type.
#include <cstring>

#include "gpu/fixture.h"

namespace weft::test {
namespace {

using Kind = Simulator::Kind;

class SimulatedQueue final : public memory::CopyQueue {
    bool add(void* to, const void* from, std::size_t size) noexcept override {
        queue_.add(to, from, size);
        return true;
    }
    std::optional<bool> test() noexcept override { return queue_.test(); }
    bool wait() noexcept override { return queue_.wait(); }

    Simulator::Queue queue_;
};

memory::Holding holding_of(std::byte* bytes) {
    if (bytes == nullptr) return nullptr;
    return {bytes, [](std::byte* address) { EXPECT_TRUE(simulator().release(address)); }};
}

class SimulatedDriver final : public memory::Driver, memory::Gpu {
public:
    SimulatedDriver() : Gpu(0) {}

private:
    memory::Allocation detect(const void* address) noexcept override {
        const auto block = simulator().find(address);
        if (!block) return {};
        const memory::Type type = block->kind == Kind::locked    ? memory::Type::host
                                  : block->kind == Kind::managed ? memory::Type::cuda_managed
                                                                 : memory::Type::cuda;
        return {type, simulator().has_context ? static_cast<Gpu*>(this) : nullptr,
                memory::Range::of(block->address, block->size), block->id, block->kind == Kind::device};
    }

    Gpu* current() noexcept override { return this; }

    memory::Holding allocate(memory::Type type, std::size_t size) override {
        std::byte* bytes =
            simulator().allocate(type == memory::Type::cuda ? Kind::device : Kind::managed, size);
        if (bytes == nullptr) throw Error(WEFT_ERR_NO_MEMORY, "the simulator cannot allocate that");
        return holding_of(bytes);
    }

    memory::Holding lock_pages(std::span<std::byte> pages) override {
        simulator().lock(pages.data(), pages.size());
        return holding_of(pages.data());
    }

    std::optional<memory::ShareHandle> share(const memory::Allocation& allocation) noexcept override {
        const auto block = simulator().find(reinterpret_cast<void*>(allocation.range.begin));
        if (!block) return std::nullopt;
        const Simulator::Handle handle = Simulator::share(*block);
        memory::ShareHandle bytes{};
        std::memcpy(bytes.data(), &handle, sizeof handle);
        return bytes;
    }

    memory::Holding open(const memory::ShareHandle& bytes) override {
        Simulator::Handle handle{};
        std::memcpy(&handle, bytes.data(), sizeof handle);
        return holding_of(simulator().open(handle));
    }

    // An adapter refuses the addresses that fault, as it does a GPU's without a module for peer memory.
    memory::AdapterView view_for_adapter(memory::Range pages) noexcept override {
        const auto block = simulator().find(reinterpret_cast<void*>(pages.begin));
        const std::ptrdiff_t shift =
            block && simulator().serves_adapters ? block->inside - block->address : 0;
        return {Descriptor(), pages.begin + shift};
    }

    std::unique_ptr<memory::CopyQueue> open_queue() override { return std::make_unique<SimulatedQueue>(); }
};

}  // namespace

std::unique_ptr<memory::Driver> simulated_driver() { return std::make_unique<SimulatedDriver>(); }

}  // namespace weft::test
