// Listening through rdmacm.
#include "transport/verbs/manager.h"

#include "transport/ip.h"
#include "transport/verbs/line.h"

namespace weft::transport::verbs {
namespace {

// Further ones are rejected, and come by socket.
constexpr std::size_t most_callers = 128;

// rdmacm would give it to any InfiniBand device, which need not work.
void refuse_loopback(const SocketAddress& address) {
    if (is_loopback_ip(address.ip())) throw Error(WEFT_ERR_UNREACHABLE, "loopback is no RDMA device");
}

class ManagedPorter final : public Porter {
public:
    ManagedPorter(const SocketAddress& address, const Office& office)
        : office_(office),
          id_(new_id(*events_)),
          watch_(office.events, watchable(events_->fd), office.alert),
          alarm_(office.events, office.alert) {
        check(rdma_bind_addr(id_.get(), const_cast<sockaddr*>(address.get())),
              "bind the address to an RDMA device");
        check(rdma_listen(id_.get(), most_callers), "listen through rdmacm");
    }

    unsigned advance(const Take& take) override {
        accept_callers();
        const unsigned left = callers_.remove_if([&](Caller& caller) { return serve(caller, take); });
        if (!callers_.empty()) alarm_.set(callers_.front().since + office_.patience);
        return left;
    }

private:
    struct Caller {
        std::unique_ptr<ManagedLine> line;
        Clock::time_point since = Clock::now();
    };

    // To destroy a caller's id rejects it.
    void accept_callers() {
        for (rdma_cm_event* event = nullptr; rdma_get_cm_event(events_.get(), &event) == 0;) {
            OwnedId id(event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? event->id : nullptr);
            rdma_ack_cm_event(event);
            try {
                if (id && callers_.size() < most_callers)
                    callers_.push_back({std::make_unique<ManagedLine>(std::move(id), office_)});
            } catch (const std::exception& error) {
                office_.log.write(LogLevel::info, "dropped a caller: %s", error.what());
            }
        }
    }

    // Returns whether the caller has been dealt with.
    bool serve(Caller& caller, const Take& take) const {
        try {
            if (const std::optional<Note> request = caller.line->hear()) {
                caller.line->leave_office();
                take(std::move(caller.line), *request);
                office_.log.write(LogLevel::info, "a client has called through rdmacm");
                return true;
            }
            if (Clock::now() < caller.since + office_.patience) return false;
            office_.log.write(LogLevel::info, "dropped a caller that said nothing");
        } catch (const std::exception& error) {
            office_.log.write(LogLevel::info, "dropped a caller: %s", error.what());
        }
        return true;
    }

    const Office office_;
    OwnedEvents events_ = new_event_channel();
    OwnedId id_;
    Watch watch_;
    Alarm alarm_;
    std::list<Caller> callers_;  // the oldest first
};

std::unique_ptr<Line> dial(const SocketAddress& server, const Office& office) {
    refuse_loopback(server);
    return std::make_unique<ManagedLine>(server, office);
}

std::unique_ptr<Porter> listen(const SocketAddress& address, const Office& office) {
    refuse_loopback(address);
    return std::make_unique<ManagedPorter>(address, office);
}

}  // namespace

constinit const ConnectionManager rdmacm{dial, listen};

}  // namespace weft::transport::verbs
