// Waking a worker from another process.
#include "transport/shm/bell.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/text.h"

namespace weft::transport::shm {
namespace {

// Peers open write ends of their own.
Descriptor read_end_of_pipe() {
    std::array ends{-1, -1};
    if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) throw system_error("create a pipe");
    close(ends[1]);
    return {ends[0], "create a pipe"};
}

bool is_pipe(const struct stat& file, std::uint64_t inode) {
    return S_ISFIFO(file.st_mode) && file.st_ino == inode;
}

}  // namespace

// Each write fires a watch anew, so the eventfd is never read.
Bell::Bell(Events& events)
    : counter_(events, {eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create an eventfd"}, rung_),
      pipe_(events, read_end_of_pipe(), rung_) {}

BellPipe Bell::pipe() const {
    struct stat file {};
    fstat(pipe_.descriptor(), &file);
    return {file.st_ino, pipe_.descriptor()};
}

void Bell::silence() {
    std::array<char, 4 * KiB> rings;
    if (pipe_.take_fired()) std::ignore = read(pipe_.descriptor(), rings.data(), rings.size());
}

// The number may name another of the peer's files by now. Opening for reading too keeps SIGPIPE away.
Descriptor open_bell(int process, BellPipe pipe) {
    const std::string path = format("/proc/%d/fd/%d", process, pipe.descriptor);
    struct stat file {};
    if (pipe.inode == 0 || stat(path.c_str(), &file) != 0 || !is_pipe(file, pipe.inode)) return {};
    Descriptor bell(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (!bell && errno != ENOENT) throw system_error("open a peer's wake-up pipe");
    return fstat(bell.get(), &file) == 0 && is_pipe(file, pipe.inode) ? std::move(bell) : Descriptor();
}

void ring_bell(const Descriptor& bell) {
    if (bell) eventfd_write(bell.get(), 1);
}

}  // namespace weft::transport::shm
