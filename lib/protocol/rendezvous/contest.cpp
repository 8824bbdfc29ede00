// Judging trials of the copy methods.
#include "protocol/rendezvous/contest.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::protocol {
namespace {

// A round loses about one trial's time, so rounds take 1 to 5% of it.
constexpr unsigned trials_between_rounds = 96;
constexpr unsigned most_extra_rounds = 6;

// A ratio of two costs that noise seldom reaches.
constexpr float clearly = 1.3F;

unsigned bit_of(CopyMethod method) { return 1U << static_cast<unsigned>(method); }
float median(float a, float b, float c) { return std::clamp(a, std::min(b, c), std::max(b, c)); }
bool differ_clearly(float a, float b) { return a > b * clearly || b > a * clearly; }

}  // namespace

void Contest::add(Cost sample) {
    samples_[count_++] = sample;
    const bool hopeless = traffic_ == Traffic::one_way && on_trial_ != best_ &&
                          sample.transfer > best_cost_.transfer * clearly &&
                          sample.period > best_cost_.period;
    if (count_ < samples_.size() && !(hopeless && count_ == 1)) return;
    const auto [a, b, c] = samples_;
    // Whatever else the program or the machine does only lengthens a period.
    const Cost cost = count_ == 1 ? a
                                  : Cost{median(a.transfer, b.transfer, c.transfer),
                                         std::min({a.period, b.period, c.period})};
    count_ = 0;
    on_trial_ == best_ ? judge_best(cost) : judge_rival(cost);
    on_trial_ = to_try_ != 0 ? static_cast<CopyMethod>(std::countr_zero(to_try_)) : best_;
    to_try_ &= to_try_ - 1;
}

// Against noise. Where the sender cannot help, `both` does all that `receiver` does, so that one must earn
// most.
float Contest::handicap(CopyMethod method) const {
    if (method == favourite()) return 1;
    return traffic_ == Traffic::one_way && method == CopyMethod::staged ? 1.03F : 1.15F;
}

// A period holds the program's time and the peer's trials too, so in one-way traffic it has to be clear.
bool Contest::beats_best(Cost cost) const {
    const float odds = handicap(on_trial_) / handicap(best_);
    const bool by_period = traffic_ == Traffic::exchange || (on_trial_ != CopyMethod::receiver &&
                                                             differ_clearly(cost.period, best_cost_.period));
    return by_period ? cost.period * odds < best_cost_.period : cost.transfer * odds < best_cost_.transfer;
}

void Contest::judge_best(Cost latest) {
    // One slow trial may only mean that a process was preempted.
    const Cost previous = std::exchange(previous_cost_, latest);
    const Cost cost = previous.period == 0 ? latest
                                           : Cost{std::min(latest.transfer, previous.transfer),
                                                  std::min(latest.period, previous.period)};
    const bool changed = differ_clearly(cost.transfer, cost_at_round_.transfer) ||
                         differ_clearly(cost.period, cost_at_round_.period);
    best_cost_ = cost;
    to_try_ = (bit_of(CopyMethod::both) | bit_of(CopyMethod::staged)) & ~bit_of(best_);
    if (trials_to_round_-- == 0) {
        to_try_ |= bit_of(CopyMethod::receiver) & ~bit_of(best_);
        trials_to_round_ = trials_between_rounds;
        extra_rounds_ = traffic_ == Traffic::one_way ? most_extra_rounds : 0;
    } else if (changed && extra_rounds_ != 0) {
        extra_rounds_--;
    } else {
        to_try_ = 0;
        return;
    }
    cost_at_round_ = cost;
}

void Contest::judge_rival(Cost cost) {
    if (!beats_best(cost)) return;
    best_ = on_trial_;
    best_cost_ = previous_cost_ = cost_at_round_ = cost;
}

}  // namespace weft::protocol
