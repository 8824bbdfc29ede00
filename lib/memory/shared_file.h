// Memory that processes share through a memfd. It has no name in any file system, so it vanishes with its
// last user, and the size of /dev/shm does not matter. Private pages are held in the same way.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/descriptor.h"

namespace weft::memory {

// No bool, since another process may store any byte in it.
using SharedFlag = std::atomic<std::uint8_t>;

struct Unmap {
    std::size_t size;
    void operator()(std::byte* pages) const;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

// Zeroed. They take memory only once they are written to.
Mapping private_pages(std::size_t size);

class SharedFile {
public:
    enum class Pages { usual, huge };

    // `name` shows in /proc/PID/fd.
    SharedFile(const std::string& name, std::size_t size, Pages kind = Pages::usual);

    // Another process's file. Refuses one that could shrink, since that would raise SIGBUS here.
    explicit SharedFile(Descriptor descriptor);

    int descriptor() const { return descriptor_.get(); }
    std::size_t page_size() const;
    void grow(std::size_t size) const;

    // Refuses a range that lies outside the file.
    Mapping map(std::size_t offset, std::size_t size) const;

    // Frees the pages of a range, in every process.
    void discard(std::size_t offset, std::size_t size) const;

private:
    Descriptor descriptor_;
};

// Opens another process's file through /proc. None unless its name starts with `name`.
Descriptor open_shared_file(int process, int descriptor, const std::string& name);

}  // namespace weft::memory
