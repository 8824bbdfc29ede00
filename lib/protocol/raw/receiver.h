// Takes packets from the transport to their handlers: in place, or through a receive buffer if the handler
// may keep them or cannot run on this thread. Without a free buffer a packet stays in its lane.
#pragma once

#include "protocol/raw/buffers.h"
#include "protocol/raw/link.h"

namespace weft::protocol::raw {

class Receiver {
public:
    Receiver(Interface& interface, const Placement& placement, std::size_t most_buffers);

    static void install(transport::Sink& sink);

    void set_handler(unsigned id, weft_packet_handler_t callback, const weft_handler_params_t& params);
    Status release(const void* data);

    bool has_set_aside() const { return !aside_.empty(); }
    unsigned deliver_set_aside();
    void drop_set_aside() noexcept;

    Runner runner = Runner::progress;

private:
    struct Handler {
        weft_packet_handler_t callback = nullptr;
        void* user_data = nullptr;
        bool is_plain = false;  // it is there, and keeps nothing
        bool keeps = false;
        bool is_async = false;
        std::size_t set_aside = 0;
    };

    struct Aside {
        transport::Header header;
        Buffer* buffer;
        std::size_t size;
    };

    static transport::Then on_packet(void* owner, transport::Header header, const std::byte* payload,
                                     std::size_t size);
    transport::Then take_detour(Link& link, transport::Header header, const std::byte* payload,
                                std::size_t size);
    bool must_set_aside(const Link& link, transport::Header header) const;
    Buffer& copy_to_buffer(Link& link, const std::byte* payload, std::size_t size);
    Aside take_aside();
    void give_back(Buffer& buffer);
    void deliver(Link& link, transport::Header header, const std::byte* data, std::size_t size,
                 Buffer* buffer);
    [[gnu::cold]] void drop(Link& link, const weft_packet_t& packet);
    [[gnu::cold]] void warn_of_keeping();

    const Placement placement_;
    const std::size_t most_size_;
    Fifo<Aside> aside_;
    bool has_stalled_ = false;
    unsigned async_handlers_ = 0;
    Interface& interface_;
    Buffers buffers_;
    Buffers realigned_;  // one, outside the cap, since nobody can keep it
    std::array<Handler, packet_ids> handlers_{};
};

}  // namespace weft::protocol::raw
