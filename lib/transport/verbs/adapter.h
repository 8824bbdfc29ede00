// An open RDMA device, which a context's workers and both transports share: one protection domain, and the
// device's asynchronous events.
#pragma once

#include <atomic>
#include <mutex>

#include "transport/device.h"
#include "transport/verbs/handles.h"

namespace weft::transport::verbs {

class Loopback;
struct Port;

class Adapter final : public memory::Adapter {
public:
    Adapter(ibv_device& device, const Search& search);
    ~Adapter() override;

    memory::Pin enrol(memory::Range range, unsigned access) noexcept override;
    memory::Pin enrol_gpu(memory::Range pages, const memory::AdapterView& view) noexcept override;
    bool open_atomics() override;
    std::optional<std::uint64_t> update(memory::WordUpdate update, std::uint64_t address,
                                        std::uint32_t remote_key) noexcept override;

    ibv_context* context() const { return context_.get(); }
    ibv_pd* domain() const { return domain_.get(); }
    bool has_atomics() const { return limits.atomic_cap != IBV_ATOMIC_NONE; }

    // Logs what has happened, and notes it for these two.
    void read_events() noexcept;
    bool has_failed() const { return has_failed_; }
    bool was_seen_down(unsigned port) const { return ports_down_[port]; }

    // Asks the device.
    bool is_down(unsigned port) const;

    ibv_device_attr limits{};
    std::vector<Port> ports;                                     // that work
    std::vector<std::pair<std::string, std::string>> obstacles;  // the others' names, each with why not
    const Settings& settings;
    Log& log;
    memory::PinCache& pins;

private:
    Owned<ibv_context, ibv_close_device> context_;
    Owned<ibv_pd, ibv_dealloc_pd> domain_;
    std::atomic<bool> has_failed_ = false;
    std::array<std::atomic<bool>, UINT8_MAX + 1> ports_down_{};
    std::mutex loopback_mutex_;
    std::unique_ptr<Loopback> loopback_;
};

}  // namespace weft::transport::verbs
