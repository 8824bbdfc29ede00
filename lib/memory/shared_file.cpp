// Memory that processes share through a memfd.
#include "memory/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>

#include "base/text.h"

namespace weft::memory {

void Unmap::operator()(std::byte* pages) const { munmap(pages, size); }

Mapping private_pages(std::size_t size) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw system_error("map memory");
    return {static_cast<std::byte*>(pages), {size}};
}

SharedFile::SharedFile(const std::string& name, std::size_t size, Pages kind)
    : descriptor_(memfd_create(name.c_str(),
                               MFD_CLOEXEC | MFD_ALLOW_SEALING | (kind == Pages::huge ? MFD_HUGETLB : 0)),
                  "create shared memory") {
    // A memfd starts open to every user who can reach it through /proc.
    if (fchmod(descriptor(), S_IRUSR | S_IWUSR) != 0 ||
        fcntl(descriptor(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
        throw system_error("protect shared memory");
    }
    grow(size);
}

SharedFile::SharedFile(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
    const int seals = fcntl(descriptor_.get(), F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) {
        throw Error(WEFT_ERR_PROTOCOL, "it offered a file that is not weft's shared memory");
    }
}

std::size_t SharedFile::page_size() const {
    struct statfs system {};
    if (fstatfs(descriptor(), &system) != 0) throw system_error("look at shared memory");
    return system.f_bsize;
}

void SharedFile::grow(std::size_t size) const {
    // Past this limit ftruncate would not just fail: it would raise SIGXFSZ.
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    errno = EFBIG;
    if (size > limit.rlim_cur || ftruncate(descriptor(), static_cast<off_t>(size)) != 0) {
        throw system_error("grow shared memory");
    }
}

Mapping SharedFile::map(std::size_t offset, std::size_t size) const {
    struct stat status {};
    if (fstat(descriptor(), &status) != 0) throw system_error("map shared memory");
    const auto end = static_cast<std::size_t>(status.st_size);
    if (offset > end || size > end - offset) {
        throw Error(WEFT_ERR_PROTOCOL, "it named a range outside its shared memory");
    }
    if (size == 0) return {nullptr, {0}};
    void* pages =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), static_cast<off_t>(offset));
    if (pages == MAP_FAILED) throw system_error("map shared memory");
    return {static_cast<std::byte*>(pages), {size}};
}

void SharedFile::discard(std::size_t offset, std::size_t size) const {
    fallocate(descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
}

// The id may name a stranger, whose files must not even be opened: hence the look at the name.
Descriptor open_shared_file(int process, int descriptor, const std::string& name) {
    const std::string path = format("/proc/%d/fd/%d", process, descriptor);
    std::array<char, 64> target{};
    if (readlink(path.c_str(), target.data(), target.size() - 1) < 0 ||
        !std::string_view(target.data()).starts_with("/memfd:" + name))
        return {};
    return {open(path.c_str(), O_RDWR | O_CLOEXEC), "open a peer's shared memory"};
}

}  // namespace weft::memory
