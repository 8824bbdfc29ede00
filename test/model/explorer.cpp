// Each place keeps all its stores. A thread's view says which is the oldest that it may still read, and
// passes from a releasing store to the load that acquires it.
#include "model/explorer.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::test::model {
namespace {

using View = std::map<const void*, std::size_t>;

void join(View& view, const View& other) {
    for (const auto& [place, index] : other) view[place] = std::max(view[place], index);
}

struct Store {
    std::uint64_t value = 0;
    View released;
};

struct Thread {
    View view;
    std::vector<std::uint64_t> results;  // of its steps so far
};

// Counts through all sequences of choices, like an odometer.
class Choices {
public:
    std::size_t among(std::size_t count) {
        if (next_ == made_.size()) made_.push_back({0, count});
        return made_[next_++].taken;
    }

    bool advance() {
        next_ = 0;
        while (!made_.empty() && ++made_.back().taken == made_.back().count) made_.pop_back();
        return !made_.empty();
    }

private:
    struct Choice {
        std::size_t taken;
        std::size_t count;
    };
    std::vector<Choice> made_;
    std::size_t next_ = 0;
};

struct EndOfTurn {};

struct Run {
    std::vector<Store>& stores_to(const void* place) { return memory.try_emplace(place, 1).first->second; }

    // Returns whether the thread has ended.
    bool give_turn(Thread& to, const std::function<void()>& body, std::size_t steps) {
        thread = &to;
        replayed = 0;
        steps_left = steps;
        try {
            body();
            return true;
        } catch (const EndOfTurn&) {
            return false;
        }
    }

    std::uint64_t step(const std::function<std::uint64_t()>& action) {
        if (replayed == thread->results.size()) {
            if (steps_left-- == 0) throw EndOfTurn();
            thread->results.push_back(action());
        }
        return thread->results[replayed++];
    }

    Store read(const void* place, std::size_t index, std::memory_order order) {
        const Store& store = stores_to(place)[index];
        thread->view[place] = index;
        const bool acquires = order != std::memory_order_relaxed && order != std::memory_order_release;
        if (acquires && flaw != Flaw::nothing_acquires) join(thread->view, store.released);
        return store;
    }

    void write(const void* place, Store store, std::memory_order order) {
        thread->view[place] = stores_to(place).size();
        const bool releases = order != std::memory_order_relaxed && order != std::memory_order_acquire;
        if (releases && flaw != Flaw::nothing_releases) join(store.released, thread->view);
        stores_to(place).push_back(std::move(store));
    }

    Choices& choices;
    const Flaw flaw;
    std::map<const void*, std::vector<Store>> memory{};
    Thread* thread = nullptr;
    std::size_t replayed = 0;
    std::size_t steps_left = 0;
    bool has_race = false;
};

Run* current = nullptr;

void play(Run& run, const Program& program) {
    Thread first;
    if (program.prelude) run.give_turn(first, program.prelude, SIZE_MAX);
    std::vector threads(program.threads.size(), Thread{first.view, {}});
    std::vector<std::size_t> running(threads.size());
    std::iota(running.begin(), running.end(), 0);
    while (!running.empty()) {
        const std::size_t next = running[run.choices.among(running.size())];
        if (run.give_turn(threads[next], program.threads[next], 1)) std::erase(running, next);
    }
}

}  // namespace

Findings explore(const Program& program, Flaw flaw) {
    Findings findings;
    Choices choices;
    do {
        Run run{choices, flaw};
        current = &run;
        play(run, program);
        current = nullptr;
        findings.runs++;
        findings.races += run.has_race ? 1 : 0;
        findings.wrong += program.is_wrong && program.is_wrong() ? 1 : 0;
    } while (choices.advance());
    return findings;
}

void touch(const void* place) {
    current->step([&] {
        if (current->thread->view[place] + 1 != current->stores_to(place).size()) current->has_race = true;
        current->write(place, {}, std::memory_order_relaxed);
        return 0;
    });
}

std::uint64_t load(const void* place, std::memory_order order) {
    return current->step([&] {
        const std::size_t oldest = current->thread->view[place];
        const std::size_t index = oldest + current->choices.among(current->stores_to(place).size() - oldest);
        return current->read(place, index, order).value;
    });
}

void store(const void* place, std::uint64_t value, std::memory_order order) {
    current->step([&] {
        current->write(place, {value, {}}, order);
        return 0;
    });
}

// It reads the newest store, and carries on what that has released.
std::uint64_t modify(const void* place, std::uint64_t kept, std::uint64_t set, std::memory_order order) {
    return current->step([&] {
        const Store old = current->read(place, current->stores_to(place).size() - 1, order);
        current->write(place, {(old.value & kept) | set, old.released}, order);
        return old.value;
    });
}

}  // namespace weft::test::model
