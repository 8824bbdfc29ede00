// Delivering packets, setting them aside, and taking their buffers back.
#include "protocol/raw/receiver.h"

#include <cstdio>

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {
namespace {

using transport::Header;
using transport::Then;

[[noreturn, gnu::cold]] Then on_stranger(void* /*owner*/, Header /*header*/, const std::byte* /*payload*/,
                                         std::size_t /*size*/) {
    throw Error(WEFT_ERR_PROTOCOL, "it sent a message that is no packet, or is too long");
}

weft_packet_t packet_of(Link& link, Header header, const std::byte* data, std::size_t size) {
    return {sizeof(weft_packet_t),    id_of(header), 0, header.word, const_cast<std::byte*>(data), size,
            link.answering().handle()};
}

}  // namespace

Receiver::Receiver(Interface& interface, const Placement& placement, std::size_t most_buffers)
    : placement_(placement),
      most_size_(interface.device.profile.max_buffered),
      interface_(interface),
      buffers_(placement, most_size_, most_buffers, interface.context.settings.unexpected_budget),
      realigned_(placement, most_size_, 1, 0) {}

void Receiver::install(transport::Sink& sink) {
    sink.handlers.fill(on_stranger);
    sink.handlers[packet_message] = on_packet;
}

void Receiver::set_handler(unsigned id, weft_packet_handler_t callback, const weft_handler_params_t& params) {
    Handler& handler = handlers_[id];
    const std::uint64_t flags = callback != nullptr ? params.flags : 0;
    const bool keeps = (flags & WEFT_HANDLER_KEEP) != 0;
    const bool is_async = (flags & WEFT_HANDLER_ASYNC) != 0;
    if (is_async) {
        interface_.deputy.add_duty();
        interface_.deputy.note_work();
    }
    if (handler.is_async) interface_.deputy.remove_duty();
    async_handlers_ += (is_async ? 1 : 0) - (handler.is_async ? 1 : 0);
    handler = {callback, params.user_data, callback != nullptr && !keeps, keeps, is_async, handler.set_aside};
    if (std::exchange(has_stalled_, false)) interface_.note_work();
}

Then Receiver::on_packet(void* owner, Header header, const std::byte* payload, std::size_t size) {
    Link& link = *static_cast<Link*>(owner);
    Receiver& self = link.interface.receiver;
    const Handler& handler = self.handlers_[id_of(header)];
    if (!handler.is_plain || self.runner != Runner::progress || link.interface.tracer.is_on() ||
        !self.placement_.suits(payload) || size > self.most_size_) [[unlikely]]
        return self.take_detour(link, header, payload, size);
    link.received.received_eager.count(size);
    const weft_packet_t packet = packet_of(link, header, payload, size);
    if (handler.callback(handler.user_data, &packet) == WEFT_IN_PROGRESS) [[unlikely]]
        self.warn_of_keeping();
    return Then::go_on;
}

[[gnu::noinline]] Then Receiver::take_detour(Link& link, Header header, const std::byte* payload,
                                             std::size_t size) {
    if (size > most_size_) on_stranger(&link, header, payload, size);
    Handler& handler = handlers_[id_of(header)];
    const bool sets_aside = runner == Runner::helper && must_set_aside(link, header);
    if ((sets_aside || handler.keeps) && buffers_.are_used_up()) {
        has_stalled_ = true;
        return Then::again;
    }
    if (runner == Runner::arming) {
        interface_.note_work();
        return Then::again;
    }
    if (sets_aside) {
        aside_.make_room();
        aside_.push({header, &copy_to_buffer(link, payload, size), size});
        if (link.set_aside++ == 0) link.first_epoch_aside = epoch_of(header);
        handler.set_aside++;
    } else if (handler.keeps) {
        Buffer& buffer = copy_to_buffer(link, payload, size);
        deliver(link, header, buffer.data, size, &buffer);
    } else if (!placement_.suits(payload)) {
        Buffer& buffer = realigned_.take();
        realigned_.give_back(buffer);
        copy_bytes(buffer.data, payload, size);
        deliver(link, header, buffer.data, size, nullptr);
    } else {
        deliver(link, header, payload, size, nullptr);
    }
    return Then::go_on;
}

// An asynchronous packet may overtake others, but neither one with its own id nor a fence.
bool Receiver::must_set_aside(const Link& link, Header header) const {
    const Handler& handler = handlers_[id_of(header)];
    // A program that has not asked for the helper may set its handlers any time before it makes progress.
    if (handler.callback == nullptr) return async_handlers_ == 0;
    return !handler.is_async || handler.set_aside != 0 || link.has_aside_before(epoch_of(header));
}

Buffer& Receiver::copy_to_buffer(Link& link, const std::byte* payload, std::size_t size) {
    Buffer& buffer = buffers_.take();
    copy_bytes(buffer.data, payload, size);
    buffer.link = &link;
    link.buffers++;
    return buffer;
}

void Receiver::give_back(Buffer& buffer) {
    buffer.is_kept = false;
    buffers_.give_back(buffer);
    if (--buffer.link->buffers == 0 && buffer.link->has_failed()) interface_.links.attend_to(*buffer.link);
    if (std::exchange(has_stalled_, false)) interface_.note_work();
}

// A keepable buffer is the program's from the start, so that the handler may release it too.
void Receiver::deliver(Link& link, Header header, const std::byte* data, std::size_t size, Buffer* buffer) {
    const Handler handler = handlers_[id_of(header)];
    const bool is_keepable = handler.keeps && buffer != nullptr;
    weft_packet_t packet = packet_of(link, header, data, size);
    if (is_keepable) {
        packet.flags = WEFT_AM_KEEPABLE;
        buffer->is_kept = true;
    }
    link.received.received_eager.count(size);
    if (interface_.tracer.is_on()) interface_.tracer.show(WEFT_RECEIVED, packet);
    if (handler.callback == nullptr) drop(link, packet);
    const bool wants_to_keep =
        handler.callback != nullptr && handler.callback(handler.user_data, &packet) == WEFT_IN_PROGRESS;
    if (wants_to_keep && !is_keepable) warn_of_keeping();
    if (is_keepable ? buffer->is_kept && !wants_to_keep : buffer != nullptr) give_back(*buffer);
}

Status Receiver::release(const void* data) {
    Buffer* buffer = buffers_.find(data);
    if (buffer == nullptr || !buffer->is_kept) {
        return report(
            WEFT_ERR_INVALID_ARGUMENT,
            "this is not the data of a packet that the interface's handlers have kept, or it has been "
            "released already; release each packet->data once");
    }
    give_back(*buffer);
    return WEFT_OK;
}

Receiver::Aside Receiver::take_aside() {
    const Aside aside = aside_.pop();
    aside.buffer->link->set_aside--;
    handlers_[id_of(aside.header)].set_aside--;
    return aside;
}

[[gnu::noinline]] unsigned Receiver::deliver_set_aside() {
    unsigned count = 0;
    for (; has_set_aside(); count++) {
        const auto [header, buffer, size] = take_aside();
        deliver(*buffer->link, header, buffer->data, size, buffer);
    }
    return count;
}

void Receiver::drop_set_aside() noexcept {
    while (has_set_aside()) give_back(*take_aside().buffer);
}

void Receiver::drop(Link& link, const weft_packet_t& packet) {
    link.received.unexpected.count(packet.length);
    std::array<char, 128> sentence{};
    std::snprintf(
        sentence.data(), sentence.size(),
        "packets with id %u are dropped, since it has no handler; call weft_interface_set_handler first",
        packet.id);
    interface_.context.log.warn_once(sentence.data());
}

void Receiver::warn_of_keeping() {
    interface_.context.log.warn_once(
        "a handler returned WEFT_IN_PROGRESS for a packet that is not keepable, so its data is gone; set the "
        "handler with WEFT_HANDLER_KEEP");
}

}  // namespace weft::protocol::raw
