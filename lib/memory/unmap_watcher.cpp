// The watcher's thread, and what the kernel's events do and do not promise.
#include "memory/unmap_watcher.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cinttypes>
#include <fstream>

#include "base/quiet_thread.h"

namespace weft::memory {
namespace {

constexpr const char* action = "watch for unmapped memory with userfaultfd";

// The last came with Linux 5.19. It stands for a kernel that counts the changes under way, as is_settled
// needs.
constexpr std::uint64_t features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                   UFFD_FEATURE_EVENT_REMAP | UFFD_FEATURE_WP_HUGETLBFS_SHMEM;

Range range_of(const Mapping& page) { return Range::of(page.get(), getpagesize()); }

}  // namespace

// Any user may have a descriptor that handles no faults of the kernel's own.
UnmapWatcher::UnmapWatcher()
    : kernel_(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)),
              action),
      stop_(eventfd(0, EFD_CLOEXEC), action),
      sentinel_(private_pages(getpagesize())) {
    uffdio_api request{.api = UFFD_API, .features = features, .ioctls = 0};
    if (ioctl(kernel_.get(), UFFDIO_API, &request) != 0) throw system_error(action);
    thread_ = start_quiet_thread(action, [this] { run(); });
    try {
        test_itself();
    } catch (...) {
        stop();
        throw;
    }
}

void UnmapWatcher::test_itself() {
    Mapping page = private_pages(getpagesize());
    const Range range = range_of(page);
    if (!enlist(range_of(sentinel_)) || !enlist(range)) throw system_error(action);
    unsigned seen = 0;
    madvise(page.get(), range.size(), MADV_DONTNEED);
    page.reset();
    if (!catch_up([&](Range changed) { seen += changed.contains(range) ? 1 : 0; }) || seen != 2)
        throw Error(WEFT_ERR_UNSUPPORTED, std::string("cannot ") + action + ": the kernel missed a change");
}

// A forked child keeps the descriptor open, and then closing it would leave the next munmap waiting for ever.
// Watched memory moves and grows, so all is looked at; enlisting fails for what another descriptor watches.
void UnmapWatcher::stop() noexcept {
    const auto release = [&](Range range) {
        uffdio_range request{range.begin, range.size()};
        if (enlist(range)) ioctl(kernel_.get(), UFFDIO_UNREGISTER, &request);
    };
    try {
        for (const Area& area : read_areas()) {
            if (area.can_be_watched) release(area.range);
        }
    } catch (const std::bad_alloc&) {
        for (const Area& area : known_) release(area.range);
    }
    release(range_of(sentinel_));
    is_settled();
    eventfd_write(stop_.get(), 1);
    thread_.join();
}

std::vector<UnmapWatcher::Area> UnmapWatcher::read_areas() {
    std::vector<Area> areas;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        Range range{};
        char sharing = 0;
        std::uint64_t file = 0;
        if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*3c%c %*s %*s %" SCNu64, &range.begin,
                        &range.end, &sharing, &file) == 4)
            areas.push_back(
                {range, sharing == 'p' && (file == 0 || line.ends_with("/anon_hugepage (deleted)"))});
    }
    return areas;
}

const UnmapWatcher::Area* UnmapWatcher::area_at(std::uint64_t address) {
    const auto holds_it = [&](const Area& area) { return area.range.contains({address, address + 1}); };
    if (const auto area = std::ranges::find_if(known_, holds_it); area != known_.end()) return &*area;
    const std::vector<Area> all = read_areas();
    const auto area = std::ranges::find_if(all, holds_it);
    if (area == all.end()) return nullptr;
    std::erase_if(known_, [&](const Area& old) { return old.range.overlaps(area->range); });
    return &known_.emplace_back(*area);
}

bool UnmapWatcher::enlist(Range range) const {
    uffdio_register request{{range.begin, range.size()}, UFFDIO_REGISTER_MODE_WP, 0};
    return ioctl(kernel_.get(), UFFDIO_REGISTER, &request) == 0;
}

// Whole mappings, since to enlist a part would split one, and the program's mremap of it would then fail.
bool UnmapWatcher::watch(Range range) {
    for (std::uint64_t next = range.begin; next < range.end;) {
        const Area* area = area_at(next);
        if (area != nullptr && area->can_be_watched && enlist(area->range)) {
            next = area->range.end;
            continue;
        }
        // No event tells when such an area gives way to another.
        if (++refusals_ % 256 == 0) known_.clear();
        return false;
    }
    return true;
}

// The kernel sends its event after it has unmapped, and meanwhile another thread can map the address again.
// From before that until the event has been read, it refuses to change any protection.
bool UnmapWatcher::is_settled() const {
    constexpr unsigned most_attempts = 1000;
    const Range page = range_of(sentinel_);
    uffdio_writeprotect request{{page.begin, page.size()}, UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    for (unsigned attempts = 1; ioctl(kernel_.get(), UFFDIO_WRITEPROTECT, &request) != 0; attempts++) {
        if (errno != EAGAIN || attempts == most_attempts) return false;
        std::this_thread::yield();
    }
    if (const std::uint64_t turn = turns_.load(); turn % 2 != 0) {
        while (turns_.load() == turn) std::this_thread::yield();
    }
    return true;
}

bool UnmapWatcher::catch_up(const std::function<void(Range)>& changed) {
    const bool is_sure = is_settled();
    const auto report = [&](Range range) {
        std::erase_if(known_, [&](const Area& area) { return area.range.overlaps(range); });
        changed(range);
    };
    if (has_overflowed_.exchange(false)) report({0, UINT64_MAX});
    for (const std::uint64_t end = noted_.load(); reported_.load() != end; reported_++)
        report(changes_[reported_.load() % changes_.size()]);
    return is_sure;
}

void UnmapWatcher::note(Range range) {
    const std::uint64_t next = noted_.load();
    if (next - reported_.load() == changes_.size()) return has_overflowed_.store(true);
    changes_[next % changes_.size()] = range;
    noted_.store(next + 1);
}

void UnmapWatcher::run() {
    pthread_setname_np(pthread_self(), "weft-unmap");
    std::array<pollfd, 2> sources{{{kernel_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
    while (sources[1].revents == 0) {
        poll(sources.data(), sources.size(), -1);
        turns_++;
        if (uffd_msg event{}; read(kernel_.get(), &event, sizeof event) == sizeof event) {
            const auto& [from, to, length] = event.arg.remap;
            note(event.event == UFFD_EVENT_REMAP ? Range{from, from + length}
                                                 : Range{event.arg.remove.start, event.arg.remove.end});
        }
        turns_++;
    }
}

}  // namespace weft::memory
