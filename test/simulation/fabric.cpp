// Simulated devices, and how their lanes begin and end.
#include "simulation/fabric.h"

#include <algorithm>
#include <map>

#include "simulation/chance.h"
#include "transport/self/transport.h"

namespace weft::simulation {

using namespace transport;
using namespace std::chrono_literals;

Fabric Fabric::current;

namespace {

class Socket final : public Interface {
public:
    Socket(const Device& device, const Surroundings& surroundings)
        : device_(device), sink_(surroundings.sink), worker_(surroundings.identity.worker) {
        all[{worker_, device.name}] = this;
    }

    ~Socket() override {
        const Scarcity none(0);
        all.erase({worker_, device_.name});
        for (auto& [worker, plug] : plugs_) plug.pull_out(Fabric::current.is_crashing);
        for (const Call& call : calls_) (*call.cable)[1].ending.note(WEFT_ERR_UNREACHABLE, "it hung up");
    }

    Bytes address() const override { return std::as_bytes(std::span(device_.name)); }
    Polling polling() const override { return Polling::cheap; }
    bool arm() override { return false; }

    // Of two calls that cross, the first counts.
    Lane& connect(const Identity& peer, Bytes /*address*/, unsigned /*path*/) override {
        if (!plugs_.contains(peer.worker)) answer(peer.worker);
        if (plugs_.contains(peer.worker)) return plugs_.at(peer.worker);
        const auto cable = std::make_shared<Cable>();
        Plug& plug = open(peer.worker, cable, true);
        const Scarcity none(0);
        if (const auto callee = all.find({peer.worker, device_.name}); callee != all.end()) {
            callee->second->calls_.push_back({worker_, cable});
        } else {
            (*cable)[1].ending.note(WEFT_ERR_UNREACHABLE, "nobody is there");
        }
        return plug;
    }

    void drop(Lane& lane) noexcept override {
        static_cast<Plug&>(lane).pull_out(device_.is_network);
        std::erase_if(plugs_, [&](const auto& entry) { return &entry.second == &lane; });
    }

    unsigned progress() override {
        if (!calls_.empty() && one_in(2)) answer(calls_[below(calls_.size())].caller);
        unsigned count = 0;
        for (auto next = plugs_.begin(); next != plugs_.end();) {
            Plug& plug = next->second;
            if (!plug.is_ready && plug.ending() == nullptr && one_in(3)) {
                plug.is_ready = true;
                sink_.lane_ready(plug.owner, plug);
                count++;
            }
            plug.flush();
            if (plug.is_ready) count += plug.deliver(sink_);
            const Ending* ending = plug.ending();
            if (ending == nullptr || one_in(2)) {
                ++next;
                continue;
            }
            sink_.lane_ended(plug.owner, plug, *ending);
            plug.pull_out(false);
            next = plugs_.erase(next);
            count++;
        }
        return count;
    }

private:
    struct Call {
        std::uint64_t caller;
        std::shared_ptr<Cable> cable;
    };

    Plug& open(std::uint64_t worker, const std::shared_ptr<Cable>& cable, bool is_caller) {
        Plug& plug = plugs_.try_emplace(worker, cable, is_caller, device_.is_network, Fabric::current.weather)
                         .first->second;
        try {
            plug.owner = sink_.lane_opened(plug, device_, worker);
        } catch (...) {
            plugs_.erase(worker);
            throw;
        }
        return plug;
    }

    // A call waits until an earlier lane to its worker has ended.
    void answer(std::uint64_t worker) {
        const auto call = std::ranges::find(calls_, worker, &Call::caller);
        if (call == calls_.end() || plugs_.contains(worker)) return;
        open(worker, call->cable, false);
        calls_.erase(call);
    }

    static inline std::map<std::pair<std::uint64_t, std::string>, Socket*> all;

    const Device& device_;
    Sink& sink_;
    const std::uint64_t worker_;
    std::map<std::uint64_t, Plug> plugs_;
    std::vector<Call> calls_;
};

extern const Transport simulated;

std::vector<Device> find_devices(Search& /*search*/) {
    const Fabric& fabric = Fabric::current;
    Profile profile{.capabilities = can::stand_alone,
                    .max_short = fabric.max_short,
                    .max_buffered = fabric.max_buffered,
                    .max_bulk = fabric.max_bulk,
                    .costs = {.latency = 150ns, .overhead = 20ns, .bandwidth = 10e9}};
    if (fabric.rails == 0) {
        profile.capabilities |= can::copy_directly | can::share_copy;
        profile.costs.direct_overhead = 1us;
        profile.costs.direct_bandwidth = 20e9;
        return {{.transport = &simulated, .name = "memory", .profile = profile}};
    }
    profile.capabilities |= can::lend;
    profile.bulk_alignment = 4 * KiB;
    std::vector<Device> devices;
    for (char rail = '0'; devices.size() < fabric.rails; rail++)
        devices.push_back({.transport = &simulated, .name = {rail}, .profile = profile, .is_network = true});
    return devices;
}

constinit const Transport simulated{
    "simulated",
    nullptr,
    15,
    find_devices,
    [](const Identity& local, const Identity& peer) {
        return local.worker == peer.worker ? "the peer is this worker" : nullptr;
    },
    [](Bytes local, Bytes peer, bool /*same_host*/) {
        return Reach{std::ranges::equal(local, peer) ? nullptr : "it is on another rail"};
    },
    [](const Device& device, const Surroundings& surroundings) -> std::unique_ptr<Interface> {
        return std::make_unique<Socket>(device, surroundings);
    }};

}  // namespace

Table transports() {
    static constexpr std::array table{&self::transport, &simulated};
    return table;
}

}  // namespace weft::simulation
