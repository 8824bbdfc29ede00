// A GPU for tests. Its addresses fault when the CPU touches them, and its copies happen late and out of
// order: none before its own queue has been asked for it a random number of times. Any thread may call it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

namespace weft::test {

class Simulator {
public:
    enum class Kind { device, managed, pooled, locked, opened };

    struct Block {
        Kind kind;
        std::byte* address;
        std::size_t size;
        std::byte* inside;  // where its bytes really are
        std::uint64_t id;
        int descriptor;
    };

    struct Handle {
        pid_t process;
        int descriptor;
        std::size_t size;
        ino_t file;
    };

    class Queue {
    public:
        void add(void* to, const void* from, std::size_t size);
        std::optional<bool> test();
        bool wait();

    private:
        struct Piece {
            void* to;
            const void* from;
            std::size_t size;
        };

        std::vector<Piece> pieces_;
        unsigned tests_left_ = 0;
    };

    static Simulator& instance();

    // These two give nullptr after a failure. An address comes again as soon as it is free.
    std::byte* allocate(Kind kind, std::size_t size);
    std::byte* open(const Handle& handle);
    void lock(std::byte* bytes, std::size_t size);

    // Undoes any of the three.
    bool release(void* address);

    std::optional<Block> find(const void* address);
    static Handle share(const Block& block);
    std::size_t count(Kind kind);

    // The piece with this number fails, counted from 1; with 0 none does.
    std::atomic<std::size_t> failing_piece = 0;
    std::atomic<bool> is_late = true;
    std::atomic<bool> has_context = true;
    std::atomic<bool> opens_handles = true;
    std::atomic<bool> serves_adapters = true;

private:
    std::byte* map(Kind kind, int descriptor, std::size_t size);
    const Block* block_at(const void* address) const;
    void* resolve(const void* address, std::size_t size) const;

    std::mutex mutex_;
    std::map<const void*, Block> blocks_;
    std::multimap<std::size_t, std::byte*> free_addresses_;
    std::uint64_t ids_ = 0;
    std::minstd_rand delays_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run
};

}  // namespace weft::test
