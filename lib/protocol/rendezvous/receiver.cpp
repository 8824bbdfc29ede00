// The receiver's side of a rendezvous: it pulls what it can, answers, and awaits the rest.
#include "protocol/rendezvous/direct.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::rendezvous {
namespace {

using transport::Header;
using transport::Side;
using transport::Then;

// Asking for no more than keeps the sender busy lets a change of method take effect soon.
constexpr std::size_t most_bytes_awaited = 128 * KiB;

// What one progress copies from a mapping.
constexpr std::size_t segment = 256 * KiB;

bool has_gpu_memory(const Request& receive) {
    return receive.payload.is_on_gpu() || (receive.transfer.remote_address & wire::Announce::on_gpu) != 0;
}

void begin(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    choose_method(peer, receive);
    const bool is_up_to_sender =
        transfer.method == CopyMethod::staged || transfer.method == CopyMethod::sender;
    receive.stage = is_up_to_sender ? Stage::answering : Stage::pulling;
    if (peer.has_rdma && !is_up_to_sender) return void(peer.rdma->begin_get(receive));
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
    if (chunk.size() != 0 && chunk.begin == transfer.offset && chunk.size() <= transfer.unsettled) {
        const std::size_t size = read_range(*peer.lane, receive.payload, transfer.remote_address, chunk);
        transfer.offset += size;
        transfer.unsettled -= size;
        if (size != 0 && transfer.unsettled != 0) return;
        // The sender may go on claiming until the answer comes; it writes what is left then.
        if (size == 0) fall_back(peer, transfer, CopyMethod::sender);
    }
    receive.stage = Stage::answering;
}

void copy_segment(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    const std::byte* message = peer.blocks.find(transfer.remote_address, transfer.length);
    if (message == nullptr) {
        const bool may_read = receive.payload.has_long_runs();
        if (!may_read) receive.stage = Stage::answering;
        return fall_back(peer, transfer, may_read ? CopyMethod::receiver : CopyMethod::staged);
    }
    std::size_t size =
        std::min(transfer.unsettled, peer.needs_short_steps() ? peer.profile->max_buffered : segment);
    const bool is_unpacked = receive.payload.unpack(transfer.offset, message + transfer.offset, size);
    // Bytes that are not confirmed stay unsettled, so the peer's end fails the receive.
    const bool is_confirmed = peer.lane->confirm_read(size);
    if (!is_unpacked) {
        receive.result = WEFT_ERR_DATATYPE;
        size = transfer.unsettled;
    }
    transfer.offset += size;
    if (is_confirmed) transfer.unsettled -= size;
    if (!is_confirmed || transfer.unsettled == 0) receive.stage = Stage::answering;
}

// A lane places a stripe only if it lies within one entry, so stripes are cut to the longest. For GPU memory
// it has to lie within one fragment.
wire::Destination destination_of(const Request& receive) {
    const Payload& payload = receive.payload;
    const auto address = reinterpret_cast<std::uint64_t>(payload.bytes());
    if (payload.is_on_gpu()) return {0, 0, 0, receive.worker->gpu_fragments.size};
    if (payload.is_contiguous()) return {address, 0, 0, 0};
    if (receive.transfer.method == CopyMethod::sender)
        return {address, payload.entries().size(), payload.entry_offset(), 0};
    return {0, 0, 0, std::ranges::max(payload.entries(), {}, &weft_iov_t::length).length};
}

void finish_receive(Request& receive) {
    const Transfer& transfer = receive.transfer;
    if (receive.is_queued()) receive.unlink();
    if (transfer.start != Clock::time_point{}) receive.peer->method_choice->end(transfer.start, Clock::now());
    if (receive.peer->rdma) receive.peer->rdma->conceal(receive);
    receive.worker->requests.release_id(receive);
    receive.worker->requests.complete(receive);
}

bool answer(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    struct {
        wire::Answer answer;
        wire::Destination destination;
        memory::AdapterKeys keys;
    } body{{transfer.id, transfer.offset, transfer.length}, {}, {}};
    const bool tells_destination =
        transfer.method == CopyMethod::sender ||
        (peer.lends && (receive.payload.is_on_gpu() ||
                        (!receive.payload.is_contiguous() && receive.payload.has_long_runs())));
    if (tells_destination) body.destination = destination_of(receive);
    if (peer.rdma) body.keys = peer.rdma->keys_of(receive);
    const std::size_t size = sizeof body.answer + (tells_destination ? sizeof body.destination : 0) +
                             (body.keys.empty() ? 0 : sizeof body.keys);
    if (!peer.lane->send_short(wire::answer, {transfer.remote_id, transfer.in_any_order ? 1U : 0U}, &body,
                               size))
        return false;
    receive.unlink();
    receive.stage = Stage::awaiting;
    if (transfer.method == CopyMethod::staged) peer.bytes_awaited += transfer.unsettled;
    if (transfer.unsettled == 0) finish_receive(receive);
    return true;
}

}  // namespace

Then settle(Peer& peer, Request& receive, std::size_t bytes) {
    receive.transfer.unsettled -= bytes;
    if (receive.stage != Stage::awaiting) return Then::go_on;
    if (receive.transfer.method == CopyMethod::staged) peer.bytes_awaited -= bytes;
    if (receive.transfer.unsettled != 0)
        return peer.pulls.empty() && !peer.needs_short_steps() ? Then::go_on : Then::pause;
    finish_receive(receive);
    return Then::pause;
}

void accept(Peer& peer, Request& receive, const wire::Announce& announce, const std::byte* attached) {
    const std::size_t length = attached != nullptr ? 0 : std::min(announce.length, receive.payload.length());
    if (attached != nullptr) receive.unpack(0, attached, announce.length);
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
                        .in_any_order = receive.payload.is_contiguous(),
                        .destination = {}};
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
            if (!has_gpu_memory(receive))
                begin(peer, receive);
            else if (!gpu::Transfers::of(peer).begin(receive))
                break;
            if (receive.stage == Stage::getting) continue;
        }
        if (receive.stage == Stage::pulling && receive.payload.is_on_gpu()) {
            const unsigned steps = peer.gpu->inflow.read(receive);
            if (receive.stage == Stage::pulling) return count + steps;
        } else if (receive.stage == Stage::pulling) {
            receive.transfer.method == CopyMethod::mapped ? copy_segment(peer, receive)
                                                          : pull_chunk(peer, receive);
            if (receive.stage == Stage::answering) answer(peer, receive);
            return count + 1;
        }
        if (!answer(peer, receive)) break;
    }
    return count;
}

Then on_block(Peer& peer, Header /*header*/, const std::byte* payload, std::size_t size) {
    const auto block = wire::read<memory::PlacedBlock>(payload, size);
    wire::require(block.address > wire::Announce::scattered && block.name.size <= UINT64_MAX - block.address);
    if (block.name.host == peer.worker.context.host) peer.blocks.add(block);
    return Then::go_on;
}

Then on_offer(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    Rdma::of(peer).note_keys(header.word, Rdma::Way::get, wire::read<memory::AdapterKeys>(payload, size));
    return Then::go_on;
}

Then on_pushed(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const std::size_t length = wire::read<wire::Pushed>(payload, size).length;
    Request* receive = peer.worker.requests.find(header.word, peer);
    if (receive == nullptr) return Then::go_on;
    const Transfer& transfer = receive->transfer;
    wire::require(receive->stage >= Stage::pulling && length <= transfer.unsettled &&
                  (transfer.method == CopyMethod::both || transfer.method == CopyMethod::sender));
    return settle(peer, *receive, length);
}

Then on_written(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const std::size_t end = wire::read<wire::Written>(payload, size).end;
    Request* receive = peer.worker.requests.find(header.word, peer);
    if (receive == nullptr) return Then::go_on;
    Transfer& transfer = receive->transfer;
    wire::require(receive->stage == Stage::awaiting && transfer.method == CopyMethod::sender &&
                  end >= transfer.offset && end - transfer.offset <= transfer.unsettled);
    const std::size_t length = end - std::exchange(transfer.offset, end);
    if (length != transfer.unsettled) {
        fall_back(peer, transfer, CopyMethod::staged);
        peer.bytes_awaited += transfer.unsettled;
    }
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
        if (receive->payload.is_on_gpu()) return peer.gpu->inflow.give_up(*receive);
        return settle(peer, *receive, transfer.unsettled);
    }
    if (receive->payload.is_on_gpu()) return peer.gpu->inflow.take(*receive, payload, size);
    size = std::min(size, transfer.unsettled);
    receive->unpack(transfer.offset, payload, size);
    transfer.offset += size;
    return settle(peer, *receive, size);
}

std::byte* place_stripe(Peer& peer, Header header, std::size_t size) {
    Request& receive = peer.worker.requests.at_index(header.extra, peer);
    const Transfer& transfer = receive.transfer;
    wire::require(receive.stage == Stage::awaiting && size <= transfer.unsettled &&
                  header.word <= transfer.length - size &&
                  (transfer.in_any_order || header.word == transfer.offset));
    if (size != 0 && receive.payload.is_on_gpu()) return peer.gpu->inflow.place(receive, size);
    if (size == 0 || !receive.payload.has_long_runs()) return nullptr;
    const std::span<std::byte> run = receive.payload.run_at(header.word, size);
    return run.size() == size ? run.data() : nullptr;
}

Then on_stripe(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    const bool in_place = place_stripe(peer, header, size) == payload;
    Request& receive = peer.worker.requests.at_index(header.extra, peer);
    if (receive.payload.is_on_gpu()) return peer.gpu->inflow.take(receive, payload, size);
    if (!in_place) receive.unpack(header.word, payload, size);
    // Otherwise it may have overtaken `written`, which needs the offset.
    if (!receive.transfer.in_any_order) receive.transfer.offset += size;
    return settle(peer, receive, size);
}

void end_transfers(Peer& peer) {
    peer.blocks.clear();
    peer.rdma.reset();
    if (peer.gpu) peer.gpu->inflow.end();
    peer.gpu.reset();
    peer.worker.requests.for_each_with_id([&](Request& request) {
        if (request.peer != &peer) return;
        request.cause = peer.end_cause();
        if (request.stage < Stage::posted) return finish_send(request, peer.end_status());
        if (request.transfer.unsettled != 0) request.result = peer.end_status();
        finish_receive(request);
    });
}

}  // namespace weft::protocol::rendezvous
