// Tagged messages as they arrive: each goes to its posted receive, or is stored until there is one.
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/tag/receive.h"

namespace weft::protocol::tag {
namespace {

using transport::Header;
using transport::Then;
using Kind = Unexpected::Kind;

Key key_of(Header envelope) { return {envelope.word, envelope.extra}; }

// With no receive left, the next message would only be copied aside, and the caller is waiting for this one.
Then after_completion(const Worker& worker) { return worker.posted.empty() ? Then::pause : Then::go_on; }

// On a lane that batches, an eager message reaches a posted receive without a copy too, and saves the round
// trip. So a receiver that keeps posting in time asks for that, up to the size where the round trip no longer
// shows.
void note_timely_receive(Peer& peer, std::size_t length) {
    constexpr unsigned enough = 4;
    constexpr SizeClasses below_2_mib = (1U << MethodChoice::class_of(2 * MiB)) - 1;
    if (peer.batches && length >= peer.limits.fragmented_eager && ++peer.timely_receives >= enough)
        peer.advise_eager(below_2_mib);
}

// The advice to send eagerly costs another copy when receives come late, or into GPU memory. Timely ones
// renew it.
void note_late_receive(Peer& peer, std::size_t length) {
    if (length < peer.limits.fragmented_eager) return;
    peer.timely_receives = 0;
    peer.advise_eager(0);
}

[[gnu::noinline]] Then take_eager(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Worker& worker = peer.worker;
    prefetch_start(payload, size);
    Request* receive = worker.posted.take(key_of(header));
    if (receive == nullptr) {
        copy_bytes(worker.unexpected.add(key_of(header), Kind::eager, size, &peer).data, payload, size);
        worker.flow_control.note_stored(peer);
        peer.counters.received_eager.count(size);
        peer.counters.unexpected.count(size);
        return Then::go_on;
    }
    peer.counters.received_eager.count(size);
    const Status fit = describe(receive->info, key_of(header), size, receive->payload.length());
    worker.requests.complete(*receive, receive->payload.unpack(0, payload, size) ? fit : WEFT_ERR_DATATYPE);
    return after_completion(worker);
}

}  // namespace

// The common case makes no call, and so saves no register.
Then on_eager(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Worker& worker = peer.worker;
    Request* receive = worker.posted.oldest_if_matching(key_of(header));
    if (receive == nullptr || size > most_inline_copy || size > receive->payload.length() ||
        !receive->payload.is_contiguous()) [[unlikely]] {
        return take_eager(peer, header, payload, size);
    }
    // Loads first: where store bypass is disabled, as in many virtual machines, each waits for earlier
    // stores.
    weft_tag_info_t* info = receive->info;
    std::byte* buffer = receive->payload.bytes();
    const Then then = worker.posted.has_only(*receive) ? Then::pause : Then::go_on;
    peer.counters.received_eager.count(size);
    if (receive->callback != nullptr) {
        worker.requests.move_to_callbacks(*receive);
        copy_bytes(buffer, payload, size);
        describe(info, key_of(header), size, size);
        return then;
    }
    receive->unlink();
    copy_bytes(buffer, payload, size);
    describe(info, key_of(header), size, size);
    worker.requests.complete(*receive);
    return then;
}

Then on_eager_start(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Worker& worker = peer.worker;
    const std::size_t length = wire::read<wire::EagerStart>(payload, size).length;
    wire::require(!peer.assembly.is_open() && length != 0 && length <= PTRDIFF_MAX);
    if (Request* receive = worker.posted.take(key_of(header))) {
        receive->stage = Stage::assembling;
        receive->peer = &peer;
        receive->result = describe(receive->info, key_of(header), length, receive->payload.length());
        peer.assembly = {.receive = receive, .length = length};
        if (receive->payload.is_on_gpu()) {
            note_late_receive(peer, length);
        } else if (peer.method_choice && length >= peer.limits.fragmented_eager) {
            // It came eagerly on this side's advice, and stands for the staged method.
            peer.assembly.start = Clock::now();
            rendezvous::begin_timing(peer, length, CopyMethod::staged, peer.assembly.start);
        }
    } else {
        peer.assembly = {.unexpected = &worker.unexpected.add(key_of(header), Kind::eager, length, &peer),
                         .length = length};
        note_late_receive(peer, length);
        worker.flow_control.note_stored(peer);
        peer.counters.unexpected.count(length);
    }
    peer.counters.received_eager.count(length);
    return Then::go_on;
}

std::byte* place_eager_more(Peer& peer, Header /*header*/, std::size_t size) {
    const Assembly& assembly = peer.assembly;
    if (!assembly.is_open() || size > assembly.length - assembly.offset) return nullptr;
    if (assembly.receive != nullptr) return assembly.receive->payload.place_for(assembly.offset, size);
    const Unexpected& message = *assembly.unexpected;
    return assembly.offset + size <= message.capacity ? message.data + assembly.offset : nullptr;
}

Then on_eager_more(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    prefetch_start(payload, size);
    Assembly& assembly = peer.assembly;
    wire::require(assembly.is_open() && size <= assembly.length - assembly.offset);
    if (header.extra != wire::good) {
        end_assembly(peer, WEFT_ERR_DATATYPE);
        return Then::go_on;
    }
    Request* receive = assembly.receive;
    if (payload != place_eager_more(peer, header, size)) {
        if (receive == nullptr) {
            peer.worker.unexpected.make_room(*assembly.unexpected, assembly.offset, assembly.offset + size);
            peer.worker.flow_control.note_stored(peer);
            copy_bytes(assembly.unexpected->data + assembly.offset, payload, size);
        } else {
            receive->unpack(assembly.offset, payload, size);
        }
    }
    assembly.offset += size;
    if (assembly.is_open()) return Then::go_on;
    if (assembly.start != Clock::time_point{}) peer.method_choice->end(assembly.start, Clock::now());
    assembly = {};
    if (receive == nullptr) return Then::go_on;
    peer.worker.requests.complete(*receive);
    return after_completion(peer.worker);
}

void end_assembly(Peer& peer, Status why) {
    const Assembly assembly = std::exchange(peer.assembly, {});
    if (assembly.receive != nullptr) {
        assembly.receive->cause = peer.end_cause();
        peer.worker.requests.complete(*assembly.receive, why);
    }
    if (assembly.unexpected != nullptr) {
        assembly.unexpected->kind = Kind::broken;
        assembly.unexpected->failure = why;
    }
}

Then on_announce(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Worker& worker = peer.worker;
    const auto announce = wire::read<wire::Announce>(payload, size);
    const std::byte* attached = size > sizeof announce ? payload + sizeof announce : nullptr;
    wire::require(attached == nullptr || announce.length == size - sizeof announce);
    worker.requests.reserve_id();
    if (Request* receive = worker.posted.take(key_of(header))) {
        receive->result = describe(receive->info, key_of(header), announce.length, receive->payload.length());
        if (!receive->payload.is_on_gpu()) note_timely_receive(peer, announce.length);
        peer.counters.received_rendezvous.count(announce.length);
        rendezvous::accept(peer, *receive, announce, attached);
        return after_completion(worker);
    }
    Unexpected& message = worker.unexpected.add(
        key_of(header), attached != nullptr ? Kind::attached : Kind::announced, announce.length, &peer);
    if (peer.batches) note_late_receive(peer, announce.length);
    peer.counters.received_rendezvous.count(announce.length);
    peer.counters.unexpected.count(announce.length);
    message.send = announce.send;
    if (attached != nullptr) {
        copy_bytes(message.data, attached, announce.length);
        worker.flow_control.note_stored(peer);
    } else {
        message.address = announce.address;
    }
    return Then::go_on;
}

// If a receive or a probe has taken the message, its answer will settle the send instead.
Then on_revoke(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Worker& worker = peer.worker;
    const RequestId send = wire::read<wire::Revoke>(payload, size).send;
    if (Unexpected* message = worker.unexpected.find_announcement(key_of(header), peer, send)) {
        peer.tell(worker.requests.start_notice(), wire::dropped, {send, -WEFT_ERR_CANCELED});
        worker.unexpected.unlist(*message);
        worker.unexpected.free(*message);
        worker.flow_control.note_freed();
    }
    return Then::go_on;
}

}  // namespace weft::protocol::tag
