// A worker's own segment, and its view of a peer's.
#pragma once

#include "memory/shared_file.h"
#include "transport/shm/layout.h"

namespace weft::transport::shm {

// Of a worker's segment and of its socket.
std::string name_for(std::uint64_t worker);

struct MappedChannel {
    std::uint32_t number = 0;
    memory::Mapping pages;

    Channel* operator->() const { return reinterpret_cast<Channel*>(pages.get()); }
    Channel& operator*() const { return *operator->(); }
};

class Segment {
public:
    // Creates this worker's.
    Segment(const Identity& identity, std::size_t pool_size, int numa_node);

    // Maps a peer's, and checks it.
    explicit Segment(Descriptor descriptor);

    // A private copy, which a peer cannot change after the check.
    const Owner& owner() const { return owner_; }
    SegmentHeader& header() const { return *reinterpret_cast<SegmentHeader*>(header_.get()); }
    std::span<std::byte> pool() const { return {pool_.get(), owner_.pool_size}; }
    int descriptor() const { return file_->descriptor(); }

    // Wakes the owner if it sleeps.
    void ring_doorbell(std::uint64_t bit) const;

    MappedChannel add_channel(const Token& reader_token, int reader_node);
    MappedChannel map_channel(std::uint32_t number) const;
    void discard_channel(std::uint32_t number) const;

    // The mappings outlive the descriptor, and descriptors are scarce.
    void close_file() { file_.reset(); }

    Descriptor bell;  // of a peer that may sleep

private:
    std::size_t channel_offset(std::uint32_t number) const;

    std::optional<memory::SharedFile> file_;
    memory::Mapping header_;
    Owner owner_;
    memory::Mapping pool_;
    std::uint32_t channels_ = 0;
};

}  // namespace weft::transport::shm
