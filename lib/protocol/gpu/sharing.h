// GPU memory between processes of one host. A sender names each allocation once, in one of the receiver's
// slots, and clears the slot when the program has freed it. The receiver opens it when a receive first needs
// it.
#pragma once

#include "memory/gpu/copy.h"
#include "protocol/request.h"

namespace weft::protocol::gpu {

// The sender's side.
class Exports {
public:
    explicit Exports(Peer& peer) : peer_(peer) {}

    // Ahead of an announcement. Returns whether the receiver knows where those bytes lie, or nothing if the
    // lane is full.
    std::optional<bool> name(const std::byte* bytes, std::size_t length);

    // Clears the slots of what has been freed. Returns whether any is still in use.
    bool sweep();

private:
    struct Slot {
        memory::Allocation allocation{};  // the host's, if the slot is clear
        std::uint64_t last_use = 0;
    };

    bool clear_freed();

    Peer& peer_;
    std::vector<Slot> slots_;
    std::uint64_t uses_ = 0;
};

// The receiver's side.
class Imports {
public:
    explicit Imports(Peer& peer) : peer_(peer) {}

    void on_handle(std::uint64_t slot, const wire::GpuHandle& handle);

    bool has_room() const { return under_way_ < transfers_.size(); }

    // Starts to copy the sender's buffer on that GPU, unless it cannot be opened. The receive then leaves
    // Peer::pulls, and comes back to answer.
    bool begin(Request& receive, memory::Gpu& gpu);

    // Returns the number of copies that have ended.
    unsigned advance();

    bool awaits_copy() const { return under_way_ != 0; }

private:
    struct Slot {
        wire::GpuHandle handle{};
        memory::Gpu* gpu = nullptr;  // that has tried to open it
        memory::Holding bytes;
    };

    struct Transfer {
        Request* receive = nullptr;
        memory::Holding source;
        memory::Copy copy;
    };

    const Slot* open(memory::Range range, memory::Gpu& gpu);

    Peer& peer_;
    std::vector<Slot> slots_;
    std::array<Transfer, 8> transfers_;
    std::size_t under_way_ = 0;
};

}  // namespace weft::protocol::gpu
