// Transfers from and to buffers that have changed since they were registered, and with little lockable
// memory.
#include <sys/resource.h>
#include <sys/wait.h>

#include "rdma/ports.h"
#include "support/child.h"
#include "support/pages.h"
#include "support/rma.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

class RegisteredMemoryTest : public RdmaTest {
protected:
    struct Pair {
        explicit Pair(const Strings& more = {}) : sender(near(more)), receiver(far(more)) {}

        bool moves(const Pages& from, const Pages& to) {
            from.fill(++seed);
            auto& received = receiver.receive(to, anything);
            return wait(sender.send(endpoint, from, 0)) == WEFT_OK && wait(received) == WEFT_OK &&
                   to.holds(seed);
        }

        Node sender;
        Node receiver;
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        std::uint64_t seed = 0;
    };

    // The limit does not hold for root.
    static void with_lockable(rlim_t bytes, const std::function<void()>& body) {
        Child child([&](const Line& /*line*/) {
            constexpr uid_t nobody = 65534;
            const rlimit limit{bytes, bytes};
            ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
            ASSERT_TRUE(geteuid() != 0 || setuid(nobody) == 0);
            body();
        });
        EXPECT_TRUE(child.succeeds());
    }
};
ON_RDMA(RegisteredMemoryTest, true, "rc");

TEST_P(RegisteredMemoryTest, BufferWithOtherPagesCarriesItsNewBytes) {
    for (const char* way :
         {"WEFT_RNDV_SCHEME=get_zcopy", "WEFT_RNDV_SCHEME=put_zcopy", "WEFT_RNDV_THRESH=inf"}) {
        const Pages from(256 * KiB);
        const Pages to(256 * KiB);
        Pair pair({way});
        for (const PageChange& change : page_changes) {
            SCOPED_TRACE(testing::Message() << way << ", " << change.name);
            const std::uint64_t hits = pins_of(pair.sender).hits;
            ASSERT_TRUE(pair.moves(from, to) && pair.moves(from, to));
            ASSERT_GT(pins_of(pair.sender).hits, hits);
            change.apply(from);
            change.apply(to);
            EXPECT_TRUE(pair.moves(from, to));
        }
    }
}

TEST_P(RegisteredMemoryTest, HostCanInvalidateARange) {
    const Pages from(256 * KiB);
    const Pages to(256 * KiB);
    Pair pair;
    ASSERT_TRUE(pair.moves(from, to));
    ASSERT_EQ(pins_of(pair.sender).entries, 1);
    EXPECT_EQ(weft_context_invalidate(pair.sender.context, from.bytes + 5, 0), WEFT_OK);
    EXPECT_EQ(pins_of(pair.sender).entries, 1);
    EXPECT_EQ(weft_context_invalidate(pair.sender.context, from.bytes + 5, SIZE_MAX), WEFT_OK);
    EXPECT_EQ(pins_of(pair.sender).entries, 0);
    EXPECT_TRUE(pair.moves(from, to));
}

TEST_P(RegisteredMemoryTest, ReadOnlyBufferIsSent) {
    const Pages from(512 * KiB, 1);
    const Pages to(512 * KiB);
    ASSERT_EQ(mprotect(from.bytes, from.size, PROT_READ), 0);
    Pair pair;
    auto& received = pair.receiver.receive(to, anything);
    EXPECT_EQ(wait(pair.sender.send(pair.endpoint, from, 0)), WEFT_OK);
    EXPECT_TRUE(wait(received) == WEFT_OK && to.holds(1));
}

TEST_P(RegisteredMemoryTest, ForkChangesNothingForTheParentAndTheChildKeepsItsBytes) {
    const Pages from(256 * KiB);
    const Pages to(256 * KiB);
    Pair pair;
    ASSERT_TRUE(pair.moves(from, to));
    Child child([&](const Line& line) {
        line.hear();
        EXPECT_TRUE(from.holds(1) && to.holds(1));
        munmap(from.bytes, from.size);
    });
    EXPECT_TRUE(pair.moves(from, to));
    EXPECT_TRUE(delivers(pair.sender, pair.endpoint, pair.receiver));
    child.say("look");
    EXPECT_TRUE(child.succeeds());
    EXPECT_TRUE(pair.moves(from, to));
}

TEST_P(RegisteredMemoryTest, With64KibLockableMessagesTakeTcp) {
    with_lockable(64 * KiB, [] {
        const TemporaryFile log;
        Node sender({"WEFT_TLS=ib,tcp", "WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
        Node receiver({"WEFT_TLS=ib,tcp"});
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        EXPECT_TRUE(delivers(sender, endpoint, receiver) && delivers(sender, endpoint, receiver, 1 * MiB));
        EXPECT_PRED2(contains, text_of(log.path), "may lock only 64 KiB; set ulimit -l unlimited");
    });
}

TEST_P(RegisteredMemoryTest, With64KibLockableAndNoOtherWayTheErrorNamesTheLimit) {
    with_lockable(64 * KiB, [] {
        Node sender(near());
        Node receiver(far());
        const std::string address = receiver.address();
        weft_endpoint_t* endpoint = nullptr;
        // An adapter whose queues count as locked memory fails earlier.
        Status status =
            weft_endpoint_create(sender.worker, address.data(), address.size(), nullptr, &endpoint);
        std::string error = weft_last_error();
        if (status == WEFT_OK) {
            const Operation& sent = sender.send(endpoint, {}, 0);
            status = wait(sent);
            error = sent.error;
        }
        EXPECT_EQ(status, WEFT_ERR_UNREACHABLE);
        EXPECT_PRED2(contains, error, "may lock only 64 KiB; set ulimit -l unlimited");
    });
}

TEST_P(RegisteredMemoryTest, WhatExceedsTheLockableMemoryIsCopied) {
    with_lockable(8 * MiB, [] {
        const Pages from(9 * MiB);
        const Pages to(9 * MiB);
        Pair pair;
        EXPECT_TRUE(pair.moves(from, to));
        const Window window(pair.sender, pair.receiver, Backing::registered, 9 * MiB, WEFT_REGION_PINNED);
        EXPECT_EQ(window.info.flags & WEFT_REGION_PINNED, 0);
        const Accessor origin(pair.sender, pair.endpoint);
        origin.put(from, window.at(0));
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(window.contents() == pattern(9 * MiB, 1));
    });
}

}  // namespace
}  // namespace weft::test
