// The gate between a worker's owner and the helper.
#include "base/gate.h"

#include <gtest/gtest.h>

#include <thread>

namespace weft {
namespace {

class GateTest : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(BiasedOrShared, GateTest, testing::Bool());

TEST_P(GateTest, HelperStaysOutWhileTheOwnerIsInside) {
    Gate gate(GetParam());
    const auto helper_enters = [&] {
        bool entered = false;
        std::jthread([&] {
            entered = gate.try_enter_as_helper();
            if (entered) gate.leave_as_helper();
        }).join();
        return entered;
    };
    {
        const Gate::Pass pass(gate);
        EXPECT_FALSE(helper_enters());
    }
    EXPECT_TRUE(helper_enters());
}

TEST_P(GateTest, OwnerAndHelperLoseNoUpdate) {
    constexpr long visits = 3000;
    Gate gate(GetParam());
    volatile long counter = 0;
    long owner_updates = 0;
    std::atomic<bool> done = false;
    std::jthread helper([&] {
        for (long visit = 0; visit < visits;) {
            if (!gate.try_enter_as_helper()) continue;
            counter = counter + 1;
            visit++;
            gate.leave_as_helper();
        }
        done = true;
    });
    for (; !done; owner_updates++) {
        if (owner_updates % 64 == 0) std::this_thread::yield();
        const Gate::Pass pass(gate);
        counter = counter + 1;
    }
    helper.join();
    EXPECT_EQ(static_cast<long>(counter), owner_updates + visits);
}

}  // namespace
}  // namespace weft
