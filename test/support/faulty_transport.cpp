// A transport that wraps another and injects faults.
#include "support/faulty_transport.h"

#include <list>
#include <random>

#include "transport/shm/transport.h"

namespace weft::test {
namespace {

using namespace transport;

class Dice {
public:
    bool one_in(unsigned count) { return engine_() % count == 0; }

private:
    std::minstd_rand engine_{1};
};

class FaultyLane final : public Lane {
public:
    FaultyLane(Lane& inner, Dice& dice) : inner_(inner), dice_(dice) {}

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override {
        return !dice_.one_in(3) && inner_.send_short(id, header, payload, size);
    }
    std::span<std::byte> reserve(std::size_t size) override {
        if (dice_.one_in(3)) return {};
        return inner_.reserve(dice_.one_in(4) ? std::min<std::size_t>(size, 1500) : size);
    }
    void commit(MessageId id, Header header, std::size_t size) override { inner_.commit(id, header, size); }
    void fill(std::span<std::byte> room, const std::byte* from) override { inner_.fill(room, from); }
    bool can_copy_directly() override { return inner_.can_copy_directly(); }

    // A refused copy may be half done.
    bool read_peer(void* to, std::uint64_t from, std::size_t size) override {
        const bool refuse = dice_.one_in(3);
        return inner_.read_peer(to, from, refuse ? size / 2 : size) && !refuse;
    }
    bool write_peer(std::uint64_t to, const void* from, std::size_t size) override {
        const bool refuse = dice_.one_in(3);
        return inner_.write_peer(to, from, refuse ? size / 2 : size) && !refuse;
    }
    std::atomic<std::uint64_t>* shared_word(Side owner) override { return inner_.shared_word(owner); }

private:
    Lane& inner_;
    Dice& dice_;
};

class FaultyInterface final : public Interface, private Sink {
public:
    FaultyInterface(const Device& device, const Surroundings& outer) : sink_(outer.sink) {
        handlers = sink_.handlers;
        inner_ = shm::transport.open(
            device, {outer.settings, outer.log, outer.topology, outer.events, outer.identity, *this});
    }

    Bytes address() const override { return inner_->address(); }
    void connect(const Identity& peer, Bytes address) override { inner_->connect(peer, address); }
    unsigned progress() override { return dice_.one_in(2) ? 0 : inner_->progress(); }

private:
    void* lane_opened(Lane& lane, const Device& device, std::uint64_t worker) override {
        return sink_.lane_opened(lanes_.emplace_back(lane, dice_), device, worker);
    }
    void lane_ended(void* owner, Status status, const char* reason) noexcept override {
        sink_.lane_ended(owner, status, reason);
    }

    Sink& sink_;
    Dice dice_;
    std::list<FaultyLane> lanes_;
    std::unique_ptr<Interface> inner_;
};

extern const Transport faulty;

std::vector<Device> find_devices() {
    std::vector<Device> devices = shm::transport.find_devices();
    for (Device& device : devices) device.transport = &faulty;
    return devices;
}

const Transport faulty{
    "faulty",
    nullptr,
    200,
    find_devices,
    [](const Identity& local, const Identity& peer) { return shm::transport.obstacle(local, peer); },
    [](const Device& device, const Surroundings& surroundings) -> std::unique_ptr<Interface> {
        return std::make_unique<FaultyInterface>(device, surroundings);
    }};

}  // namespace

Table faulty_transports() {
    static constexpr std::array table{&faulty};
    return table;
}

}  // namespace weft::test
