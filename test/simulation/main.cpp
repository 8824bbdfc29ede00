// Runs seeds. In each, a few workers in one thread start random operations over unkind lanes, some die, and a
// model of each service checks what comes of it.
//
// usage: weft_simulation              the seeds for `make check`
//        weft_simulation FIRST LAST
//        weft_simulation SEED         says what happens
#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <cstdarg>

#include "simulation/fabric.h"
#include "simulation/system.h"
#include "simulation/world.h"

namespace weft::simulation {
namespace {

std::array<char, 128> verdict;
bool narrates = false;

void play() {
    World world;
    std::vector<std::unique_ptr<Service>> services;
    while (services.empty()) {
        for (const auto create : {new_tags, new_messages, new_streams, new_accesses}) {
            if (one_in(2)) services.push_back(create(world));
        }
    }
    const unsigned steps = 20 + below(300);
    const unsigned harm = one_of({0U, 0U, steps / 2});
    const unsigned most_polls = one_of({2U, 6U, 30U});
    for (unsigned step = 0; step < steps; step++) {
        for (std::uint64_t polls = below(most_polls); polls > 0; polls--) world.progress(world.any_rank());
        const Rank rank = world.any_rank();
        if (world.worker(rank) == nullptr) continue;
        if (!one_in(harm)) {
            services[below(services.size())]->act(rank);
        } else if (one_in(2)) {
            world.kill(rank);
        } else {
            world.close(rank, world.any_rank());
        }
    }
    narrate("the rest is drained");
    world.relent();
    world.drive([&] { return std::ranges::count_if(services, &Service::drain) == std::ssize(services); });
    for (const auto& service : services) service->stop();
    world.expect_nothing_left();
    for (const auto& service : services) service->verify();
}

std::uint64_t run(std::uint64_t seed) {
    std::snprintf(verdict.data(), verdict.size(),
                  "[  FAILED  ] Simulation.Seeds: replay it with weft_simulation %" PRIu64 "\n", seed);
    start_chance(seed);
    start_time();
    Plug::digest = 0;
    play();
    return Plug::digest;
}

void run_all(std::uint64_t first, std::uint64_t last) {
    // The first run also makes what lasts as long as the process.
    const std::uint64_t digest = run(first);
    narrates = false;
    const long live = live_allocations();
    for (std::uint64_t seed = last + 1; seed-- > first;) {
        const bool is_the_same = run(seed) == digest;
        expect(live_allocations() == live, "memory leaked");
        expect(is_the_same || seed != first, "a seed did not replay");
    }
    std::printf("[       OK ] Simulation.Seeds (%" PRIu64 " to %" PRIu64 ")\n", first, last);
}

#ifdef __SANITIZE_ADDRESS__
constexpr std::uint64_t usual_seeds = 400;
#else
constexpr std::uint64_t usual_seeds = 2000;
#endif

void on_crash(int /*signal*/) {
    std::ignore = write(STDOUT_FILENO, verdict.data(), std::strlen(verdict.data()));
    _exit(1);
}

}  // namespace

void expect(bool holds, const char* complaint) {
    if (holds) return;
    std::puts(complaint);
    std::abort();
}

void narrate(const char* format, ...) {
    if (!narrates) return;
    va_list arguments;
    va_start(arguments, format);
    std::vprintf(format, arguments);
    va_end(arguments);
    std::putchar('\n');
}

}  // namespace weft::simulation

int main(int count, char** arguments) {
    using namespace weft::simulation;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) std::signal(signal, on_crash);
    narrates = count == 2;
    run_all(count > 1 ? std::strtoull(arguments[1], nullptr, 10) : 1,
            count > 1 ? std::strtoull(arguments[count - 1], nullptr, 10) : usual_seeds);
}
