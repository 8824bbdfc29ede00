// Some of an interface's lanes. To add one allocates nothing, and is allowed during a sweep.
#pragma once

#include <vector>

#include "transport/verbs/lane.h"

namespace weft::transport::verbs {

// `bit` marks its members in Lane::sets.
template <std::uint8_t bit>
class LaneSet {
public:
    bool empty() const { return lanes_.empty(); }
    void reserve(std::size_t count) { lanes_.reserve(count); }
    auto begin() const { return lanes_.begin(); }
    auto end() const { return lanes_.end(); }

    // Returns whether it is new.
    bool add(Lane& lane) {
        if ((lane.sets & bit) != 0) return false;
        lane.sets |= bit;
        lanes_.push_back(&lane);
        return true;
    }

    void remove(Lane& lane) {
        if ((lane.sets & bit) != 0) std::erase(lanes_, &lane);
        lane.sets &= ~bit;
    }

    template <class Keep>
    void sweep(Keep keep) {
        for (std::size_t index = 0; index < lanes_.size();) {
            if (Lane& lane = *lanes_[index]; keep(lane)) {
                index++;
            } else {
                lane.sets &= ~bit;
                lanes_[index] = lanes_.back();
                lanes_.pop_back();
            }
        }
    }

private:
    std::vector<Lane*> lanes_;
};

}  // namespace weft::transport::verbs
