// What short messages and unused endpoints do not cost.
#include <sys/syscall.h>

#include "support/allocations.h"
#include "support/child.h"
#include "support/node.h"

namespace weft::test {
namespace {

// Every other message arrives before its receive. Returns whether all went well.
bool exchange_short(const Node& sender, const Node& receiver, weft_endpoint_t* endpoint,
                    std::uint64_t rounds) {
    for (std::uint64_t round = 0; round < rounds; round++) {
        std::uint64_t received = 0;
        weft_request_t* request = nullptr;
        if (weft_tag_send(endpoint, &round, 8, round, 0, nullptr, nullptr) != WEFT_OK) return false;
        if (round % 2 == 0) weft_worker_progress(receiver.worker);
        const weft_tag_filter_t filter = exactly(round);
        weft_tag_recv(receiver.worker, &received, 8, &filter, nullptr, nullptr, &request);
        while (request != nullptr && weft_request_test(request) == WEFT_IN_PROGRESS)
            weft_worker_progress(receiver.worker);
        weft_request_free(request);
        weft_worker_progress(sender.worker);
        if (received != round) return false;
    }
    return true;
}

TEST(HotPath, ShortSendAndReceiveAllocateNothingAndMakeNoSystemCall) {
    Child child([](const Line& /*line*/) {
        Node sender;
        Node receiver;
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        ASSERT_EQ(wait(sender.send(endpoint, {}, 0)), WEFT_OK);
        ASSERT_EQ(wait(receiver.receive({}, anything)), WEFT_OK);
        // The handshake's last events pass through the helper threads.
        for (int round = 0; round < 20; round++) {
            usleep(10'000);
            ASSERT_TRUE(exchange_short(sender, receiver, endpoint, 100));
        }

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
        allow_only({SYS_exit_group, SYS_mmap, SYS_munmap, SYS_madvise, SYS_sigaltstack, SYS_futex});
#else
        allow_only({SYS_exit_group});
#endif
        const std::size_t before = allocations().count;
        const bool delivered = exchange_short(sender, receiver, endpoint, 100'000);
        syscall(SYS_exit_group, delivered && allocations().count == before ? 0 : 1);
    });
    EXPECT_TRUE(child.succeeds());
}

TEST(HotPath, UnusedEndpointTakesLittleMemoryAndNoDescriptor) {
    const Node node;
    const Node peer;
    const std::string address = peer.address();
    const int lowest_free = Descriptor(dup(0)).get();
    const std::size_t before = allocations().bytes;
    for (int i = 0; i < 1000; i++) node.reach(address, "rank 7");

    EXPECT_LE(allocations().bytes - before, 1000 * 256);
    EXPECT_EQ(Descriptor(dup(0)).get(), lowest_free);
}

TEST(HotPath, UnusedEndpointMakesNoSystemCallButTheAllocators) {
    Child child([](const Line& /*line*/) {
        const Node node;
        const Node peer;
        const std::string address = peer.address();
        allow_only({SYS_exit_group, SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_sigaltstack,
                    SYS_futex});
        for (int i = 0; i < 1000; i++) node.reach(address);
        syscall(SYS_exit_group, 0);
    });
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace weft::test
