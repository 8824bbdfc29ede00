// The ring under the two transports.
#include "transport/ring.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace weft::transport {
namespace {

TEST(Ring, OldPayloadNeverLooksLikeAReadyMark) {
    const auto ring = std::make_unique<Ring>();
    RingWriter writer(*ring);
    RingReader reader(*ring);
    std::minstd_rand random(1);
    while (writer.position() < 600 * Ring::lines) {
        // Every byte is what a mark of the next lap begins with.
        const std::vector<std::uint8_t> payload(random() % (Ring::max_payload + 1),
                                                Ring::lap_of(writer.position() + Ring::lines));
        writer.refresh();
        ASSERT_TRUE(writer.fits(payload.size()));
        writer.write(1, {}, payload.data(), payload.size());
        ASSERT_TRUE(reader.is_ready(reader.peek()));
        reader.pass(payload.size());
        reader.return_space();
        ASSERT_FALSE(reader.is_ready(reader.peek()));
    }
}

TEST(Ring, RefusesWhenFullAndTakesMoreOnceSpaceIsReturned) {
    const auto ring = std::make_unique<Ring>();
    RingWriter writer(*ring);
    RingReader reader(*ring);
    std::size_t written = 0;
    for (writer.refresh(); writer.fits(0); written++) writer.write(1, {written, 0}, nullptr, 0);
    EXPECT_EQ(written, Ring::lines - 1);

    reader.pass(0);
    writer.refresh();
    EXPECT_FALSE(writer.fits(0));
    reader.return_space();
    writer.refresh();
    EXPECT_TRUE(writer.fits(0));
}

TEST(Ring, RecordsCrossBetweenThreadsWholeAndInOrder) {
    constexpr std::uint64_t count = 100'000;
    const auto size_of = [](std::uint64_t number) {
        return number % 5 == 0 ? number * 37 % (Ring::max_payload + 1) : number % 49;
    };
    const auto ring = std::make_unique<Ring>();
    const std::jthread writing([&] {
        RingWriter writer(*ring);
        for (std::uint64_t number = 0; number < count; number++) {
            const std::vector payload(size_of(number), static_cast<std::byte>(number));
            for (; !writer.fits(payload.size()); writer.refresh()) std::this_thread::yield();
            writer.write(number % message_ids, {number, 7}, payload.data(), payload.size());
        }
    });
    RingReader reader(*ring);
    std::uint64_t wrong = 0;
    for (std::uint64_t number = 0; number < count; number++) {
        while (!reader.is_ready(reader.peek())) std::this_thread::yield();
        const Mark mark = reader.peek();
        Record& record = reader.record();
        const std::vector expected(size_of(number), static_cast<std::byte>(number));
        const bool right = mark.id == number % message_ids && record.word == number && record.extra == 7 &&
                           std::ranges::equal(std::span(record.payload(), mark.size), expected);
        wrong += right ? 0 : 1;
        reader.pass(mark.size);
        reader.return_space();
    }
    EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace weft::transport
