// Turning the times of transfers into samples.
#include "protocol/rendezvous/method_choice.h"

#include <algorithm>
#include <utility>

namespace weft::protocol {
namespace {

constexpr std::size_t least_bytes_per_sample = 192 * KiB;
constexpr std::size_t longest_eager = 64 * KiB;

// A longer pause has nothing to do with the transfer before it.
constexpr double longest_period = 10;

}  // namespace

MethodChoice::MethodChoice() {
    for (std::size_t size = 0; size < size_classes; size++) {
        kinds_.push_back({Contest(Traffic::one_way)});
        kinds_.push_back({Contest(Traffic::exchange)});
    }
}

CopyMethod MethodChoice::begin(std::size_t length, Traffic traffic, std::optional<CopyMethod> given,
                               Clock::time_point now) {
    if (latest_.kind != nullptr) count_latest(now);
    Kind& kind = kinds_[2 * class_of(length) + static_cast<std::size_t>(traffic)];
    const CopyMethod method = given.value_or(kind.contest.on_trial());
    latest_ = {method == kind.contest.on_trial() ? &kind : nullptr, length, now, Clock::time_point::max()};
    const SizeClasses size = class_of(length) <= class_of(longest_eager) ? 1U << class_of(length) : 0;
    eager_sizes_ = kind.contest.on_trial() == CopyMethod::staged ? eager_sizes_ | size : eager_sizes_ & ~size;
    return method;
}

// In a stream each transfer starts before the last has ended, and then the period is all that it costs.
void MethodChoice::count_latest(Clock::time_point now) {
    Kind& kind = *latest_.kind;
    const Seconds transfer = std::min(latest_.end, now) - latest_.start;
    kind.transfers += transfer;
    kind.periods += std::min<Seconds>(now - latest_.start, transfer * longest_period);
    kind.bytes += latest_.length;
    if (kind.bytes < least_bytes_per_sample) return;
    const auto per_byte = [bytes = std::exchange(kind.bytes, 0)](Seconds& time) {
        return static_cast<float>(std::exchange(time, {}).count() / static_cast<double>(bytes));
    };
    const Cost sample{per_byte(kind.transfers), per_byte(kind.periods)};
    const CopyMethod method = kind.contest.on_trial();
    if (kind.warm) kind.contest.add(sample);
    kind.warm = kind.contest.on_trial() == method;
}

}  // namespace weft::protocol
