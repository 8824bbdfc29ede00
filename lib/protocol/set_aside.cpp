// Setting messages aside, and handling them later.
#include "protocol/set_aside.h"

#include "protocol/worker.h"

namespace weft::protocol {
namespace {

using transport::Header;
using transport::MessageId;
using transport::Then;

// Whatever the budget, a few messages must not hold accesses up.
constexpr std::size_t least_budget = 1 * MiB;

constexpr std::size_t cost_per_message = 96;

constexpr bool is_access(MessageId id) { return id >= wire::rma_put && id <= wire::rma_ask; }
constexpr bool is_reply(MessageId id) { return id >= wire::rma_ack && id <= wire::rma_refused; }

std::byte* no_place(void* /*owner*/, Header /*header*/, std::size_t /*size*/) { return nullptr; }

}  // namespace

template <MessageId id>
Then SetAside::divert(void* owner, Header header, const std::byte* payload, std::size_t size) {
    Peer& peer = *static_cast<Peer*>(owner);
    return peer.worker.set_aside.take(peer, id, header, {payload, size});
}

SetAside::Diversion::Diversion(SetAside& set_aside)
    : set_aside_(set_aside), handlers_(set_aside.sink_.handlers), placers_(set_aside.sink_.placers) {
    static constexpr auto diverted = []<std::size_t... ids>(std::index_sequence<ids...>) {
        return std::array{divert<ids>...};
    }
    (std::make_index_sequence<transport::message_ids>());
    transport::Sink& sink = set_aside.sink_;
    for (MessageId id = 0; id < transport::message_ids; id++) {
        if (is_access(id)) continue;
        sink.handlers[id] = diverted[id];
        if (sink.placers[id] != nullptr) sink.placers[id] = no_place;
    }
    set_aside.diversion_ = this;
}

SetAside::Diversion::~Diversion() {
    set_aside_.sink_.handlers = handlers_;
    set_aside_.sink_.placers = placers_;
    set_aside_.diversion_ = nullptr;
}

Then SetAside::take(Peer& peer, MessageId id, Header header, transport::Bytes payload) {
    if (is_reply(id) && peer.set_aside == 0 && !peer.origin.unpacks())
        return diversion_->handlers_[id](&peer, header, payload.data(), payload.size());
    if (bytes_ > std::max(worker_.context.settings.unexpected_budget, least_budget)) return Then::again;
    messages_.push_back({&peer, header, id, {payload.begin(), payload.end()}});
    bytes_ += payload.size() + cost_per_message;
    peer.set_aside++;
    return Then::go_on;
}

unsigned SetAside::handle_all() {
    unsigned count = 0;
    for (; !messages_.empty(); count++) {
        const Message& message = messages_.front();
        Peer& peer = *message.peer;
        // Handlers take a null payload for one that has no place.
        const std::byte nothing{};
        try {
            if (!peer.has_ended()) {
                sink_.handlers[message.id](&peer, message.header,
                                           message.payload.empty() ? &nothing : message.payload.data(),
                                           message.payload.size());
            }
        } catch (const Error& error) {
            peer.end(WEFT_ERR_PROTOCOL, error.what());
        }
        peer.set_aside--;
        bytes_ -= message.payload.size() + cost_per_message;
        messages_.pop_front();
    }
    return count;
}

}  // namespace weft::protocol
