// Active messages and streams while memory is short.
#include "support/allocations.h"
#include "support/am.h"
#include "support/stream.h"

namespace weft::test {
namespace {

class AmMemoryTest : public AmPairTest {
protected:
    static void while_failing(std::size_t every, const std::function<void()>& calls) {
        allocations().fail_every = every;
        calls();
        allocations().fail_every = 0;
    }
};
ON_PATHS(AmMemoryTest, paths_between_two_workers());

TEST_P(AmMemoryTest, ReceiverLosesAndRepeatsNothing) {
    warm_up();
    // A recorder needs memory itself.
    std::vector<weft_am_message_t> kept;
    constexpr std::size_t count = 60;
    kept.reserve(2 * count);
    const weft_handler_params_t params{sizeof params, WEFT_HANDLER_KEEP | WEFT_HANDLER_REPLY, &kept};
    const auto note = [](void* all, const weft_am_message_t* message) {
        static_cast<decltype(kept)*>(all)->push_back(*message);
        return WEFT_IN_PROGRESS;
    };
    weft_am_set_handler(receiver().worker, id, note, &params);
    std::deque<Buffer> messages;
    for (std::size_t index = 0; index < count; index++) {
        weft_endpoint_t* from = sender().reach_on(index, receiver().address());
        sender().send_am(from, id, messages.emplace_back(index * index * 20 + 1, index + 1), {},
                         WEFT_OP_EAGER);
        sender().write(from, messages.back());
    }
    progress_until([&] {
        for (std::size_t round = 0; round < 1000 && kept.size() < count; round++) {
            weft_worker_progress(sender().worker);
            while_failing(2 + round % 7, [&] { weft_worker_progress(receiver().worker); });
        }
        return kept.size() >= count;
    });

    ASSERT_EQ(kept.size(), count);
    for (std::size_t index = 0; index < count; index++) {
        const std::string_view sent = messages[index].bytes();
        EXPECT_TRUE(std::string_view(static_cast<const char*>(kept[index].data), kept[index].length) == sent);
        EXPECT_TRUE(read_exactly(receiver(), kept[index].reply, sent.size()) == sent);
    }
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(AmMemoryTest, CloseThatFailsLeavesItsEndpointOpen) {
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        connect({});
        weft_endpoint_t* paired = receiver().reach(sender().address());
        const auto [kept, sent] = announce({});
        Buffer buffer(4);
        auto& received = receiver().read(paired, buffer, WEFT_OP_WAIT_ALL);
        // Looking for an endpoint to take over then needs memory.
        receiver().reach_on(1, sender().address());
        const weft_op_params_t params{sizeof params, flags, nullptr, nullptr, nullptr, nullptr};
        while_failing(1,
                      [&] { EXPECT_EQ(weft_endpoint_close(paired, &params, nullptr), WEFT_ERR_NO_MEMORY); });

        sender().write(endpoint(), text("open"));
        EXPECT_EQ(wait(received), WEFT_OK);
        EXPECT_EQ(wait(receiver().close(paired, flags)), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_ERR_PEER_CLOSED);
    }
}

}  // namespace
}  // namespace weft::test
