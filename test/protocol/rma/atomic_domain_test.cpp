// Updates of one location from several processes, by different ways.
#include <csignal>

#include "support/child.h"
#include "support/rma.h"

namespace weft::test {
namespace {

// Two map the region and one does not. Their accumulates start at different places in a stripe.
TEST(AtomicDomain, LockedRegionLosesNoUpdate) {
    constexpr std::size_t count = 5000;
    constexpr std::uint64_t rounds = 2000;
    const auto add = [](const Strings& settings, std::size_t first) {
        return [=](const Line& line) {
            Node node(settings);
            const Accessor origin(node, line.hear());
            const UnpackedKey key(node, line.hear());
            const std::vector<std::uint64_t> ones(count, 1);
            line.hear();
            for (std::uint64_t round = 0; round < rounds; round++) {
                origin.accumulate(WEFT_ATOMIC_ADD, WEFT_UINT64, ones.data(), nullptr, count - first,
                                  key.at(8 * first));
                origin.atomic(adding(1), nullptr, key.at(8 * (count - 1)));
                ASSERT_EQ(wait(origin.flush()), WEFT_OK);
            }
            line.say("done");
        };
    };
    std::array children{Child(add({}, 0)), Child(add({}, 1)), Child(add({"WEFT_TLS=tcp"}, 1001))};
    Node node;
    const TargetRegion sums(node, Backing::allocated, 8 * count, WEFT_REGION_LOCKED);
    for (const std::string& text : {node.address(), sums.packed, std::string("go")}) {
        for (const Child& child : children) child.say(text);
    }
    for (Child& child : children) EXPECT_TRUE(child.hear() == "done" && child.succeeds());
    for (std::size_t index = 1001; index < count; index++)
        ASSERT_EQ(sums.word(8 * index), (index == count - 1 ? 6 : 3) * rounds) << index;
}

TEST(AtomicDomain, ProcessThatDiesWithALockLosesIt) {
    const Child child([](const Line& line) {
        const Node node;
        const UnpackedKey key(node, line.hear());
        const memory::Guard::Turn turn(reinterpret_cast<const memory::Key*>(key.key)->guard(), 0);
        line.say("locked");
        line.hear();
    });
    Node node;
    const Accessor origin(node, node.address());
    const Window window(node, node, Backing::allocated, 8, WEFT_REGION_LOCKED);
    child.say(window.packed);
    ASSERT_EQ(child.hear(), "locked");
    child.signal(SIGKILL);
    EXPECT_EQ(wait(origin.atomic(adding(1), nullptr, window.at(0))), WEFT_OK);
    EXPECT_EQ(window.word(), 1);
}

TEST(AtomicDomain, FourProcessesLoseNoUpdateInAMillion) {
    constexpr std::uint64_t each = 250'000;
    const auto add_remotely = [](const Strings& settings, bool mapped) {
        return [=](const Line& line) {
            Node node(settings);
            const Accessor origin(node, line.hear());
            const UnpackedKey counter(node, line.hear());
            EXPECT_EQ(counter.is_mapped(), mapped);
            line.say("ready");
            line.hear();
            const weft_op_params_t params{sizeof params, WEFT_OP_DEFER, nullptr, nullptr, nullptr, nullptr};
            const weft_atomic_t one = adding(1);
            for (std::uint64_t done = 1; done <= each; done++) {
                ASSERT_GE(weft_atomic(origin.endpoint, &one, nullptr, counter.info.address, counter.key,
                                      &params, nullptr),
                          WEFT_OK);
                if (done % 2500 != 0) continue;
                ASSERT_EQ(wait(origin.flush()), WEFT_OK);
                // Otherwise it would have finished before the emulated ones are under way.
                if (mapped) usleep(1000);
            }
            line.say("done");
        };
    };
    std::array children{Child(add_remotely({}, true)), Child(add_remotely({}, true)),
                        Child(add_remotely({"WEFT_TLS=tcp"}, false))};
    Node node;
    const TargetRegion counter(node, Backing::allocated, 8);
    for (const Child& child : children) {
        child.say(node.address());
        child.say(counter.packed);
    }
    for (const Child& child : children) child.hear();
    for (const Child& child : children) child.say("go");

    // The pauses leave some of the emulated ones to the helper thread.
    for (std::uint64_t done = 1; done <= each; done++) {
        __atomic_fetch_add(reinterpret_cast<std::uint64_t*>(counter.bytes), 1, __ATOMIC_RELAXED);
        if (done % 64 == 0) weft_worker_progress(node.worker);
        if (done % 25'000 == 0) usleep(10'000);
    }
    for (Child& child : children) {
        progress_until([&] { return child.has_news(); });
        EXPECT_TRUE(child.succeeds());
    }
    EXPECT_EQ(counter.word(), 4 * each);
}

}  // namespace
}  // namespace weft::test
