// Learns from the kernel, through userfaultfd, when memory loses its pages: by munmap, mremap, brk, madvise,
// or a mapping laid over it. It registers memory in write-protect mode and protects none, so no fault ever
// waits for it. One thread at a time may call it.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "memory/adapter.h"
#include "memory/shared_file.h"

namespace weft::memory {

class UnmapWatcher {
public:
    // Throws if the kernel refuses, or fails a self-test.
    UnmapWatcher();
    UnmapWatcher(const UnmapWatcher&) = delete;
    UnmapWatcher& operator=(const UnmapWatcher&) = delete;
    ~UnmapWatcher() { stop(); }

    // Whether changes of the range are reported from now on. Only private anonymous memory can be watched,
    // since another process can take a file's pages away.
    bool watch(Range range);

    // Reports each change that has taken effect so far. Returns false if it cannot be sure of that.
    bool catch_up(const std::function<void(Range)>& changed);

private:
    struct Area {
        Range range;
        bool can_be_watched;
    };

    static std::vector<Area> read_areas();
    const Area* area_at(std::uint64_t address);
    bool enlist(Range range) const;
    bool is_settled() const;
    void test_itself();
    void stop() noexcept;

    // The thread. Whoever unmaps waits for it, perhaps inside the allocator, so it takes no lock and no
    // memory.
    void run();
    void note(Range range);

    Descriptor kernel_;
    Descriptor stop_;
    Mapping sentinel_;
    std::vector<Area> known_;
    unsigned refusals_ = 0;

    std::array<Range, 1024> changes_{};
    std::atomic<std::uint64_t> noted_ = 0;
    std::atomic<std::uint64_t> reported_ = 0;
    std::atomic<bool> has_overflowed_ = false;
    std::atomic<std::uint64_t> turns_ = 0;  // odd while the thread may hold an event that it has not noted
    std::thread thread_;
};

}  // namespace weft::memory
