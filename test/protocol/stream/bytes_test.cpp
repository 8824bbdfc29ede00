// A stream's bytes, and the ways to receive them.
#include <random>

#include "support/stream.h"

namespace weft::test {
namespace {

struct Piece {
    std::string_view bytes;
    weft_handle_t handle = 0;
};

Status take_in_place(weft_endpoint_t* from, Piece& piece) {
    const void* data = nullptr;
    std::size_t length = 0;
    const Status status = weft_stream_recv_in_place(from, &data, &length, &piece.handle);
    piece.bytes = {static_cast<const char*>(data), length};
    return status;
}

class StreamTest : public StreamPairTest {};
ON_PATHS(StreamTest, main_paths());

TEST_P(StreamTest, BytesOfEverySizeAndDatatypeArrive) {
    std::uint64_t seed = 0;
    for (const std::size_t size : sizes()) {
        for (int combination = 0; combination<9; combination += size> 1 * MiB ? 4 : 1) {
            SCOPED_TRACE(testing::Message() << size << " bytes, combination " << combination);
            Buffer message(size, ++seed, layouts[combination / 3]);
            Buffer buffer(size, 0, layouts[combination % 3]);
            auto& sent = write(message);
            if (seed % 2 == 0) wait(sent);
            auto& received = read(buffer, WEFT_OP_WAIT_ALL);

            ASSERT_EQ(wait(received), WEFT_OK);
            ASSERT_EQ(wait(sent), WEFT_OK);
            ASSERT_TRUE(received.length == size && buffer.holds(seed));
        }
    }
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(StreamTest, RandomSendsAndReceivesBehaveAsAQueueOfBytes) {
    for (const char* budget : {"inf", "0"}) {
        connect({std::string("WEFT_UNEXPECTED_BUDGET=") + budget});
        std::mt19937 random(budget[0]);
        const auto any_size = [&] { return random() % (std::size_t{2} << random() % 19); };
        std::deque<Buffer> messages;
        std::deque<Buffer> buffers;
        std::vector<Operation*> sends;
        std::deque<std::pair<Operation*, bool>> receives;
        std::string written;
        std::string taken;
        const auto collect = [&] {
            for (; !receives.empty() && receives.front().first->done();
                 receives.pop_front(), buffers.pop_front()) {
                const auto [received, for_all] = receives.front();
                EXPECT_TRUE(received->status == WEFT_ERR_CANCELED ||
                            (received->status == WEFT_OK &&
                             received->length >= (for_all ? buffers.front().size() : 1)));
                EXPECT_TRUE(buffers.front().is_untouched_beyond(received->length));
                taken += buffers.front().bytes().substr(0, received->length);
            }
        };
        for (std::uint64_t step = 1; step <= 1200; step++) {
            const unsigned choice = random() % 8;
            if (Piece piece; choice < 2) {
                const std::size_t size = any_size();
                written += messages.emplace_back(size, step, layouts[random() % 3]).bytes();
                sends.push_back(&write(messages.back(), step % 2 * WEFT_OP_DEFER));
            } else if (choice < 4 && receives.size() < 4) {
                const std::size_t size = any_size() + 1;
                Buffer& buffer = buffers.emplace_back(size, 0, layouts[random() % 3]);
                receives.emplace_back(&read(buffer, choice == 2 ? WEFT_OP_WAIT_ALL : 0), choice == 2);
            } else if (choice == 4 && receives.empty() && take_in_place(far_end(), piece) == WEFT_OK) {
                taken += piece.bytes;
                EXPECT_EQ(weft_stream_release(receiver().worker, piece.handle), WEFT_OK);
            } else if (choice == 5 && !receives.empty()) {
                weft_request_cancel(receives[random() % receives.size()].first->request);
            } else {
                progress_until([steps = random() % 4]() mutable { return steps-- == 0; });
            }
            collect();
        }
        for (const auto& each : receives) weft_request_cancel(each.first->request);
        progress_until([&] { return collect(), receives.empty(); });

        ASSERT_LE(taken.size(), written.size());
        EXPECT_TRUE(taken + read_text(written.size() - taken.size()) == written);
        for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
        EXPECT_EQ(receiver().bytes_held(), 0);
    }
}

TEST_P(StreamTest, ReceiveTakesWhatIsThereAcrossSendsAndWaitsOnlyForNothing) {
    for (const char* part : {"one ", "two ", "three"}) store(text(part));
    Buffer first(6);
    Buffer second(100);
    EXPECT_EQ(read(first).length, 6);
    EXPECT_EQ(read(second).length, 7);
    EXPECT_TRUE(first.bytes() == "one tw" && second.bytes().starts_with("o three"));

    auto& waiting = read(second);
    EXPECT_EQ(read({}).status, WEFT_OK);
    EXPECT_EQ(write({}).status, WEFT_OK);
    progress_a_while();
    EXPECT_FALSE(waiting.done());
    write(text("!"));
    EXPECT_TRUE(wait(waiting) == WEFT_OK && waiting.length == 1);
}

TEST_P(StreamTest, ReceiveForAllWaitsUntilItIsFullAndKeepsItsBytesIfCanceled) {
    store(text("abc"));
    Buffer first(8);
    Buffer second(2);
    auto& canceled = read(first, WEFT_OP_WAIT_ALL);
    auto& next = read(second, WEFT_OP_WAIT_ALL);
    store(text("de"));
    EXPECT_FALSE(canceled.done());
    weft_request_cancel(canceled.request);
    write(text("fgh"));

    EXPECT_EQ(wait(canceled), WEFT_ERR_CANCELED);
    EXPECT_EQ(first.bytes().substr(0, canceled.length), "abcde");
    EXPECT_TRUE(wait(next) == WEFT_OK && second.bytes() == "fg");
    EXPECT_EQ(read_text(1), "h");
}

TEST_P(StreamTest, BytesInPlaceLastUntilTheirReleaseAlsoPastAClose) {
    Piece piece;
    EXPECT_EQ(take_in_place(far_end(), piece), WEFT_NONE);
    Buffer message(200 * KiB, 1);
    std::vector<Piece> pieces;
    for (int round = 0; round < 2; round++) {
        store(message);
        while (take_in_place(far_end(), piece) == WEFT_OK) pieces.push_back(piece);
    }
    EXPECT_EQ(receiver().bytes_held(), 0);
    EXPECT_EQ(wait(receiver().close(far_end())), WEFT_OK);

    std::string all;
    for (const Piece& each : pieces) all += each.bytes;
    EXPECT_TRUE(all == std::string(message.bytes()).append(message.bytes()));
    // Destroying the worker releases the rest.
    EXPECT_EQ(weft_am_release(receiver().worker, pieces[0].handle, WEFT_OK), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_stream_release(Node().worker, pieces[0].handle), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_stream_release(receiver().worker, pieces[0].handle), WEFT_OK);
    EXPECT_EQ(weft_stream_release(receiver().worker, pieces[0].handle), WEFT_ERR_INVALID_ARGUMENT);
}

TEST_P(StreamTest, FailingUnpackLosesOnlyTheBytesThatItWasGiven) {
    for (const bool is_stored : {true, false}) {
        Buffer broken(4, 0, Layout::generic);
        broken.fail_at = 0;
        if (is_stored) store(text("lostkept"));
        auto& failed = read(broken, WEFT_OP_WAIT_ALL);
        if (!is_stored) store(text("lostkept"));

        EXPECT_TRUE(wait(failed) == WEFT_ERR_DATATYPE && failed.length == 4);
        EXPECT_EQ(read_text(4), "kept");
    }
}

TEST_P(StreamTest, FailingPackEndsTheStreamAfterTheBytesBeforeIt) {
    for (const std::size_t size : {100, 1'000'000}) {
        connect({});
        Buffer broken(size, 1, Layout::generic);
        broken.fail_at = size / 2;
        write(text("good"));
        auto& failed = write(broken);
        auto& behind = write(text("never"));
        EXPECT_EQ(wait(failed), WEFT_ERR_DATATYPE);
        EXPECT_EQ(wait(behind), WEFT_ERR_DATATYPE);
        EXPECT_EQ(write(text("never")).status, WEFT_ERR_DATATYPE);

        const std::string arrived = read_text(size);
        EXPECT_TRUE(arrived.size() >= 4 && ("good" + pattern(size / 2, 1)).starts_with(arrived));
        Buffer buffer(1);
        EXPECT_EQ(read(buffer).status, WEFT_ERR_DATATYPE);
        EXPECT_EQ(weft_endpoint_status(endpoint()), WEFT_OK);
    }
}

}  // namespace
}  // namespace weft::test
