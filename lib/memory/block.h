// Pages that weft has allocated, and that the other processes of the host can map. They last until their
// last user lets go. A trailer behind the caller's bytes tells all users whether the owner still offers them,
// and holds their locks.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "memory/shared_file.h"
#include "memory/update_locks.h"

namespace weft::memory {

// How another process finds a block. All zero for none.
struct BlockName {
    std::uint64_t host;
    std::uint64_t serial;  // random
    std::uint64_t size;    // of its file
    std::int32_t process;  // in the owner's PID namespace
    std::int32_t descriptor;
};
static_assert(sizeof(BlockName) == 32);

class Block {
public:
    Block(std::uint64_t host, std::size_t length, int numa_node, bool may_be_huge = true);

    // Maps another process's, which keeps no descriptor open.
    explicit Block(const BlockName& name);

    const BlockName& name() const { return name_; }
    std::byte* bytes() const { return pages_.get(); }
    std::size_t capacity() const { return name_.size - sizeof(Trailer); }
    std::size_t page_size() const { return page_size_; }

    const SharedFlag& is_withdrawn() const { return trailer().is_withdrawn; }
    Guard guard() const { return {&trailer().locks, reinterpret_cast<std::uintptr_t>(bytes()), getpid()}; }

    // For the owner, if it is not huge: its first bytes once more.
    Mapping map_at(void* address, std::size_t length) const;

    // For the owner. Nobody can map it afterwards.
    void withdraw();

private:
    struct Trailer {
        SharedFlag is_withdrawn;
        UpdateLocks locks;
    };

    Trailer& trailer() const { return *reinterpret_cast<Trailer*>(bytes() + capacity()); }
    void create(std::size_t length, SharedFile::Pages kind, int numa_node);

    BlockName name_;
    std::size_t page_size_ = 0;
    std::optional<SharedFile> file_;
    Mapping pages_;
};

}  // namespace weft::memory
