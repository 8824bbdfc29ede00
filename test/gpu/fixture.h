// Buffers in each kind of memory, and nodes that know them. The memory is the simulator's, or with
// TEST_MEMORY=cuda that of CUDA's first device.
#pragma once

#include "gpu/simulator.h"
#include "support/pair.h"

namespace weft::test {

inline Simulator& simulator() { return Simulator::instance(); }
std::unique_ptr<memory::Driver> simulated_driver();

bool tests_cuda();

// Its first use starts CUDA, after which a child process could not use it.
memory::Gpu& test_gpu();

// Throws unless that function of CUDA's driver succeeds. It loads the driver.
void* cuda_function(const char* name);
template <class... Arguments>
void call_cuda(const char* name, Arguments... arguments) {
    if (reinterpret_cast<int (*)(Arguments...)>(cuda_function(name))(arguments...) != 0)
        throw std::runtime_error(std::string(name) + " has failed");
}

// Makes the first device's primary context the thread's.
void enter_cuda();

// While it lasts, new nodes know that memory.
struct KnowsGpu {
    KnowsGpu();
    KnowsGpu(const KnowsGpu&) = delete;
    KnowsGpu& operator=(const KnowsGpu&) = delete;
    ~KnowsGpu();
};

enum class Place { host, locked, device, managed };
std::ostream& operator<<(std::ostream& out, Place place);

// From and to, with a GPU's memory on at least one side.
std::vector<std::pair<Place, Place>> place_pairs();

// A Buffer in any of the places.
class PlacedBuffer {
public:
    PlacedBuffer(Place place, std::size_t size, std::uint64_t seed = 0, Layout layout = Layout::contiguous);

    operator Data() const { return data_; }
    void* address() const { return data_.buffer; }

    bool holds(std::uint64_t seed, std::size_t length);
    bool holds(std::uint64_t seed) { return holds(seed, image_.size()); }
    bool is_untouched_beyond(std::size_t length);

private:
    void fetch();

    Buffer image_;
    memory::Mapping pages_;
    memory::Holding bytes_;  // nullptr if the image is the buffer
    std::vector<weft_iov_t> entries_;
    Data data_;
};

constexpr std::size_t fragment_size = 64 * KiB;
constexpr const char* small_fragments = "WEFT_RNDV_FRAG_SIZE=64k";
constexpr const char* one_fragment = "WEFT_RNDV_FRAG_POOL_SIZE=64k";
constexpr const char* no_ipc = "WEFT_CUDA_IPC=n";

class GpuPairTest : public PairTest {
protected:
    struct Trip {
        Place from;
        Place to;
        std::size_t size;
        Layout sent;
        Layout received;
        std::uint64_t seed;
    };

    void SetUp() override { connect({small_fragments}); }

    // Each pair of places at each size: contiguous, and with a vector on one side or both.
    static void for_each_trip(const std::function<void(const Trip&)>& visit);

private:
    KnowsGpu knows_gpu_;
};

}  // namespace weft::test
