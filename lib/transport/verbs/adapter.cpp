// Opening a device, registering memory with it, and its events.
#include "transport/verbs/adapter.h"

#include "base/text.h"
#include "memory/gpu/driver.h"
#include "transport/verbs/loopback.h"

namespace weft::transport::verbs {
namespace {

// A registration, and the verbs object that it stands for.
struct Enrolment : memory::Registration {
    Owned<ibv_mr, ibv_dereg_mr> region;
};

memory::Pin pin_of(memory::Range range, ibv_mr* registered) noexcept {
    Owned<ibv_mr, ibv_dereg_mr> region(registered);
    if (!region) return nullptr;
    try {
        return std::make_shared<Enrolment>(Enrolment{{range, region->lkey, region->rkey}, std::move(region)});
    } catch (const std::bad_alloc&) {
        errno = EAGAIN;
        return nullptr;
    }
}

// Relaxed ordering is not asked for: fences and the polled rings count on writes landing in order.
unsigned flags_for(unsigned access) {
    const auto flag = [&](Adapter::Access wanted, unsigned given) {
        return (access & wanted) != 0 ? given : 0;
    };
    return flag(Adapter::local_write, IBV_ACCESS_LOCAL_WRITE) |
           flag(Adapter::remote_read, IBV_ACCESS_REMOTE_READ) |
           flag(Adapter::remote_write, IBV_ACCESS_REMOTE_WRITE) |
           flag(Adapter::remote_atomic, IBV_ACCESS_REMOTE_ATOMIC) |
           flag(Adapter::on_demand, IBV_ACCESS_ON_DEMAND);
}

}  // namespace

Adapter::Adapter(ibv_device& device, const Search& search)
    : memory::Adapter(ibv_get_device_name(&device)),
      settings(search.settings),
      log(search.log),
      pins(search.pins),
      context_(made(ibv_open_device(&device), "open the RDMA device")),
      domain_(made(ibv_alloc_pd(context()), "create a protection domain")) {
    ibv_device_attr_ex found{};
    check(ibv_query_device_ex(context(), nullptr, &found), "query the RDMA device");
    limits = found.orig_attr;
    constexpr unsigned needed = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
    pages_on_demand = (found.odp_caps.general_caps & IBV_ODP_SUPPORT) != 0 &&
                      (found.odp_caps.per_transport_caps.rc_odp_caps & needed) == needed;
    fcntl(context()->async_fd, F_SETFL, O_NONBLOCK);
    for (unsigned number = 1; number <= limits.phys_port_cnt; number++) {
        try {
            ports.push_back(Port::examine(*this, number));
        } catch (const Error& error) {
            obstacles.emplace_back(Port::name_of(*this, number), error.what());
        }
    }
}

Adapter::~Adapter() { pins.forget(*this); }

memory::Pin Adapter::enrol(memory::Range range, unsigned access) noexcept {
    return pin_of(range, ibv_reg_mr_iova2(domain(), reinterpret_cast<void*>(range.begin), range.size(),
                                          range.begin, flags_for(access)));
}

memory::Pin Adapter::enrol_gpu(memory::Range pages, const memory::AdapterView& view) noexcept {
    const unsigned flags = flags_for(local_write | remote_read);
    ibv_mr* region = view.dma_buf ? ibv_reg_dmabuf_mr(domain(), 0, pages.size(), pages.begin,
                                                      view.dma_buf.get(), static_cast<int>(flags))
                                  : nullptr;
    if (region == nullptr)
        region = ibv_reg_mr_iova2(domain(), reinterpret_cast<void*>(view.address), pages.size(), pages.begin,
                                  flags);
    return pin_of(pages, region);
}

bool Adapter::open_atomics() {
    const std::lock_guard lock(loopback_mutex_);
    try {
        if (!loopback_ && has_atomics()) loopback_ = std::make_unique<Loopback>(*this, ports.front());
    } catch (const Error& error) {
        log.warn_once(format("%s does no atomics: %s", name.c_str(), error.what()).c_str());
    }
    return loopback_ != nullptr;
}

std::optional<std::uint64_t> Adapter::update(memory::WordUpdate update, std::uint64_t address,
                                             std::uint32_t remote_key) noexcept {
    const std::lock_guard lock(loopback_mutex_);
    return loopback_->update(update, {address, remote_key});
}

bool Adapter::is_down(unsigned port) const {
    ibv_port_attr state{};
    return ibv_query_port(context(), port, &state) != 0 || state.state != IBV_PORT_ACTIVE;
}

// Each is acknowledged at once, since destroying a queue waits for that. A queue pair's own errors show in
// its next completion.
void Adapter::read_events() noexcept {
    for (ibv_async_event event{}; ibv_get_async_event(context(), &event) == 0; ibv_ack_async_event(&event)) {
        const auto port = static_cast<std::uint8_t>(event.element.port_num);
        switch (event.event_type) {
        case IBV_EVENT_PORT_ERR:
            ports_down_[port] = true;
            log.write(LogLevel::warn, "%s:%u is down; its peers fail unless it is back within seconds",
                      name.c_str(), port);
            break;
        case IBV_EVENT_PORT_ACTIVE:
            ports_down_[port] = false;
            log.write(LogLevel::info, "%s:%u is up", name.c_str(), port);
            break;
        case IBV_EVENT_LID_CHANGE:
            log.write(LogLevel::warn, "%s:%u has a new LID, which its peers do not know; start the job again",
                      name.c_str(), port);
            break;
        case IBV_EVENT_DEVICE_FATAL: has_failed_ = true; break;
        default: log.write(LogLevel::info, "%s: %s", name.c_str(), ibv_event_type_str(event.event_type));
        }
    }
}

}  // namespace weft::transport::verbs
