// Creating and mapping blocks.
#include "memory/block.h"

#include <sys/mman.h>

#include <cinttypes>

#include "base/random.h"
#include "base/text.h"
#include "base/topology.h"

namespace weft::memory {
namespace {

constexpr std::size_t least_huge_page = 2 * MiB;

std::string file_name(const BlockName& name) { return format("weft-region-%016" PRIx64, name.serial); }

}  // namespace

Block::Block(std::uint64_t host, std::size_t length, int numa_node, bool may_be_huge)
    : name_{host, random_value<std::uint64_t>(), 0, getpid(), 0} {
    if (length > PTRDIFF_MAX / 2)
        throw Error(WEFT_ERR_NO_MEMORY, "no host has that much memory; ask for less");
    try {
        if (may_be_huge && length >= least_huge_page) create(length, SharedFile::Pages::huge, numa_node);
    } catch (const Error&) {
        pages_.reset();  // few hosts set any aside
    }
    if (!pages_) create(length, SharedFile::Pages::usual, numa_node);
    // Where the host's shmem_enabled allows it.
    if (length >= least_huge_page) madvise(bytes(), name_.size, MADV_HUGEPAGE);
}

void Block::create(std::size_t length, SharedFile::Pages kind, int numa_node) {
    file_.emplace(file_name(name_), 0, kind);
    page_size_ = file_->page_size();
    if (kind == SharedFile::Pages::huge && page_size_ > length) return;
    name_.size = round_up(length + sizeof(Trailer), page_size_);
    name_.descriptor = file_->descriptor();
    file_->grow(name_.size);
    pages_ = file_->map(0, name_.size);
    prefer_node(bytes(), name_.size, numa_node);
    // A cgroup's limit on huge pages would otherwise show as SIGBUS, at the first touch.
    if (kind == SharedFile::Pages::huge && madvise(bytes(), name_.size, MADV_POPULATE_WRITE) != 0)
        throw system_error("take huge pages");
}

Block::Block(const BlockName& name) : name_(name) {
    Descriptor found = open_shared_file(name.process, name.descriptor, file_name(name));
    if (!found || name.size < sizeof(Trailer) || name.size % alignof(Trailer) != 0) {
        throw Error(WEFT_ERR_UNREACHABLE,
                    "the region has been destroyed, or this process cannot see its owner in /proc; keep the "
                    "region until it is imported, and run both as one user in one PID namespace");
    }
    const SharedFile file(std::move(found));
    page_size_ = file.page_size();
    pages_ = file.map(0, name.size);
    if (name.size >= least_huge_page) madvise(bytes(), name_.size, MADV_HUGEPAGE);
}

Mapping Block::map_at(void* address, std::size_t length) const {
    if (mmap(address, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, name_.descriptor, 0) ==
        MAP_FAILED)
        throw system_error("map memory at that address");
    return {static_cast<std::byte*>(address), {length}};
}

void Block::withdraw() {
    trailer().is_withdrawn.store(true, std::memory_order_seq_cst);
    file_.reset();
}

}  // namespace weft::memory
