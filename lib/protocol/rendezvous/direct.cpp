// Gathering the runs of a direct copy.
#include "protocol/rendezvous/direct.h"

namespace weft::protocol::rendezvous {
namespace {

constexpr std::size_t most_runs = 64;

class RunList {
public:
    RunList() = default;
    RunList(std::uint64_t address, std::size_t size) { add(address, size); }

    RunList(Payload& payload, Range range) {
        while (bytes_ < range.size() && count_ < most_runs) {
            const std::span<std::byte> run = payload.run_at(range.begin + bytes_, range.size() - bytes_);
            add(reinterpret_cast<std::uint64_t>(run.data()), run.size());
        }
    }

    void add(std::uint64_t address, std::size_t size) {
        if (size != 0) runs_[count_++] = {reinterpret_cast<void*>(address), size};
        bytes_ += size;
    }

    std::size_t bytes() const { return bytes_; }
    operator transport::Runs() const { return {runs_.data(), count_}; }

private:
    std::array<iovec, most_runs> runs_;
    std::size_t count_ = 0;
    std::size_t bytes_ = 0;
};

std::size_t write_runs(transport::Lane& lane, Payload& from, std::size_t offset, const RunList& remote) {
    Payload moved_on = from;
    const RunList local(moved_on, {offset, offset + remote.bytes()});
    if (local.bytes() == 0 || !lane.write_peer(local, remote, local.bytes())) return 0;
    from = moved_on;
    return local.bytes();
}

}  // namespace

std::size_t read_range(transport::Lane& lane, Payload& to, std::uint64_t from, Range range) {
    Payload moved_on = to;
    const RunList local(moved_on, range);
    if (!lane.read_peer(local, RunList(from + range.begin, local.bytes()), local.bytes())) return 0;
    to = moved_on;
    return local.bytes();
}

std::size_t write_range(transport::Lane& lane, Payload& from, wire::Destination& to, Range range) {
    if (to.entries == 0) return write_runs(lane, from, range.begin, {to.address + range.begin, range.size()});
    std::array<weft_iov_t, most_runs> room;
    const std::span entries = std::span(room).first(std::min(to.entries, most_runs));
    Payload fetched(entries.data(), entries.size_bytes());
    if (read_range(lane, fetched, to.address, {0, fetched.length()}) == 0) return 0;

    RunList remote;
    std::size_t to_skip = range.begin - to.start;
    for (const weft_iov_t& entry : entries) {
        const std::size_t skipped = std::min(to_skip, entry.length);
        to_skip -= skipped;
        remote.add(reinterpret_cast<std::uint64_t>(entry.base) + skipped,
                   std::min(entry.length - skipped, range.size() - remote.bytes()));
    }
    const std::size_t size = write_runs(lane, from, range.begin, remote);
    for (const weft_iov_t& entry : entries) {
        if (to.entries == 1 || entry.length > range.begin + size - to.start) break;
        to = {to.address + sizeof entry, to.entries - 1, to.start + entry.length, to.pitch};
    }
    return size;
}

}  // namespace weft::protocol::rendezvous
