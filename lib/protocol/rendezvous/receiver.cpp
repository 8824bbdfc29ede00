// The receiver's side of a rendezvous: it picks a method, pulls what it can, answers, and awaits the rest.
#include "protocol/rendezvous/claims.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::rendezvous {
namespace {

using transport::Header;
using transport::Side;
using transport::Then;

// Asking for no more than keeps the sender busy lets a change of method take effect soon.
constexpr std::size_t most_bytes_awaited = 128 * KiB;

void choose_method(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    const std::optional<CopyMethod> pinned = peer.worker.context.settings.copy_method;
    const bool can_share = (peer.profile->capabilities & transport::can::share_copy) != 0;
    if (transfer.remote_address == 0 || !receive.payload.is_contiguous() || pinned == CopyMethod::staged ||
        (!pinned && (transfer.length < MethodChoice::least_length || peer.needs_short_steps())) ||
        !peer.lane->can_copy_directly()) {
        transfer.method = CopyMethod::staged;
    } else if (!can_share) {
        transfer.method = CopyMethod::receiver;
    } else if (pinned) {
        transfer.method = *pinned;
    } else {
        if (!peer.method_choice) peer.method_choice = std::make_unique<MethodChoice>();
        transfer.start = Clock::now();
        transfer.method = begin_timing(peer, transfer.length, std::nullopt, transfer.start);
    }
}

void begin(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    choose_method(peer, receive);
    peer.worker.context.log.write(LogLevel::debug, "%zu bytes from %s, copy method %s", transfer.length,
                                  peer.name.c_str(),
                                  copy_method_names[static_cast<std::size_t>(transfer.method)]);
    receive.stage = transfer.method == CopyMethod::staged ? Stage::answering : Stage::pulling;
    if (transfer.method != CopyMethod::both) return;
    transfer.round = Claims(*peer.lane->shared_word(Side::local), transfer.length).open();
    // If the lane is full the sender does not hear of it, and this side claims every chunk.
    peer.send(wire::share, {transfer.remote_id, 0},
              wire::Share{transfer.id, reinterpret_cast<std::uint64_t>(receive.payload.bytes()),
                          transfer.length, transfer.round});
}

void pull_chunk(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    const auto next_chunk = [&]() -> Range {
        if (transfer.method == CopyMethod::receiver) {
            return {transfer.offset, std::min(transfer.offset + 2 * largest_chunk, transfer.length)};
        }
        return Claims(*peer.lane->shared_word(Side::local), transfer.length).from_front(transfer.round);
    };
    const Range chunk = next_chunk();
    if (chunk.size() != 0 && chunk.begin == transfer.offset && chunk.size() <= transfer.unsettled &&
        peer.lane->read_peer(receive.payload.bytes() + chunk.begin, transfer.remote_address + chunk.begin,
                             chunk.size())) {
        transfer.offset = chunk.end;
        transfer.unsettled -= chunk.size();
        if (transfer.unsettled != 0) return;
    }
    // After a refusal the sender may go on claiming until the answer comes; it stages what is left then.
    receive.stage = Stage::answering;
}

bool answer(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    if (!peer.send(wire::answer, {transfer.remote_id, transfer.in_any_order ? 1U : 0U},
                   wire::Answer{transfer.id, transfer.offset, transfer.length})) {
        return false;
    }
    receive.unlink();
    receive.stage = Stage::awaiting;
    if (transfer.method == CopyMethod::staged) peer.bytes_awaited += transfer.unsettled;
    if (transfer.unsettled == 0) finish_receive(receive);
    return true;
}

Then settle(Peer& peer, Request& receive, std::size_t bytes) {
    receive.transfer.unsettled -= bytes;
    if (receive.stage != Stage::awaiting) return Then::go_on;
    if (receive.transfer.method == CopyMethod::staged) peer.bytes_awaited -= bytes;
    if (receive.transfer.unsettled != 0)
        return peer.pulls.empty() && !peer.needs_short_steps() ? Then::go_on : Then::pause;
    finish_receive(receive);
    return Then::pause;
}

}  // namespace

void accept(Peer& peer, Request& receive, const wire::Announce& announce, const std::byte* attached) {
    const std::size_t length = attached != nullptr ? 0 : std::min(announce.length, receive.payload.length());
    if (attached != nullptr && !receive.payload.unpack(0, attached, announce.length))
        receive.result = WEFT_ERR_DATATYPE;
    receive.peer = &peer;
    receive.transfer = {.id = 0,
                        .remote_id = announce.send,
                        .remote_address = announce.address,
                        .length = length,
                        .offset = 0,
                        .end = length,
                        .unsettled = length,
                        .round = 0,
                        .start = {},
                        .method = CopyMethod::staged,
                        .in_any_order = receive.payload.is_contiguous()};
    peer.worker.requests.assign_id(receive);
    peer.enqueue(peer.pulls, receive, length == 0 ? Stage::answering : Stage::matched);
    // A synchronous sender waits for this, and the caller may not make progress for a long time.
    if (length == 0) answer(peer, receive);
}

unsigned pull(Peer& peer) {
    unsigned count = 0;
    for (; !peer.pulls.empty(); count++) {
        Request& receive = peer.pulls.front();
        if (receive.stage == Stage::matched) {
            if (peer.bytes_awaited > most_bytes_awaited && !peer.lends) break;
            begin(peer, receive);
        }
        if (receive.stage == Stage::pulling) {
            pull_chunk(peer, receive);
            if (receive.stage == Stage::answering) answer(peer, receive);
            return count + 1;
        }
        if (!answer(peer, receive)) break;
    }
    return count;
}

CopyMethod begin_timing(Peer& peer, std::size_t length, std::optional<CopyMethod> given,
                        Clock::time_point now) {
    const bool crossed = std::exchange(peer.sent_while_receiving, false);
    const Traffic traffic = crossed || peer.large_sends != 0 ? Traffic::exchange : Traffic::one_way;
    const CopyMethod method = peer.method_choice->begin(length, traffic, given, now);
    peer.advise({peer.advice_wanted.throttle, peer.method_choice->worth_sending_eagerly()});
    return method;
}

void finish_receive(Request& receive) {
    const Transfer& transfer = receive.transfer;
    if (receive.is_queued()) receive.unlink();
    if (transfer.start != Clock::time_point{}) receive.peer->method_choice->end(transfer.start, Clock::now());
    receive.worker->requests.release_id(receive);
    receive.worker->requests.complete(receive);
}

Then on_pushed(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const std::size_t length = wire::read<wire::Pushed>(payload, size).length;
    Request* receive = peer.worker.requests.find(header.word, peer);
    if (receive == nullptr) return Then::go_on;
    wire::require(receive->stage >= Stage::pulling && receive->transfer.method == CopyMethod::both &&
                  length <= receive->transfer.unsettled);
    return settle(peer, *receive, length);
}

Then on_data(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    prefetch_start(payload, size);
    Request* receive = peer.worker.requests.find(header.word, peer);
    if (receive == nullptr) return Then::go_on;
    wire::require(receive->stage == Stage::awaiting);
    Transfer& transfer = receive->transfer;
    if (header.extra != wire::good) {
        receive->result = WEFT_ERR_DATATYPE;
        return settle(peer, *receive, transfer.unsettled);
    }
    size = std::min(size, transfer.unsettled);
    if (receive->result != WEFT_ERR_DATATYPE && !receive->payload.unpack(transfer.offset, payload, size)) {
        receive->result = WEFT_ERR_DATATYPE;
    }
    transfer.offset += size;
    return settle(peer, *receive, size);
}

std::byte* place_stripe(Peer& peer, Header header, std::size_t size) {
    const Request& receive = peer.worker.requests.at_index(header.extra, peer);
    const Transfer& transfer = receive.transfer;
    wire::require(receive.stage == Stage::awaiting && size <= transfer.unsettled &&
                  header.word <= transfer.length - size &&
                  (transfer.in_any_order || header.word == transfer.offset));
    return receive.payload.place_for(header.word, size);
}

Then on_stripe(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const bool in_place = place_stripe(peer, header, size) == payload;
    Request& receive = peer.worker.requests.at_index(header.extra, peer);
    if (!in_place && receive.result != WEFT_ERR_DATATYPE &&
        !receive.payload.unpack(header.word, payload, size)) {
        receive.result = WEFT_ERR_DATATYPE;
    }
    receive.transfer.offset += size;
    return settle(peer, receive, size);
}

void end_transfers(Peer& peer) {
    peer.worker.requests.for_each_with_id([&](Request& request) {
        if (request.peer != &peer) return;
        request.cause = peer.end_cause();
        if (request.stage < Stage::posted) return finish_send(request, peer.end_status());
        if (request.transfer.unsettled != 0) request.result = peer.end_status();
        finish_receive(request);
    });
}

}  // namespace weft::protocol::rendezvous
