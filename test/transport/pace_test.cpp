// When a shared-memory reader rests.
#include "transport/shm/pace.h"

#include <gtest/gtest.h>

#include <thread>

namespace weft::transport::shm {
namespace {

TEST(Pace, DialogueIsNeverALongRun) {
    Pace pace;
    for (int turn = 0; turn < 1000; turn++) {
        pace.note_answered();
        pace.note_caught_up(8);
        ASSERT_FALSE(pace.is_in_long_run() || pace.is_resting());
    }
}

TEST(Pace, AcknowledgedStreamIsOneUntilTheProgramHasWhatItWaitsFor) {
    Pace pace;
    for (int window = 0; window < 4; window++) {
        pace.note_caught_up(64);
        pace.note_answered();
    }
    EXPECT_TRUE(pace.is_in_long_run());
    pace.end_run();
    EXPECT_FALSE(pace.is_in_long_run());
}

TEST(Pace, VigilsForAnAnswerThatNeverComesEnd) {
    Pace pace;
    EXPECT_FALSE(pace.take_vigil());
    pace.note_answered();
    int vigils = 0;
    while (pace.take_vigil() && vigils < 100) vigils++;
    EXPECT_EQ(vigils, 6);
}

TEST(Pace, RestEndsByTheClockHoweverFewThePolls) {
    Pace pace;
    pace.note_caught_up(1'000'000);
    std::this_thread::sleep_for(std::chrono::microseconds(2));
    EXPECT_FALSE(pace.is_resting());
}

}  // namespace
}  // namespace weft::transport::shm
