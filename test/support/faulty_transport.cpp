// A transport that wraps another and injects faults.
#include "support/faulty_transport.h"

#include <map>
#include <random>

#include "transport/lane_wrapper.h"
#include "transport/self/transport.h"
#include "transport/shm/transport.h"
#include "transport/tcp/transport.h"

namespace weft::test {
namespace {

using namespace transport;

class Dice {
public:
    bool one_in(unsigned count) { return engine_() % count == 0; }

private:
    std::minstd_rand engine_{1};
};

class FaultyLane final : public LaneWrapper {
public:
    FaultyLane(Lane& inner, Dice& dice) : LaneWrapper(inner), dice_(dice) {}

    bool send_short(MessageId id, Header header, const void* payload, std::size_t size) override {
        return !dice_.one_in(3) && inner().send_short(id, header, payload, size);
    }
    std::span<std::byte> reserve(std::size_t size) override {
        if (dice_.one_in(3)) return {};
        return inner().reserve(dice_.one_in(4) ? std::min<std::size_t>(size, 1500) : size);
    }
    bool lend(MessageId id, Header header, Bytes prefix, Bytes payload) override {
        return !dice_.one_in(3) && inner().lend(id, header, prefix, payload);
    }
    Ticket flush() override { return dice_.one_in(3) ? 0 : inner().flush(); }

    bool read_peer(Runs local, Runs remote, std::size_t size) override {
        return copy(&Lane::read_peer, local, remote, size);
    }
    bool write_peer(Runs local, Runs remote, std::size_t size) override {
        return copy(&Lane::write_peer, local, remote, size);
    }

private:
    // A refused copy may be half done.
    bool copy(bool (Lane::*call)(Runs, Runs, std::size_t), Runs local, Runs remote, std::size_t size) {
        if (!dice_.one_in(3)) return (inner().*call)(local, remote, size);
        const iovec half{local[0].iov_base, local[0].iov_len / 2};
        (inner().*call)({&half, 1}, remote, half.iov_len);
        return false;
    }

    Dice& dice_;
};

class FaultyInterface final : public Interface, private Sink {
public:
    FaultyInterface(const Transport& inner, const Device& device, const Surroundings& outer)
        : sink_(outer.sink),
          inner_(inner.open(device, {outer.settings, outer.log, outer.topology, outer.events, outer.backstop,
                                     outer.identity, *this, outer.may_sleep, outer.most_send_buffers})) {}

    Bytes address() const override { return inner_->address(); }
    std::size_t most_reserved() const override { return inner_->most_reserved(); }
    Polling polling() const override { return Polling::cheap; }
    Lane& connect(const Identity& peer, Bytes address, unsigned path) override {
        return lanes_.at(&inner_->connect(peer, address, path));
    }
    void drop(Lane& lane) noexcept override {
        Lane& inner = static_cast<FaultyLane&>(lane).inner();
        inner_->drop(inner);
        lanes_.erase(&inner);
    }
    unsigned progress() override {
        if (dice_.one_in(2)) return 0;
        handlers = sink_.handlers;
        placers = sink_.placers;
        return inner_->progress();
    }

    // No event would tell that a made-up refusal is over.
    bool arm() override { return false; }
    Assisted assist() noexcept override { return inner_->assist(); }

private:
    void* lane_opened(Lane& lane, const Device& device, std::uint64_t worker) override {
        return sink_.lane_opened(lanes_.try_emplace(&lane, lane, dice_).first->second, device, worker);
    }
    void lane_ready(void* owner, Lane& lane) noexcept override {
        sink_.lane_ready(owner, lanes_.find(&lane)->second);
    }
    void lane_ended(void* owner, Lane& lane, const Ending& ending) noexcept override {
        sink_.lane_ended(owner, lanes_.find(&lane)->second, ending);
        lanes_.erase(&lane);
    }
    void expect_work() noexcept override { sink_.expect_work(); }
    void end_placing() noexcept override { sink_.end_placing(); }

    Sink& sink_;
    Dice dice_;
    std::map<const Lane*, FaultyLane> lanes_;
    std::unique_ptr<Interface> inner_;
};

template <const Transport& inner>
const Transport& faulty() {
    static const Transport wrapped{
        inner.name,
        inner.alias,
        inner.number,
        [](Search& search) {
            std::vector<Device> devices = inner.find_devices(search);
            for (Device& device : devices) device.transport = &faulty<inner>();
            return devices;
        },
        inner.obstacle,
        inner.reach,
        [](const Device& device, const Surroundings& surroundings) -> std::unique_ptr<Interface> {
            return std::make_unique<FaultyInterface>(inner, device, surroundings);
        }};
    return wrapped;
}

}  // namespace

Table faulty_transports() {
    static const std::array table{&faulty<self::transport>(), &faulty<shm::transport>(),
                                  &faulty<tcp::transport>()};
    return table;
}

}  // namespace weft::test
