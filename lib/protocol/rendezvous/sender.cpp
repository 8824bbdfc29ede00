// The sender's side of a rendezvous: announced, perhaps pushing, then writing or staging what the answer asks
// for.
#include "protocol/fragments.h"
#include "protocol/rendezvous/direct.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::rendezvous {
namespace {

using transport::Header;
using transport::Then;

// Returns false while a report is owed.
bool report_pushes(Peer& peer, Transfer& transfer) {
    if (transfer.unsettled != 0 &&
        peer.send(wire::pushed, {transfer.remote_id, 0}, wire::Pushed{transfer.unsettled})) {
        transfer.unsettled = 0;
    }
    return transfer.unsettled == 0;
}

// The send that a receiver's message is about, taken out of its queue; nullptr if it has finished.
Request* take_send(Peer& peer, RequestId id, bool may_be_pushing) {
    Request* send = peer.worker.requests.find(id, peer);
    if (send == nullptr) return nullptr;
    wire::require(send->stage == Stage::announced || send->stage == Stage::revoking ||
                  (may_be_pushing && send->stage == Stage::pushing));
    if (send->is_queued()) send->unlink();
    send->stage = Stage::announced;
    return send;
}

std::uint64_t address_to_announce(const Peer& peer, const Payload& payload) {
    if (!payload.has_long_runs() ||
        (!peer.worker.context.settings.pinned_method() && peer.needs_short_steps()))
        return 0;
    return payload.is_contiguous() ? reinterpret_cast<std::uint64_t>(payload.bytes())
                                   : wire::Announce::scattered;
}

// Returns false if the lane is full.
bool name_block(Peer& peer, std::uint64_t address, std::size_t length) {
    const auto block = peer.worker.context.regions.allocated.find(address, length);
    if (!block || block->name.serial == peer.named_block || !peer.profile->has(transport::can::map_memory))
        return true;
    if (!peer.send(wire::block, {}, *block)) return false;
    peer.named_block = block->name.serial;
    return true;
}

// Writes one chunk. After the last, or after a refusal, it tells the receiver, and the rest is staged.
unsigned put(Peer& peer, Request& send) {
    Transfer& transfer = send.transfer;
    std::size_t size = 0;
    if (transfer.destination.address != 0 && !has_sent_all(send)) {
        size = write_range(*peer.lane, send.payload, transfer.destination,
                           {transfer.offset, std::min(transfer.offset + largest_chunk, transfer.end)});
        transfer.offset += size;
        if (size == 0) transfer.destination.address = 0;
        if (size != 0 && !has_sent_all(send)) return 1;
    }
    if (!peer.send(wire::written, {transfer.remote_id, 0}, wire::Written{transfer.offset}))
        return size != 0 ? 1 : 0;
    transfer.method = CopyMethod::staged;
    if (has_sent_all(send)) finish_send(send, send.result);
    return 1;
}

}  // namespace

bool announce(Peer& peer, Request& send, const Envelope& envelope) {
    Requests& requests = peer.worker.requests;
    const std::size_t length = send.payload.length();
    // A short synchronous send takes its payload along, which saves it two messages.
    const bool attach = envelope.service == Service::tag && !peer.advice_taken.throttle &&
                        sizeof(wire::Announce) + length < peer.limits.short_eager;
    const std::size_t size = sizeof(wire::Announce) + (attach ? length : envelope.prefix.size());
    std::optional<std::uint64_t> address = address_to_announce(peer, send.payload);
    if (!attach && send.payload.is_on_gpu())
        address = gpu::Transfers::of(peer).address_to_announce(send.payload);
    if (!address || (!attach && !name_block(peer, *address, length))) return false;
    std::span<std::byte> room = peer.lane->reserve(size);
    if (room.size() < size) return false;
    const bool has_id = !attach && peer.has_rdma && Rdma::suits(peer, send.payload);
    if (has_id) {
        Rdma& rdma = Rdma::of(peer);
        requests.assign_id(send);
        rdma.offer(send);
        room = peer.lane->reserve(size);
        if (room.size() < size) {
            rdma.conceal(send);
            requests.release_id(send);
            return false;
        }
    }
    copy_bytes(room.data() + sizeof(wire::Announce), envelope.prefix.data(), envelope.prefix.size());
    if (attach && !send.payload.pack_whole(room.subspan(sizeof(wire::Announce)))) {
        send.result = WEFT_ERR_DATATYPE;
        return false;
    }
    if (!has_id) requests.assign_id(send);
    const wire::Announce body{send.transfer.id, length, *address};
    std::memcpy(room.data(), &body, sizeof body);
    peer.lane->commit(wire::ids_of(envelope.service).announce, envelope.header, size);
    peer.counters.sent_rendezvous.count(length);
    send.stage = Stage::announced;
    send.transfer.remote_id = 0;
    send.transfer.end = attach ? 0 : length;
    send.transfer.unsettled = 0;
    if (length >= MethodChoice::least_length) peer.large_sends++;
    return true;
}

// An active message has gone to its handler by the time that the request would arrive.
void ask_to_revoke(Request& send) {
    if (send.service == Service::tag && send.transfer.remote_id == 0)
        send.peer->enqueue(send.peer->envelopes, send, Stage::revoking);
}

bool revoke(Peer& peer, Request& send) {
    if (!peer.send(wire::revoke, send.header(), wire::Revoke{send.transfer.id})) return false;
    send.stage = Stage::announced;
    return true;
}

void finish_send(Request& send, Status result) {
    if (send.is_queued()) send.unlink();
    if (send.payload.length() >= MethodChoice::least_length) send.peer->large_sends--;
    if (send.peer->rdma) send.peer->rdma->conceal(send);
    send.worker->requests.release_id(send);
    send.endpoint->complete_send(send, result);
}

Then on_dropped(Peer& peer, Header header, const std::byte* /*payload*/, std::size_t /*size*/) {
    wire::require(header.extra <= INT32_MAX && is_result(-static_cast<int>(header.extra)));
    const auto status = static_cast<Status>(-static_cast<int>(header.extra));
    Request* send = peer.worker.requests.find(header.word, peer);
    if (send == nullptr) return Then::go_on;
    if (send->service == Service::am && status != WEFT_OK) {
        send->cause =
            peer.worker.causes.add(peer.name + " dropped the message: " +
                                   (status == WEFT_ERR_PEER_CLOSED
                                        ? "it has closed its endpoint; send only while both are open"
                                        : "the status is its handler's; see that program for the reason"));
    }
    finish_send(*take_send(peer, header.word, false), status);
    return Then::go_on;
}

Then on_share(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const auto share = wire::read<wire::Share>(payload, size);
    Request* send = take_send(peer, header.word, false);
    if (send == nullptr) return Then::go_on;
    Transfer& transfer = send->transfer;
    wire::require(send->payload.is_contiguous() && share.length != 0 && share.length <= transfer.end);
    transfer.remote_id = share.receive;
    transfer.remote_address = share.address;
    transfer.length = transfer.end = share.length;
    transfer.round = share.round;
    // The receiver's lane to this side need not be the one that this side has picked.
    if (peer.lane->can_write_peer() && peer.profile->has(transport::can::share_copy))
        peer.enqueue(peer.pushes, *send, Stage::pushing);
    return Then::go_on;
}

unsigned push(Peer& peer) {
    if (peer.pushes.empty()) return 0;
    Request& send = peer.pushes.front();
    Transfer& transfer = send.transfer;
    if (!report_pushes(peer, transfer)) return 0;
    const Range chunk =
        Claims(*peer.lane->shared_word(transport::Side::peer), transfer.length).from_back(transfer.round);
    wire::Destination buffer{transfer.remote_address, 0, 0, 0};
    // A chunk that was claimed but refused lies below `end`, so it is staged after the answer.
    if (chunk.size() != 0 && chunk.end == transfer.end &&
        write_range(*peer.lane, send.payload, buffer, chunk) != 0) {
        transfer.end = chunk.begin;
        transfer.unsettled = chunk.size();
        report_pushes(peer, transfer);
    } else {
        send.unlink();
        send.stage = Stage::announced;
    }
    return 1;
}

Then on_answer(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const auto answer = wire::read<wire::Answer>(payload, size);
    const auto destination =
        size == sizeof answer ? wire::Destination{}
                              : wire::read<wire::Destination>(payload + sizeof answer, size - sizeof answer);
    wire::require(destination.pitch == 0 || destination.pitch >= Payload::long_entry);
    if (constexpr std::size_t front = sizeof answer + sizeof destination; size > front)
        Rdma::of(peer).note_keys(header.word, Rdma::Way::put,
                                 wire::read<memory::AdapterKeys>(payload + front, size - front));
    Request* send = take_send(peer, header.word, true);
    if (send == nullptr) return Then::go_on;
    Transfer& transfer = send->transfer;
    // Only a payload in one run can start anywhere but at its beginning.
    wire::require(answer.begin == 0 || answer.begin >= answer.end || send->payload.is_one_run());
    wire::require(destination.address == 0 || send->payload.has_long_runs() || send->payload.is_on_gpu());
    transfer.destination = destination;
    transfer.method = destination.address != 0 ? CopyMethod::sender : CopyMethod::staged;
    transfer.remote_id = answer.receive;
    transfer.offset = answer.begin;
    transfer.end = std::min(transfer.end, answer.end);
    transfer.in_any_order = header.extra != 0;
    send->result = WEFT_OK;  // it was matched, although its endpoint may have failed since
    if (has_sent_all(*send) && transfer.unsettled == 0) {
        finish_send(*send, WEFT_OK);
    } else {
        peer.enqueue(peer.staged, *send, Stage::staging);
    }
    return Then::go_on;
}

unsigned stage(Peer& peer) {
    if (peer.staged.empty()) return 0;
    Request& send = peer.staged.front();
    if (!report_pushes(peer, send.transfer)) return 0;
    if (send.payload.is_on_gpu()) return gpu::Transfers::of(peer).outflow.advance(send);
    if (send.transfer.method == CopyMethod::sender)
        return peer.rdma && peer.rdma->begin_put(send) ? 1 : put(peer, send);
    if (peer.lends && send.payload.has_long_runs()) {
        if (!peer.stripes.is_under_way())
            peer.stripes.begin(send, peer.wiring.rails(send.transfer.in_any_order));
        const unsigned pieces = peer.stripes.advance(send);
        if (peer.stripes.is_under_way()) return pieces;
        if (!has_sent_all(send)) return 1;
    } else {
        const unsigned fragments = send_fragments(peer, send, wire::data, send.transfer.remote_id);
        if (!has_sent_all(send)) return fragments;
    }
    finish_send(send, send.result);
    return 1;
}

}  // namespace weft::protocol::rendezvous
