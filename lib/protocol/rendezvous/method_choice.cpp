// Trials of the copy methods.
#include "protocol/rendezvous/method_choice.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::protocol {
namespace {

constexpr unsigned least_transfers = 2;
constexpr float least_bytes = 256 * KiB;
constexpr float share_for_trials = 0.02F;

}  // namespace

std::size_t MethodChoice::class_of(std::size_t length) {
    return std::min<std::size_t>(std::bit_width(length / least_length / 2), size_classes - 1);
}

void MethodChoice::record(CopyMethod method, std::size_t length, Clock::time_point start, Clock::time_point end) {
    const Seconds time = end - std::max(start, std::exchange(last_end_, end));
    const bool warm = std::exchange(last_method_, method) == method;
    SizeClass& size = classes_[class_of(length)];
    if (!warm || method != size.on_trial) return;
    size.transfers++;
    size.seconds += static_cast<float>(time.count());
    size.bytes += static_cast<float>(length);
    if (size.transfers >= least_transfers && size.bytes >= least_bytes) conclude_trial(size, length);
}

void MethodChoice::conclude_trial(SizeClass& size, std::size_t length) const {
    const auto index = static_cast<std::size_t>(size.on_trial);
    size.rivals[index] = {size.seconds / size.bytes, 0};
    log_.write(LogLevel::debug, "%zu m%zu %.2f GB/s", length, index, 1e-9 / size.rivals[index].cost);
    auto best = std::ranges::min_element(size.rivals, {}, &Rival::cost);
    size.on_trial = static_cast<CopyMethod>(best - size.rivals.begin());
    for (std::size_t i = 0; i < methods; i++) {
        size.rivals[i].credit += share_for_trials * size.seconds;
        if (best->cost > 0 && size.rivals[i].credit > (size.rivals[i].cost - 0.8F * best->cost) * size.bytes * 1.5F) {
            size.on_trial = static_cast<CopyMethod>(i);
        }
    }
    size.transfers = 0;
    size.seconds = size.bytes = 0;
}

}  // namespace weft::protocol
