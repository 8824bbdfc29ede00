// Atomics, accumulates and signals.
#include <random>

#include "support/rma.h"

namespace weft::test {
namespace {

constexpr std::array<std::size_t, WEFT_FLOAT + 1> widths{8, 8, 4, 4, 2, 2, 1, 1, 8, 4};

std::uint32_t last_op(std::uint32_t element) {
    return element < WEFT_DOUBLE ? WEFT_ATOMIC_LOGICAL_XOR : WEFT_ATOMIC_MULTIPLY;
}

std::uint64_t cut(std::uint64_t bits, std::uint32_t element) {
    return bits & (UINT64_MAX >> (64 - 8 * widths[element]));
}

// Doubles hold the sums and products of the floats below exactly.
double real_of(std::uint64_t bits, std::uint32_t element) {
    return element == WEFT_DOUBLE ? std::bit_cast<double>(bits)
                                  : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::uint64_t bits_of(double real, std::uint32_t element) {
    return element == WEFT_DOUBLE ? std::bit_cast<std::uint64_t>(real)
                                  : std::bit_cast<std::uint32_t>(static_cast<float>(real));
}

bool is_less(std::uint64_t left, std::uint64_t right, std::uint32_t element) {
    if (element >= WEFT_DOUBLE) return real_of(left, element) < real_of(right, element);
    const std::uint64_t sign = element % 2 == 1 ? std::uint64_t{1} << (8 * widths[element] - 1) : 0;
    return (left ^ sign) < (right ^ sign);
}

std::uint64_t oracle(const weft_atomic_t& atomic, std::uint64_t old) {
    const std::uint32_t element = atomic.element;
    const std::uint64_t operand = cut(atomic.operand, element);
    const bool is_real = element >= WEFT_DOUBLE;
    switch (atomic.op) {
    case WEFT_ATOMIC_ADD:
        return is_real ? bits_of(real_of(old, element) + real_of(operand, element), element)
                       : cut(old + operand, element);
    case WEFT_ATOMIC_MULTIPLY:
        return is_real ? bits_of(real_of(old, element) * real_of(operand, element), element)
                       : cut(old * operand, element);
    case WEFT_ATOMIC_SWAP: return operand;
    case WEFT_ATOMIC_COMPARE_SWAP: return old == cut(atomic.compare, element) ? operand : old;
    case WEFT_ATOMIC_MIN: return is_less(operand, old, element) ? operand : old;
    case WEFT_ATOMIC_MAX: return is_less(old, operand, element) ? operand : old;
    case WEFT_ATOMIC_AND: return old & operand;
    case WEFT_ATOMIC_OR: return old | operand;
    case WEFT_ATOMIC_XOR: return old ^ operand;
    case WEFT_ATOMIC_LOGICAL_AND: return old != 0 && operand != 0;
    case WEFT_ATOMIC_LOGICAL_OR: return old != 0 || operand != 0;
    case WEFT_ATOMIC_LOGICAL_XOR: return (old != 0) != (operand != 0);
    default: return old;
    }
}

std::uint64_t load(const std::string& bytes, std::size_t index, std::uint32_t element) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * widths[element]], widths[element]);
    return bits;
}

void store(std::string& bytes, std::size_t index, std::uint32_t element, std::uint64_t bits) {
    std::memcpy(&bytes[index * widths[element]], &bits, widths[element]);
}

class AtomicsTest : public AccessTest {
protected:
    // An integer has bits beyond its width, which must not count.
    std::uint64_t any_value(std::uint32_t element) {
        if (element >= WEFT_DOUBLE) return bits_of(static_cast<double>(random() % 2001) / 8 - 125, element);
        const std::uint64_t sign = std::uint64_t{1} << (8 * widths[element] - 1);
        const std::array<std::uint64_t, 8> values{0,        1,         UINT64_MAX, sign,
                                                  sign - 1, sign << 1, random(),   random()};
        return values[random() % values.size()];
    }

    std::string any_values(std::size_t count, std::uint32_t element) {
        std::string bytes(count * widths[element], '\0');
        for (std::size_t index = 0; index < count; index++) store(bytes, index, element, any_value(element));
        return bytes;
    }

    // The elements on both sides must stay.
    void check_accumulate(Backing backing, std::uint32_t op, std::uint32_t element, std::size_t count) {
        check_accumulate(backing, op, element, count, 0);
        check_accumulate(backing, op, element, count, WEFT_REGION_LOCKED);
    }

    void check_accumulate(Backing backing, std::uint32_t op, std::uint32_t element, std::size_t count,
                          std::uint64_t flags) {
        SCOPED_TRACE(testing::Message() << backing << ", op " << op << ", element " << element);
        const std::size_t width = widths[element];
        const Window window = make_window(backing, (count + 2) * width, flags);
        const std::string before = any_values(count + 2, element);
        const std::string operands = any_values(count, element);
        std::string after = before;
        for (std::size_t index = 0; index < count; index++) {
            store(after, index + 1, element,
                  oracle({op, element, load(operands, index, element), 0}, load(before, index + 1, element)));
        }
        // Only the target's elements have to be aligned.
        const std::string shifted = '-' + operands;
        for (const bool fetches : {false, true}) {
            window.write(before);
            std::string results(count * width + 2, '-');
            origin.accumulate(op, element, op == WEFT_ATOMIC_READ ? nullptr : &shifted[1],
                              fetches ? &results[1] : nullptr, count, window.at(width));
            ASSERT_EQ(wait(origin.flush()), WEFT_OK);
            EXPECT_TRUE(window.contents() == after);
            EXPECT_TRUE(!fetches || results == '-' + before.substr(width, count * width) + '-');
        }
    }

    std::mt19937_64 random{1};
};
ON_PATHS(AtomicsTest, main_paths());

TEST_P(AtomicsTest, EachOperationOnEachElementAgreesWithTheOracle) {
    constexpr std::size_t count = 16;
    for (const Backing backing : backings) {
        const Window window = make_window(backing, count * 8);
        for (std::uint32_t element = 0; element <= WEFT_FLOAT; element++) {
            for (std::uint32_t op = 0; op <= last_op(element); op++) {
                SCOPED_TRACE(testing::Message() << backing << ", op " << op << ", element " << element);
                const std::size_t width = widths[element];
                std::string expected = any_values(window.size / width, element);
                std::string results(window.size, '-');
                std::string expected_results = results;
                window.write(expected);
                for (std::size_t index = 0; index < count; index++) {
                    const std::uint64_t old = load(expected, index, element);
                    const weft_atomic_t atomic{op, element, any_value(element),
                                               index % 4 < 2 ? old : any_value(element)};
                    const bool fetches = index % 2 == 0;
                    ASSERT_GE(origin.bare_atomic(atomic, fetches ? &results[index * width] : nullptr,
                                                 window.at(index * width)),
                              WEFT_OK);
                    store(expected, index, element, oracle(atomic, old));
                    if (fetches) store(expected_results, index, element, old);
                }
                ASSERT_EQ(wait(origin.flush()), WEFT_OK);
                ASSERT_EQ(window.contents(), expected);
                ASSERT_EQ(results, expected_results);
            }
        }
    }
}

TEST_P(AtomicsTest, CompareAndSwapOfFloatsComparesBits) {
    const std::uint64_t not_a_number = bits_of(std::numeric_limits<double>::quiet_NaN(), WEFT_DOUBLE);
    for (const Backing backing : backings) {
        const Window window = make_window(backing, 16);
        origin.atomic({WEFT_ATOMIC_COMPARE_SWAP, WEFT_DOUBLE, 1, bits_of(-0.0, WEFT_DOUBLE)}, nullptr,
                      window.at(0));
        origin.atomic({WEFT_ATOMIC_SWAP, WEFT_DOUBLE, not_a_number, 0}, nullptr, window.at(8));
        origin.atomic({WEFT_ATOMIC_COMPARE_SWAP, WEFT_DOUBLE, 2, not_a_number}, nullptr, window.at(8));
        ASSERT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_EQ(window.word(0), 0);
        EXPECT_EQ(window.word(8), 2);
    }
}

TEST_P(AtomicsTest, EachAccumulateAgreesWithTheOracle) {
    for (const Backing backing : backings) {
        for (std::uint32_t element = 0; element <= WEFT_FLOAT; element++) {
            for (std::uint32_t op = 0; op <= last_op(element); op++) {
                if (op != WEFT_ATOMIC_COMPARE_SWAP)
                    check_accumulate(backing, op, element, 1 + random() % 100);
            }
        }
    }
}

TEST_P(AtomicsTest, AccumulateMayTakeSeveralMessages) {
    for (const Backing backing : backings) {
        check_accumulate(backing, WEFT_ATOMIC_ADD, WEFT_DOUBLE, 20'001);
        check_accumulate(backing, WEFT_ATOMIC_MAX, WEFT_INT16, 8161);
        check_accumulate(backing, WEFT_ATOMIC_READ, WEFT_UINT64, 5000);
    }
}

TEST_P(AtomicsTest, FetchingAccumulateMayTakeMoreMessagesThanMayBeUnanswered) {
    constexpr std::size_t size = (protocol::wire::most_results + 8) * protocol::wire::longest_update;
    const Window window = make_window(Backing::registered, size);
    const std::string before = pattern(size, 1);
    std::string results(size, '\0');
    window.write(before);

    ASSERT_EQ(wait(origin.accumulate(WEFT_ATOMIC_READ, WEFT_UINT64, nullptr, results.data(), size / 8,
                                     window.at(0))),
              WEFT_OK);
    EXPECT_TRUE(results == before);
}

class SignalTest : public AccessTest {};
ON_PATHS(SignalTest, and_pinned(main_paths()));

TEST_P(SignalTest, IsNeverSeenBeforeItsData) {
    std::uint64_t round = 0;
    for (const Backing data_backing : backings) {
        for (const Backing signal_backing : backings) {
            for (const std::size_t size : {std::size_t{0}, std::size_t{8}, 20 * KiB, 1 * MiB + 1}) {
                SCOPED_TRACE(testing::Message() << data_backing << ' ' << signal_backing << ' ' << size);
                const Window data = make_window(data_backing, size);
                const Window signal = make_window(signal_backing, 8);
                round++;
                Buffer source(size, round, layouts[round % layouts.size()]);
                const Operation& put = origin.put_signal(source, data.at(0), adding(round), signal.at(0));

                progress_until([&] { return signal.word() != 0; });
                EXPECT_TRUE(data.contents() == source.bytes());
                EXPECT_EQ(wait(origin.flush()), WEFT_OK);
                EXPECT_EQ(wait(put), WEFT_OK);
                EXPECT_EQ(signal.word(), round);
            }
        }
    }
}

TEST_P(SignalTest, DoesNotFollowAPutThatFailed) {
    if (pins()) GTEST_SKIP() << "a stale key ends the connection, as PinnedTest shows";
    for (const Backing data_backing : backings) {
        for (const Backing signal_backing : backings) {
            SCOPED_TRACE(testing::Message() << data_backing << ' ' << signal_backing);
            Window data = make_window(data_backing, 100 * KiB);
            const Window signal = make_window(signal_backing, 8);
            Buffer source(100 * KiB, 1);
            Buffer unpackable(100 * KiB, 1, Layout::generic);
            unpackable.fail_at = 50 * KiB;
            EXPECT_EQ(wait(origin.put_signal(unpackable, data.at(0), adding(1), signal.at(0))),
                      WEFT_ERR_DATATYPE);
            EXPECT_EQ(origin.put_signal(source, data.at(1), adding(1), signal.at(0)).status, WEFT_ERR_ACCESS);
            EXPECT_EQ(wait(origin.flush()), WEFT_OK);

            data.destroy();
            const Status put = wait(origin.put_signal(source, data.at(0), adding(1), signal.at(0)));
            EXPECT_EQ(put, data.is_mapped() ? WEFT_ERR_ACCESS : WEFT_OK);
            EXPECT_EQ(wait(origin.flush()), data.is_mapped() ? WEFT_OK : WEFT_ERR_ACCESS);
            EXPECT_EQ(signal.word(), 0);
        }
    }
}

TEST_P(AtomicsTest, LockedRegionComparesAndSwapsAndFetchesInPlace) {
    for (const Backing backing : backings) {
        const Window window = make_window(backing, 800, WEFT_REGION_LOCKED);
        std::uint64_t found = 1;
        for (const std::uint64_t value : {5, 6})
            EXPECT_EQ(
                wait(origin.atomic({WEFT_ATOMIC_COMPARE_SWAP, WEFT_UINT64, value, 0}, &found, window.at(0))),
                WEFT_OK);
        EXPECT_TRUE(found == 5 && window.word() == 5);

        std::vector<std::uint64_t> both(100, 2);
        EXPECT_EQ(wait(origin.accumulate(WEFT_ATOMIC_ADD, WEFT_UINT64, both.data(), both.data(), both.size(),
                                         window.at(0))),
                  WEFT_OK);
        EXPECT_TRUE(both.front() == 5 && both.back() == 0 && window.word() == 7 && window.word(792) == 2);
    }
}

}  // namespace
}  // namespace weft::test
