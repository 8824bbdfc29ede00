// An allocation is a file in memory, whose address is another range that nothing may touch.
#include "gpu/simulator.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

namespace weft::test {
namespace {

ino_t file_of(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

// Never destroyed, since a helper thread may outlast main.
Simulator& Simulator::instance() {
    static auto* const only = new Simulator;
    return *only;
}

std::byte* Simulator::map(Kind kind, int descriptor, std::size_t size) {
    void* inside = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (inside == MAP_FAILED) {
        close(descriptor);
        return nullptr;
    }
    const std::lock_guard lock(mutex_);
    const auto earlier = free_addresses_.extract(size);
    auto* address =
        earlier ? earlier.mapped()
                : static_cast<std::byte*>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    blocks_[address] = {kind, address, size, static_cast<std::byte*>(inside), ++ids_, descriptor};
    return address;
}

std::byte* Simulator::allocate(Kind kind, std::size_t size) {
    constexpr std::size_t all_memory = std::size_t{16} << 30;
    if (size > all_memory) return nullptr;
    const int descriptor = memfd_create("simulated GPU", MFD_CLOEXEC);
    return ftruncate(descriptor, static_cast<off_t>(size)) == 0 ? map(kind, descriptor, size) : nullptr;
}

Simulator::Handle Simulator::share(const Block& block) {
    return {getpid(), block.descriptor, block.size, file_of(block.descriptor)};
}

std::byte* Simulator::open(const Handle& handle) {
    if (!opens_handles) return nullptr;
    const std::string path =
        "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.descriptor);
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file_of(descriptor) == handle.file) return map(Kind::opened, descriptor, handle.size);
    if (descriptor >= 0) close(descriptor);
    return nullptr;
}

void Simulator::lock(std::byte* bytes, std::size_t size) {
    const std::lock_guard lock(mutex_);
    blocks_[bytes] = {Kind::locked, bytes, size, bytes, ++ids_, -1};
}

bool Simulator::release(void* address) {
    const std::lock_guard lock(mutex_);
    const auto entry = blocks_.extract(address);
    if (!entry || entry.mapped().kind == Kind::locked) return !entry.empty();
    const Block& block = entry.mapped();
    munmap(block.inside, block.size);
    close(block.descriptor);
    free_addresses_.emplace_hint(free_addresses_.lower_bound(block.size), block.size, block.address);
    return true;
}

const Simulator::Block* Simulator::block_at(const void* address) const {
    const auto next = blocks_.upper_bound(address);
    if (next == blocks_.begin()) return nullptr;
    const Block& block = std::prev(next)->second;
    return address < block.address + block.size ? &block : nullptr;
}

std::optional<Simulator::Block> Simulator::find(const void* address) {
    const std::lock_guard lock(mutex_);
    const Block* block = block_at(address);
    return block != nullptr ? std::optional(*block) : std::nullopt;
}

std::size_t Simulator::count(Kind kind) {
    const std::lock_guard lock(mutex_);
    return std::ranges::count_if(blocks_, [&](const auto& entry) { return entry.second.kind == kind; });
}

// nullptr if the bytes run past the end of their block.
void* Simulator::resolve(const void* address, std::size_t size) const {
    const Block* block = block_at(address);
    if (block == nullptr) return const_cast<void*>(address);
    const std::size_t offset = static_cast<const std::byte*>(address) - block->address;
    return size <= block->size - offset ? block->inside + offset : nullptr;
}

void Simulator::Queue::add(void* to, const void* from, std::size_t size) {
    const std::lock_guard lock(instance().mutex_);
    if (pieces_.empty()) tests_left_ = instance().is_late ? 4 + instance().delays_() % 12 : 0;
    pieces_.push_back({to, from, size});
}

std::optional<bool> Simulator::Queue::test() {
    if (pieces_.empty() || tests_left_ == 0) return wait();
    tests_left_--;
    return std::nullopt;
}

bool Simulator::Queue::wait() {
    Simulator& gpu = instance();
    const std::lock_guard lock(gpu.mutex_);
    bool is_good = true;
    for (const Piece& piece : pieces_) {
        void* to = gpu.resolve(piece.to, piece.size);
        const void* from = gpu.resolve(piece.from, piece.size);
        if ((gpu.failing_piece != 0 && --gpu.failing_piece == 0) || to == nullptr || from == nullptr)
            is_good = false;
        else
            std::memmove(to, from, piece.size);
    }
    pieces_.clear();
    return is_good;
}

}  // namespace weft::test
