// What holds in every scheme, and which method each one comes to.
#include <sys/syscall.h>

#include "protocol/rendezvous/schemes.h"
#include "support/am.h"
#include "support/child.h"

namespace weft::test::schemes {
namespace {

using enum Shape;

struct Case {
    std::string scheme;
    Path path;
    std::string method;  // from allocated to plain memory; a faulty lane may add others
};

std::ostream& operator<<(std::ostream& out, const Case& each) {
    return out << each.scheme << "_" << each.path;
}

std::vector<Case> cases() {
    const Path self{"self", {}, true};
    const Path shm{"shm", {}};
    const Path tcp{"tcp", {"WEFT_TLS=tcp"}};
    const Path faulty{"faulty", {}, false, true};
    return {{"auto", shm, "mapped"},
            {"get_zcopy", shm, "receiver"},
            {"put_zcopy", shm, "sender"},
            {"rkey_ptr", shm, "mapped"},
            {"am", shm, "staged"},
            {"rkey_ptr", self, "receiver"},
            {"put_zcopy", self, "sender"},
            {"rkey_ptr", tcp, "staged"},
            {"get_zcopy", faulty, "receiver"},
            {"put_zcopy", faulty, "sender"},
            {"rkey_ptr", faulty, "mapped"},
            {"get_zcopy", {"faulty_self", {}, true, true}, "receiver"},
            {"put_zcopy", {"faulty_tcp", {"WEFT_TLS=tcp"}, false, true}, "staged"}};
}

class SchemeTest : public testing::TestWithParam<Case> {
protected:
    static void expect_own(const std::string& methods) {
        EXPECT_EQ(GetParam().path.faulty ? methods.substr(0, methods.find(' ')) : methods, GetParam().method);
    }

    Couple couple{{forcing(GetParam().scheme)}, GetParam().path};
};
ON_PATHS(SchemeTest, cases());

TEST_P(SchemeTest, RunsAtSizesAroundEachChunk) {
    expect_own(couple.carry(allocated, plain, 20 * KiB));
    for (const std::size_t edge : {256 * KiB, 512 * KiB, 1 * MiB}) {
        for (const std::size_t size : {edge - 1, edge, edge + 1})
            expect_own(couple.carry(allocated, plain, size));
    }
}

TEST_P(SchemeTest, TruncatesAndLeavesTheRestOfALongerBufferAlone) {
    for (const Shape to : {plain, vector, generic}) {
        for (const Shape from : {allocated, vector}) {
            couple.carry(from, to, 1 * MiB, 600 * KiB + 1);
            couple.carry(from, to, 600 * KiB + 1, 1 * MiB);
        }
    }
    couple.carry(allocated, plain, 1 * MiB, 1);
}

TEST_P(SchemeTest, CarriesVectorsOnEitherSide) {
    for (const auto& [from, to] : {std::pair{allocated, ragged},
                                   {ragged, plain},
                                   {ragged, vector},
                                   {vector, ragged},
                                   {crumbs, vector},
                                   {vector, crumbs},
                                   {generic, vector}})
        couple.carry(from, to, 2700 * KiB);
}

TEST_P(SchemeTest, ServesActiveMessages) {
    Recorder handler(couple.receiver, 7);
    Message message(couple.sender, allocated, 1 * MiB, 1);
    Message buffer(couple.receiver, plain, 1 * MiB);
    auto& sent = couple.sender.send_am(couple.endpoint, 7, message, "header", WEFT_OP_RENDEZVOUS);

    EXPECT_EQ(wait(couple.receiver.receive_am(handler.next().handle, buffer)), WEFT_OK);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    expect_own(couple.methods());
}

TEST_P(SchemeTest, SenderThatClosesAndReusesItsBufferGivesNoWrongBytes) {
    for (int steps = 0; steps < 5; steps++) {
        Couple fresh({forcing(GetParam().scheme)}, GetParam().path);
        Message message(fresh.sender, allocated, 1100 * KiB, 1);
        Message buffer(fresh.receiver, plain, 1100 * KiB);
        auto& sent = fresh.sender.send(fresh.endpoint, message, 0);
        arrival(fresh.receiver, anything);
        auto& received = fresh.receiver.receive(buffer, anything);
        progress_until([left = steps]() mutable { return left-- == 0; });
        fresh.sender.close(fresh.endpoint, WEFT_OP_FORCE);
        message.fill(2);

        EXPECT_TRUE(wait(received) != WEFT_OK || (steps != 0 && buffer.holds(1)));
        EXPECT_TRUE(wait(sent) == WEFT_ERR_CANCELED || sent.status == WEFT_OK);
    }
}

TEST(Scheme, ReceiverThatHasGoneIsWrittenNoMore) {
    for (const char* scheme : {"get", "put", "rkey_ptr", "am"}) {
        Couple couple({forcing(scheme)});
        Message message(couple.sender, allocated, 8 * MiB, 1);
        Message buffer(couple.receiver, plain, 8 * MiB);
        auto& sent = couple.sender.send(couple.endpoint, message, 0);
        auto& received = couple.receiver.receive(buffer, anything);
        progress_until([left = 3]() mutable { return left-- == 0; });
        couple.receiver.destroy_worker();
        buffer.fill(0);

        EXPECT_EQ(received.status, WEFT_ERR_CANCELED) << scheme;
        EXPECT_EQ(wait(sent), WEFT_ERR_PEER_CLOSED) << scheme;
        EXPECT_TRUE(buffer.holds(0)) << scheme;
    }
}

TEST(Scheme, PeerThatIsKilledEndsBothDirections) {
    constexpr std::size_t size = 8 * MiB;
    for (const char* scheme : {"get", "put", "rkey_ptr", "am"}) {
        Child child([&](const Line& line) {
            Node node({forcing(scheme)});
            Message message(node, allocated, size, 2);
            Message buffer(node, plain, size);
            line.say(node.address());
            node.send(node.reach(line.hear()), message, 0);
            progress_until([&] { return line.has_news(); });
            arrival(node, anything);
            node.receive(buffer, anything);
            weft_worker_progress(node.worker);
            line.say("begun");
            pause();
        });
        Node node({forcing(scheme)});
        Message message(node, allocated, size, 1);
        Message buffer(node, plain, size);
        auto& sent = node.send(node.reach(child.hear()), message, 0);
        child.say(node.address());
        arrival(node, anything);
        child.say("begin");
        child.hear();
        auto& received = node.receive(buffer, anything);
        weft_worker_progress(node.worker);
        child.kill();

        EXPECT_EQ(wait(sent), WEFT_ERR_PEER_FAILED) << scheme;
        // A mapping outlives its owner.
        EXPECT_TRUE(wait(received) == WEFT_ERR_PEER_FAILED || (received.status == WEFT_OK && buffer.holds(2)))
            << scheme;
    }
}

TEST(Scheme, WinsOverTheCopySettingUnlessItIsAuto) {
    EXPECT_EQ(Couple({forcing("put"), "WEFT_RNDV_COPY=staged"}).carry(plain, plain), "sender");
    EXPECT_EQ(Couple({forcing("auto"), "WEFT_RNDV_COPY=both"}).carry(allocated, plain), "both");
    EXPECT_EQ(Couple({forcing("auto"), "WEFT_RNDV_COPY=staged"}).carry(allocated, vector), "staged");
}

TEST(Scheme, LongEntriesAreCopiedDirectlyAndShortOnesStaged) {
    Couple couple({});
    EXPECT_EQ(couple.carry(plain, vector), "receiver");
    EXPECT_EQ(couple.carry(plain, ragged), "receiver");
    for (const Shape from : {vector, ragged}) {
        for (const Shape to : {plain, vector, ragged}) EXPECT_EQ(couple.carry(from, to), "sender");
    }
    for (const Shape other : {crumbs, generic}) {
        EXPECT_EQ(couple.carry(other, plain), "staged");
        EXPECT_EQ(couple.carry(vector, other), "staged");
    }
}

TEST(Scheme, RefusedGetGoesOnAsPutAndRefusedPutAsMessages) {
    for (const std::string method : {"receiver", "both"}) {
        Child child([&](const Line& /*line*/) {
            // Each side proves the other's process at its first copy.
            Couple first({"WEFT_RNDV_COPY=" + method});
            Couple second({"WEFT_RNDV_COPY=" + method});
            for (Couple* couple : {&first, &second}) {
                EXPECT_EQ(couple->carry(plain, plain), method);
                EXPECT_EQ(couple->carry(vector, plain), "sender");
            }
            forbid({SYS_process_vm_readv});
            EXPECT_EQ(first.carry(plain, plain), method + " sender");
            EXPECT_EQ(first.carry(plain, plain), "sender");
            forbid({SYS_process_vm_writev});
            EXPECT_EQ(second.carry(plain, plain), method + " sender staged");
            EXPECT_EQ(second.carry(allocated, vector), "sender staged");
        });
        EXPECT_TRUE(child.succeeds());
    }
}

TEST(Scheme, RefusedPutLeavesGetsAlone) {
    Child child([](const Line& /*line*/) {
        forbid({SYS_process_vm_writev});
        Couple couple({forcing("get")}, {"shm_to_itself", {"WEFT_TLS=shm"}, true});
        EXPECT_EQ(couple.carry(vector, plain), "sender staged");
        EXPECT_EQ(couple.carry(plain, plain), "receiver");
    });
    EXPECT_TRUE(child.succeeds());
}

TEST(Scheme, ReceiverThatMayCopyNothingIsWrittenTo) {
    Child child([](const Line& line) {
        forbid({SYS_process_vm_readv, SYS_process_vm_writev});
        Journal journal;
        Node node(journal.settings({}));
        Message buffer(node, vector, 3 * MiB);
        line.say(node.address());
        EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
        EXPECT_EQ(journal.methods(), "sender");
        line.hear();
    });
    Node node;
    Message message(node, plain, 3 * MiB, 1);
    EXPECT_EQ(wait(node.send(node.reach(child.hear()), message, 0)), WEFT_OK);
    child.say("done");
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace weft::test::schemes
