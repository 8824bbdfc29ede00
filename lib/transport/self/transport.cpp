// The transport from a worker to itself. Messages wait in a private ring, so no handler runs inside a send.
#include "transport/self/transport.h"

#include "transport/ring.h"

namespace weft::transport::self {
namespace {

using namespace std::chrono_literals;

class Loop final : public Interface, private Lane {
public:
    Loop(const Device& device, Sink& sink) : device_(device), sink_(sink) {}

    Bytes address() const override { return {}; }
    Polling polling() const override { return owner_ != nullptr ? Polling::cheap : Polling::needless; }

    Lane& connect(const Identity& peer, Bytes /*address*/, unsigned /*path*/) override {
        if (owner_ == nullptr) {
            owner_ = sink_.lane_opened(*this, device_, peer.worker);
            sink_.lane_ready(owner_, *this);
            start_ = writer_.position();
            copied_ = 0;
        }
        return *this;
    }

    void drop(Lane& /*lane*/) noexcept override {
        while (reader_.position() != writer_.position()) reader_.pass(reader_.peek().size);
        reader_.return_space();
        owner_ = nullptr;
    }

    bool arm() override {
        armed_ = true;
        return reader_.position() == writer_.position() || reader_.position() == stalled_at_;
    }

    unsigned progress() override { return reader_.position() == writer_.position() ? 0 : deliver(); }

private:
    // Only what was there at the start: handlers may send.
    unsigned deliver() {
        unsigned count = 0;
        Then then = Then::go_on;
        for (const auto end = writer_.position(); reader_.position() != end && then == Then::go_on; count++) {
            const Mark mark = reader_.peek();
            Record& record = reader_.record();
            then = sink_.handlers[mark.id](owner_, {record.word, record.extra}, record.payload(), mark.size);
            if (then == Then::again) [[unlikely]] {
                stalled_at_ = reader_.position();
                break;
            }
            reader_.pass(mark.size);
            reader_.return_space();
        }
        return count;
    }

    bool has_room(std::size_t size) {
        if (std::exchange(armed_, false)) sink_.expect_work();
        writer_.refresh();
        return writer_.fits(size);
    }

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override {
        if (!has_room(size)) return false;
        writer_.write(id, header, payload, size);
        return true;
    }

    std::span<std::byte> reserve(std::size_t size) override {
        return {writer_.payload(), has_room(size) ? size : 0};
    }

    void commit(MessageId id, Header header, std::size_t size) override {
        writer_.publish(id, header, size, false, size);
    }

    bool can_read_peer() override { return true; }
    bool can_write_peer() override { return true; }
    bool read_peer(Runs local, Runs remote, std::size_t size) override { return copy(local, remote, size); }
    bool write_peer(Runs local, Runs remote, std::size_t size) override { return copy(remote, local, size); }
    bool confirm_read(std::size_t size) override {
        copied_ += size;
        return true;
    }

    bool copy(Runs to, Runs from, std::size_t size) {
        copied_ += size;
        for (std::size_t written = 0, read = 0; size != 0;) {
            const std::size_t part = std::min({to[0].iov_len - written, from[0].iov_len - read, size});
            std::memmove(static_cast<std::byte*>(to[0].iov_base) + written,
                         static_cast<const std::byte*>(from[0].iov_base) + read, part);
            size -= part;
            if ((written += part) == to[0].iov_len) to = to.subspan(1), written = 0;
            if ((read += part) == from[0].iov_len) from = from.subspan(1), read = 0;
        }
        return true;
    }

    Traffic traffic() const override {
        return {(writer_.position() - start_) * cache_line + copied_,
                (reader_.position() - start_) * cache_line + copied_};
    }

    const Device& device_;
    Sink& sink_;
    void* owner_ = nullptr;
    bool armed_ = false;
    std::uint64_t stalled_at_ = UINT64_MAX;
    std::uint64_t start_ = 0;
    std::uint64_t copied_ = 0;
    Ring ring_{};
    RingWriter writer_{ring_};
    RingReader reader_{ring_};
};

std::vector<Device> find_devices(Search& search) {
    return {{.transport = &transport,
             .name = "memory",
             .profile = {.capabilities = can::stand_alone | can::copy_directly,
                         .memory_types = host_and(search.settings.shares_gpu_memory),
                         .max_short = Ring::max_payload,
                         .max_buffered = Ring::max_payload,
                         .costs = {.latency = 10ns,
                                   .overhead = 10ns,
                                   .bandwidth = 15e9,
                                   .direct_overhead = 100ns,
                                   .direct_bandwidth = 30e9}}}};
}

const char* obstacle(const Identity& local, const Identity& peer) {
    return local.worker == peer.worker ? nullptr : "the peer is another worker";
}

std::unique_ptr<Interface> open(const Device& device, const Surroundings& surroundings) {
    return std::make_unique<Loop>(device, surroundings.sink);
}

}  // namespace

constinit const Transport transport{"self", nullptr, 0, find_devices, obstacle, nullptr, open};

}  // namespace weft::transport::self
