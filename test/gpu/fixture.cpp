// Finding the tests' GPU, and filling and checking its memory.
#include "gpu/fixture.h"

#include <dlfcn.h>

#include "memory/cuda/driver.h"

namespace weft::test {
namespace {

std::unique_ptr<memory::Driver> start_cuda() {
    static Log log(Settings{});
    enter_cuda();
    return memory::cuda::open_driver(Library(dlopen(memory::cuda::library_name, RTLD_NOW)), log);
}

}  // namespace

void* cuda_function(const char* name) {
    void* library = dlopen(memory::cuda::library_name, RTLD_NOW);
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) throw std::runtime_error(std::string(name) + " is missing");
    return function;
}

void enter_cuda() {
    void* context = nullptr;
    call_cuda("cuInit", 0U);
    call_cuda("cuDevicePrimaryCtxRetain", &context, 0);
    call_cuda("cuCtxSetCurrent", context);
}

bool tests_cuda() {
    const char* memory = std::getenv("TEST_MEMORY");
    return memory != nullptr && memory == std::string("cuda");
}

memory::Gpu& test_gpu() {
    static memory::Driver* const driver = (tests_cuda() ? start_cuda() : simulated_driver()).release();
    return *driver->current();
}

// A node finds CUDA by itself.
KnowsGpu::KnowsGpu() {
    Node::gpu_driver = [] {
        test_gpu();
        return tests_cuda() ? nullptr : simulated_driver();
    };
}

KnowsGpu::~KnowsGpu() {
    Node::gpu_driver = nullptr;
    simulator().failing_piece = 0;
    simulator().is_late = simulator().has_context = simulator().opens_handles = simulator().serves_adapters =
        true;
}

std::ostream& operator<<(std::ostream& out, Place place) {
    return out << std::array{"host", "locked", "device", "managed"}[static_cast<int>(place)];
}

std::vector<std::pair<Place, Place>> place_pairs() {
    using enum Place;
    return {{device, device}, {device, host},     {device, locked}, {device, managed}, {host, device},
            {locked, device}, {managed, managed}, {managed, host},  {managed, device}, {host, managed}};
}

PlacedBuffer::PlacedBuffer(Place place, std::size_t size, std::uint64_t seed, Layout layout)
    : image_(size, seed, layout), data_(image_) {
    if (place == Place::host) return;
    const std::span<unsigned char> image = image_.with_guards();
    if (place == Place::locked) {
        pages_ = memory::private_pages(image.size());
        bytes_ = test_gpu().lock_pages({pages_.get(), image.size()});
    } else {
        bytes_ = test_gpu().allocate(place == Place::device ? memory::Type::cuda : memory::Type::cuda_managed,
                                     image.size());
    }
    if (!bytes_ || !test_gpu().copy(bytes_.get(), image.data(), image.size()))
        throw std::runtime_error("cannot fill a buffer");

    const auto moved = [&](void* address) {
        return address != nullptr ? bytes_.get() + (static_cast<unsigned char*>(address) - image.data())
                                  : nullptr;
    };
    if (layout == Layout::vector) {
        for (const weft_iov_t& entry : std::span(static_cast<weft_iov_t*>(data_.buffer), data_.count))
            entries_.push_back({moved(entry.base), entry.length});
    }
    data_.buffer = layout == Layout::vector ? static_cast<void*>(entries_.data()) : moved(data_.buffer);
}

void PlacedBuffer::fetch() {
    const std::span<unsigned char> image = image_.with_guards();
    EXPECT_TRUE(!bytes_ || test_gpu().copy(image.data(), bytes_.get(), image.size()));
}

bool PlacedBuffer::holds(std::uint64_t seed, std::size_t length) {
    fetch();
    return image_.holds(seed, length);
}

bool PlacedBuffer::is_untouched_beyond(std::size_t length) {
    fetch();
    return image_.is_untouched_beyond(length);
}

void GpuPairTest::for_each_trip(const std::function<void(const Trip&)>& visit) {
    constexpr std::array<std::size_t, 6> sizes{
        1, 16 * KiB - 1, fragment_size - 1, fragment_size, fragment_size + 1, 5 * fragment_size + 13};
    std::uint64_t seed = 0;
    unsigned turn = 0;
    for (const auto& [from, to] : place_pairs()) {
        for (const std::size_t size : sizes) {
            for (const unsigned vectors : {0U, 1 + turn++ % 3}) {
                SCOPED_TRACE(testing::Message()
                             << size << " bytes from " << from << " to " << to << ", vectors " << vectors);
                visit({from, to, size, layouts[vectors % 2], layouts[vectors / 2], ++seed});
                if (HasFailure()) return;
            }
        }
        turn++;
    }
}

}  // namespace weft::test
