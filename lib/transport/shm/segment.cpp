// A worker's own segment, and its view of a peer's.
#include "transport/shm/segment.h"

#include <cinttypes>

#include "base/text.h"
#include "transport/shm/bell.h"

namespace weft::transport::shm {
namespace {

std::size_t in_pages(std::size_t size) { return round_up(size, getpagesize()); }

}  // namespace

std::string name_for(std::uint64_t worker) { return format("weft-%016" PRIx64, worker); }

Segment::Segment(const Identity& identity, std::size_t pool_size, int numa_node)
    : file_(std::in_place, name_for(identity.worker), in_pages(sizeof(SegmentHeader)) + in_pages(pool_size)),
      header_(file_->map(0, sizeof(SegmentHeader))),
      owner_{.version = layout_version,
             .address = {getpid(), descriptor(), numa_node},
             .identity = identity,
             .token_address = reinterpret_cast<std::uint64_t>(&identity.token),
             .pool_size = pool_size},
      pool_(file_->map(in_pages(sizeof(SegmentHeader)), pool_size)) {
    // The pool has many readers, so it stays with its one writer.
    prefer_node(pool_.get(), pool_size, numa_node);
    prefer_node(header_.get(), sizeof(SegmentHeader), numa_node);
    header().owner = owner_;
}

Segment::Segment(Descriptor descriptor)
    : file_(std::in_place, std::move(descriptor)),
      header_(file_->map(0, sizeof(SegmentHeader))),
      owner_(header().owner) {
    if (owner_.version != layout_version) {
        throw Error(WEFT_ERR_PROTOCOL, "its shared memory is that of another release of weft");
    }
    pool_ = file_->map(in_pages(sizeof(SegmentHeader)), owner_.pool_size);
}

void Segment::ring_doorbell(std::uint64_t bit) const {
    if (header().doorbell.ring(bit)) ring_bell(bell);
}

MappedChannel Segment::add_channel(const Token& reader_token, int reader_node) {
    file_->grow(channel_offset(channels_ + 1));
    MappedChannel channel = map_channel(channels_);
    channels_++;
    prefer_node(channel.pages.get(), sizeof(Channel), reader_node);
    channel->reader_token = reader_token;
    return channel;
}

MappedChannel Segment::map_channel(std::uint32_t number) const {
    return {number, file_->map(channel_offset(number), sizeof(Channel))};
}

void Segment::discard_channel(std::uint32_t number) const {
    file_->discard(channel_offset(number), in_pages(sizeof(Channel)));
}

std::size_t Segment::channel_offset(std::uint32_t number) const {
    return in_pages(sizeof(SegmentHeader)) + in_pages(owner_.pool_size) + number * in_pages(sizeof(Channel));
}

}  // namespace weft::transport::shm
