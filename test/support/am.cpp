// Recording active messages.
#include "support/am.h"

#include <stdexcept>

namespace weft::test {

void Recorder::serve(const Node& node, std::uint16_t id, std::uint64_t flags) {
    const weft_handler_params_t params{sizeof params, flags, this};
    EXPECT_EQ(weft_am_set_handler(node.worker, id, handle, &params), WEFT_OK);
}

// Every test thereby checks what holds for all messages.
Status Recorder::handle(void* self, const weft_am_message_t* message) {
    auto& recorder = *static_cast<Recorder*>(self);
    Delivery& delivery = recorder.seen.emplace_back(Delivery{*message, {}, {}});
    delivery.header_copy.assign(static_cast<const char*>(message->header), message->header_length);
    EXPECT_NE(message->handle, 0);
    if (delivery.is_rendezvous())
        EXPECT_TRUE(message->data == nullptr && delivery.is_keepable());
    else
        delivery.data_copy.assign(static_cast<const char*>(message->data), message->length);
    if (recorder.then) return recorder.then(delivery);
    return delivery.is_rendezvous() ? WEFT_IN_PROGRESS : WEFT_OK;
}

Delivery Recorder::next() {
    if (!progress_until([this] { return !seen.empty(); })) throw std::runtime_error("no message came");
    Delivery oldest = std::move(seen.front());
    seen.pop_front();
    return oldest;
}

bool brings(Node& receiver, const Delivery& message, std::uint64_t seed, std::size_t size, Layout layout) {
    if (!message.is_rendezvous()) return message.holds(seed, size);
    Buffer buffer(size + 5, 0, layout);
    return wait(receiver.receive_am(message.handle, buffer)) == WEFT_OK && message.length == size &&
           buffer.holds(seed, size);
}

}  // namespace weft::test
