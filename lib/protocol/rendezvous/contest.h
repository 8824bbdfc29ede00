// Finds the best copy method for one kind of transfer, from samples of their times. Three samples form a
// trial. Most trials use the best method so far, and now and then the others get a round.
#pragma once

#include <array>

#include "base/settings.h"

namespace weft::protocol {

// Both in seconds per byte.
struct Cost {
    float transfer = 0;
    // Until the next transfer starts. A method also decides in whose cache the bytes end up, and the program
    // pays for that afterwards.
    float period = 0;
};

// In an exchange both sides send at once, so one transfer can be quick at the other's expense, and a method
// shows its worth only if both use it. There only the period counts, and rounds come by count alone, which
// keeps the two sides' contests in step.
enum class Traffic { one_way, exchange };

class Contest {
public:
    explicit Contest(Traffic traffic) : traffic_(traffic), on_trial_(favourite()), best_(favourite()) {}

    CopyMethod on_trial() const { return on_trial_; }

    // A sample of the method on trial.
    void add(Cost sample);

private:
    // Sharing a copy pays only if the sender has nothing else to do.
    CopyMethod favourite() const {
        return traffic_ == Traffic::one_way ? CopyMethod::both : CopyMethod::staged;
    }

    float handicap(CopyMethod method) const;
    bool beats_best(Cost cost) const;
    void judge_best(Cost latest);
    void judge_rival(Cost cost);

    Traffic traffic_;
    CopyMethod on_trial_;
    CopyMethod best_;
    unsigned to_try_ = 0;  // a bit for each method that the current round has yet to try
    unsigned trials_to_round_ = 0;
    unsigned extra_rounds_ = 0;  // that a change of speed may still bring about before then
    Cost best_cost_;
    Cost previous_cost_;  // in the best method's latest trial
    Cost cost_at_round_;
    std::array<Cost, 3> samples_;
    unsigned count_ = 0;
};

}  // namespace weft::protocol
