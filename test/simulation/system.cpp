// The functions of the system that this program replaces.
#include "simulation/system.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <new>

#include "simulation/chance.h"

namespace weft::simulation {
namespace {

constexpr std::chrono::nanoseconds beginning = std::chrono::years(100);

std::atomic<std::chrono::nanoseconds> now = beginning;
std::atomic<long> live = 0;

}  // namespace

void start_time() { now = beginning; }
void pass_time(std::chrono::nanoseconds time) { now = now.load() + time; }

long live_allocations() { return live; }

}  // namespace weft::simulation

namespace simulation = weft::simulation;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
extern "C" int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
    const auto count = simulation::now.load().count();
    *time = {count / std::nano::den, count % std::nano::den};
    return 0;
}

extern "C" int getentropy(void* buffer, std::size_t length) {
    std::generate_n(static_cast<unsigned char*>(buffer), length, [] { return simulation::below(256); });
    return 0;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    if (simulation::one_in(simulation::Scarcity::current)) return nullptr;
    simulation::live++;
    // Whether an active message is copied depends on where it lies.
    constexpr std::size_t line = 64;
    void* memory = nullptr;
    return posix_memalign(&memory, line, size) == 0 ? memory : nullptr;
}

void* operator new(std::size_t size) {
    if (void* memory = operator new(size, std::nothrow)) return memory;
    throw std::bad_alloc();
}

// Inlined, it looks to GCC like a free of what new has made.
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    if (memory != nullptr) simulation::live--;
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
