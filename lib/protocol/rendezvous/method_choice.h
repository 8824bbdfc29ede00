// Chooses how large messages from one peer are copied, by timing the transfers themselves. Which method wins
// depends on the CPU, on how far apart the two cores are at the moment, and on what the program did with the
// buffers, so no table could know.
//
// Transfers of about one size form trials. Most trials use the method that was fastest. The others are tried
// again when that one's speed changes, and otherwise only as often as costs a small part of the time.
#pragma once

#include <array>

#include "base/log.h"
#include "base/units.h"

namespace weft::protocol {

class MethodChoice {
public:
    // Below this, staging wins everywhere.
    static constexpr std::size_t least_length = 16 * KiB;

    explicit MethodChoice(const Log& log) : log_(log) {}

    CopyMethod choose(std::size_t length) const { return classes_[class_of(length)].on_trial; }
    void record(CopyMethod method, std::size_t length, Clock::time_point start, Clock::time_point end);

private:
    static constexpr std::size_t methods = 3;
    static constexpr std::size_t size_classes = 9;

    struct Rival {
        float cost = 0;    // seconds per byte in its latest trial; 0 if it has had none
        float credit = 0;  // seconds that may be lost on trying it
    };

    struct SizeClass {
        std::array<Rival, methods> rivals{};
        CopyMethod on_trial = CopyMethod::both;
        CopyMethod best = CopyMethod::both;
        unsigned transfers = 0;
        float seconds = 0;
        float bytes = 0;
    };

    static std::size_t class_of(std::size_t length);
    void conclude_trial(SizeClass& size, std::size_t length) const;

    const Log& log_;
    std::array<SizeClass, size_classes> classes_{};
    Clock::time_point last_end_;
    CopyMethod last_method_ = CopyMethod::staged;
};

}  // namespace weft::protocol
