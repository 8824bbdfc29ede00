// The benchmark engine's percentiles and averages, on samples whose answers are known.
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

extern "C" {
#include "../../contrib/perftest/engine/statistics.h"
}

namespace weft::test {
namespace {

std::unique_ptr<Histogram> histogram_of(const std::vector<std::uint64_t>& samples) {
    auto histogram = std::make_unique<Histogram>();
    for (const std::uint64_t sample : samples) histogram_add(histogram.get(), sample);
    return histogram;
}

TEST(Statistics, PercentileIsTheSampleOfItsRank) {
    const auto histogram = histogram_of({50, 15, 40, 20, 35});
    for (const auto& [rank, sample] :
         {std::pair{0, 15}, {20, 15}, {21, 20}, {40, 20}, {50, 35}, {81, 50}, {100, 50}})
        EXPECT_EQ(histogram_percentile(histogram.get(), rank), sample) << rank;
    EXPECT_EQ(histogram_percentile(histogram_of({}).get(), 50), 0);
}

TEST(Statistics, TailShowsOnlyWhatIsFrequentEnough) {
    std::vector<std::uint64_t> samples(990, 10);
    samples.resize(999, 100);
    samples.push_back(200);
    const auto histogram = histogram_of(samples);
    EXPECT_EQ(histogram_percentile(histogram.get(), 99), 10);
    EXPECT_EQ(histogram_percentile(histogram.get(), 99.9), 100);
    EXPECT_EQ(histogram_percentile(histogram.get(), 99.91), 200);
}

TEST(Statistics, PercentileOfAnyMagnitudeIsWithinFourInAThousand) {
    std::mt19937_64 random(7);
    std::vector<std::uint64_t> samples{0, UINT64_MAX};
    while (samples.size() < 1000) samples.push_back(random() >> (samples.size() % 64));
    const auto histogram = histogram_of(samples);
    std::ranges::sort(samples);
    for (std::size_t i = 0; i < samples.size(); i++) {
        const auto exact = static_cast<double>(samples[i]);
        EXPECT_NEAR(histogram_percentile(histogram.get(), static_cast<double>(i + 1) / 10), exact,
                    exact * 0.004)
            << i;
    }
}

TEST(Statistics, ThreadsCountByTheirSamples) {
    const auto all = histogram_of({1, 2, 3, 4});
    histogram_merge(all.get(), histogram_of({100}).get());
    EXPECT_EQ(histogram_percentile(all.get(), 50), 3);
    EXPECT_EQ(histogram_percentile(all.get(), 100), 100);
}

// Two threads have each sent 1000 messages, one in 1 s and the other in 2.
TEST(Statistics, RatesAddUpOverThreadsAndLatenciesDoNot) {
    const auto averages = averages_between({}, {.messages = 2000, .busy_seconds = 3, .seconds = 2}, 64);
    EXPECT_DOUBLE_EQ(averages.latency, 0.0015);
    EXPECT_DOUBLE_EQ(averages.rate, 1000);
    EXPECT_DOUBLE_EQ(averages.bandwidth, 64000);
}

TEST(Statistics, RecentAveragesForgetWhatCameBefore) {
    const Totals before{.messages = 1000, .busy_seconds = 10, .seconds = 10};
    const auto averages = averages_between(before, {.messages = 1500, .busy_seconds = 11, .seconds = 11}, 8);
    EXPECT_DOUBLE_EQ(averages.latency, 0.002);
    EXPECT_DOUBLE_EQ(averages.rate, 500);
    EXPECT_EQ(averages_between(before, before, 8).rate, 0);
}

}  // namespace
}  // namespace weft::test
