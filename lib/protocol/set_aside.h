// Messages that the helper thread has taken out of their lanes, to reach the accesses behind them. The owner
// handles them before it polls again, so nothing changes its order.
#pragma once

#include <deque>

#include "protocol/peer.h"

namespace weft::protocol {

class SetAside {
public:
    SetAside(Worker& worker, transport::Sink& sink) : worker_(worker), sink_(sink) {}

    // While it lasts, the sink handles nothing that could run the program's code, or match a message.
    class Diversion {
    public:
        explicit Diversion(SetAside& set_aside);
        Diversion(const Diversion&) = delete;
        Diversion& operator=(const Diversion&) = delete;
        ~Diversion();

    private:
        SetAside& set_aside_;
        decltype(transport::Sink::handlers) handlers_;
        decltype(transport::Sink::placers) placers_;

        friend class SetAside;
    };

    bool empty() const { return messages_.empty(); }

    // Returns their number. If it throws, the rest stays.
    unsigned handle_all();

private:
    struct Message {
        Peer* peer;
        transport::Header header;
        transport::MessageId id;
        std::vector<std::byte> payload;
    };

    template <transport::MessageId id>
    static transport::Then divert(void* owner, transport::Header header, const std::byte* payload,
                                  std::size_t size);
    transport::Then take(Peer& peer, transport::MessageId id, transport::Header header,
                         transport::Bytes payload);

    Worker& worker_;
    transport::Sink& sink_;
    const Diversion* diversion_ = nullptr;
    std::deque<Message> messages_;
    std::size_t bytes_ = 0;
};

}  // namespace weft::protocol
