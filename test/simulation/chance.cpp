// The seeded generator.
#include "simulation/chance.h"

#include <algorithm>
#include <bit>
#include <random>

namespace weft::simulation {
namespace {

std::mt19937_64 engine;

}  // namespace

void start_chance(std::uint64_t seed) { engine.seed(seed); }

std::uint64_t below(std::uint64_t limit) { return engine() % limit; }

std::size_t size_up_to(std::size_t most) {
    const std::size_t power = std::size_t{1} << below(std::bit_width(most) + 1);
    return std::min(most, one_in(3) ? power - 1 + below(3) : below(power));
}

}  // namespace weft::simulation
