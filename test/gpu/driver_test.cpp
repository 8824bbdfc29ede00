// How weft treats CUDA's driver itself. Each case needs a process of its own.
#include <dlfcn.h>

#include "gpu/fixture.h"
#include "memory/cuda/driver.h"

namespace weft::test {
namespace {

constexpr std::size_t message_size = 1 * MiB;

void move_within(Node& node, const Data& from, const Data& to) {
    const Operation& sent = node.send(node.reach(node.address()), from, 1);
    EXPECT_EQ(wait(node.receive(to, anything)), WEFT_OK);
    EXPECT_EQ(wait(sent), WEFT_OK);
}

void move_within(Node& node, Place place) {
    const PlacedBuffer message(place, message_size, 1);
    PlacedBuffer buffer(place, message_size);
    move_within(node, message, buffer);
    EXPECT_TRUE(buffer.holds(1));
}

Status allocate_on_gpu(const Node& node) {
    weft_region_t* region = nullptr;
    const weft_region_params_t params{sizeof params, WEFT_REGION_CUDA};
    return weft_region_allocate(node.context, 8, &params, &region);
}

// The driver comes after the context, as it does when a program calls MPI_Init first.
TEST(GpuDriver, WeftNeitherLoadsItNorMakesAContextButFindsItLater) {
    Node node({"WEFT_CUDA_DETECT=y"});
    move_within(node, Place::host);
    EXPECT_EQ(allocate_on_gpu(node), WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(dlopen(memory::cuda::library_name, RTLD_LAZY | RTLD_NOLOAD), nullptr);
    EXPECT_FALSE(node.inside().context.gpus.may_be_in_use());
    if (!tests_cuda()) return;

    cuda_function("cuInit");
    move_within(node, Place::host);
    call_cuda("cuInit", 0U);
    move_within(node, Place::host);
    EXPECT_EQ(allocate_on_gpu(node), WEFT_ERR_UNSUPPORTED);
    unsigned flags = 0;
    int is_active = 1;
    call_cuda("cuDevicePrimaryCtxGetState", 0, &flags, &is_active);
    EXPECT_EQ(is_active, 0);
    move_within(node, Place::device);
}

TEST(GpuDriver, PooledMemoryIsCopiedInThePrimaryContextAlsoByAThreadWithoutOne) {
    if (!tests_cuda()) GTEST_SKIP() << "it needs CUDA's driver, on which test/gpu/cuda.test runs it";
    enter_cuda();
    Node node;
    Buffer message(message_size, 1);
    Buffer buffer(message_size);
    void* pooled = nullptr;
    call_cuda("cuMemAllocAsync", &pooled, message_size, nullptr);
    call_cuda("cuCtxSynchronize");
    call_cuda("cuCtxSetCurrent", nullptr);
    move_within(node, message, {pooled, message_size, nullptr});
    move_within(node, {pooled, message_size, nullptr}, buffer);
    EXPECT_TRUE(buffer.holds(1));
}

TEST(GpuDriver, NothingOfADeviceIsUsedAgainAfterItsReset) {
    if (!tests_cuda()) GTEST_SKIP() << "it needs CUDA's driver, on which test/gpu/cuda.test runs it";
    enter_cuda();
    Node node({no_ipc});
    move_within(node, Place::device);
    call_cuda("cuDevicePrimaryCtxReset_v2", 0);
    enter_cuda();
    move_within(node, Place::device);
    call_cuda("cuDevicePrimaryCtxReset_v2", 0);
}

}  // namespace
}  // namespace weft::test
