// A stream's bytes meet their receives, and its sender gets credit for more.
#include "protocol/stream/receive.h"

#include "protocol/worker.h"

namespace weft::protocol::stream {
namespace {

using transport::Header;
using transport::Then;

std::size_t room_in(const Request& receive) { return receive.payload.length() - receive.transfer.offset; }

// How many of the next bytes the receives that are waiting will take.
std::size_t wanted_of(const Stream& stream, std::size_t size) {
    std::size_t wanted = 0;
    for (const Request* receive = stream.receives.first(); receive != nullptr && wanted < size;
         receive = stream.receives.after(*receive))
        wanted += std::min(room_in(*receive), size - wanted);
    return wanted;
}

void fill_receives(Stream& stream, const std::byte* bytes, std::size_t size) {
    while (size != 0) {
        Request& receive = stream.receives.front();
        std::size_t& offset = receive.transfer.offset;
        const std::size_t piece = std::min(size, room_in(receive));
        const bool unpacked =
            receive.payload.place_for(offset, piece) == bytes || receive.payload.unpack(offset, bytes, piece);
        offset += piece;
        bytes += piece;
        size -= piece;
        if (!unpacked || !receive.waits_for_all || room_in(receive) == 0)
            finish(receive, unpacked ? WEFT_OK : WEFT_ERR_DATATYPE);
    }
}

Status report_end(Worker& worker, const Stream& stream) {
    return report_failure(worker, stream.end_status, stream.end_cause);
}

// A connection whose stream is no longer read.
bool is_deaf(const Stream& stream) {
    return stream.end_status != WEFT_OK ||
           (wireup::is_connection(stream.key.second) && stream.endpoint->is_closing());
}

void grant(Peer& peer, Request& notice, Channel channel, std::ptrdiff_t credit) {
    peer.tell(notice, wire::stream_grant, {wireup::across(channel), static_cast<std::uint32_t>(credit)});
}

}  // namespace

Status receive(Endpoint& endpoint, Payload& payload, std::size_t* length, const weft_op_params_t& params,
               Request** request) {
    Worker& worker = endpoint.worker;
    Stream* stream = worker.streams.of(endpoint);
    if (stream == nullptr) return endpoint.status();
    if (payload.length() == 0) return WEFT_OK;
    const bool waits_for_all = (params.flags & WEFT_OP_WAIT_ALL) != 0;
    const std::size_t size = std::min(payload.length(), stream->backlog.size());
    const bool suffices = waits_for_all ? size == payload.length() : size != 0;
    Request* waiting = nullptr;
    if (!suffices && stream->end_status == WEFT_OK) {
        if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
        waiting = &worker.requests.start(params, Stage::reading, request == nullptr);
    }
    const bool unpacked = size == 0 || stream->backlog.read(payload, size);
    if (size != 0) worker.streams.review(*stream);
    if (waiting == nullptr || !unpacked) {
        if (waiting != nullptr) worker.requests.release(*waiting);
        if (length != nullptr) *length = size;
        if (!unpacked) return report(WEFT_ERR_DATATYPE);
        return suffices ? WEFT_OK : report_end(worker, *stream);
    }
    waiting->payload = payload;
    waiting->transfer.offset = size;
    waiting->received = length;
    waiting->waits_for_all = waits_for_all;
    stream->receives.push_back(*waiting);
    if (request != nullptr) *request = waiting;
    return WEFT_IN_PROGRESS;
}

Status receive_in_place(Endpoint& endpoint, transport::Bytes& bytes, weft_handle_t& handle) {
    Streams& streams = endpoint.worker.streams;
    Stream* stream = streams.of(endpoint);
    if (stream == nullptr) return endpoint.status();
    if (stream->backlog.empty())
        return stream->end_status == WEFT_OK ? WEFT_NONE : report_end(endpoint.worker, *stream);
    streams.handles.reserve();
    Chunk& chunk = stream->backlog.take_first();
    streams.lent.push_back(chunk);
    streams.review(*stream);
    bytes = {chunk.bytes() + chunk.begin, chunk.end - chunk.begin};
    handle = streams.handles.add(chunk);
    return WEFT_OK;
}

void release(Worker& worker, weft_handle_t handle) {
    Chunk* chunk = worker.streams.handles.find(handle);
    if (chunk == nullptr) {
        throw Error(WEFT_ERR_INVALID_ARGUMENT,
                    "the handle names no bytes of this worker's streams; release each handle once");
    }
    worker.streams.handles.remove(handle);
    chunk->unlink();
    free(worker, *chunk);
}

void finish(Request& receive, Status result) {
    receive.unlink();
    if (receive.received != nullptr) *receive.received = receive.transfer.offset;
    receive.worker->requests.complete(receive, result);
}

void end_receives(Stream& stream, Status status, Cause cause) {
    while (Request* receive = stream.receives.first()) {
        receive->cause = cause;
        finish(*receive, status);
    }
}

void end(Stream& stream, Status status, Cause cause) {
    if (status != WEFT_ERR_DATATYPE) stream.is_cut_off = true;
    if (stream.end_status != WEFT_OK) return;
    stream.end_status = status;
    stream.end_cause = cause;
    end_receives(stream, status, cause);
}

// Past the budget, a stream still moves as fast as the program reads it.
void grant_if_due(Worker& worker, Stream& stream) {
    const bool is_short_of_memory = worker.flow_control.is_spent();
    if (is_short_of_memory && !stream.backlog.empty()) return worker.flow_control.note_throttled();
    Request& notice = *std::exchange(stream.grant, nullptr);
    Peer* peer = worker.peers.find(stream.asker);
    if (peer == nullptr) return worker.requests.release(notice);
    grant(*peer, notice, stream.key.second, is_short_of_memory ? least_credit : window);
}

Then on_select(Peer& peer, Header header, const std::byte* /*payload*/, std::size_t /*size*/) {
    peer.incoming_stream = header.word;
    return Then::go_on;
}

std::byte* place_bytes(Peer& peer, Header /*header*/, std::size_t size) {
    const Stream* stream = peer.worker.streams.find(peer, peer.incoming_stream);
    const Request* receive = stream != nullptr ? stream->receives.first() : nullptr;
    return receive != nullptr ? receive->payload.place_for(receive->transfer.offset, size) : nullptr;
}

// Bytes that were placed all fit their receive, so they need no memory.
Then on_bytes(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    prefetch_start(payload, size);
    Streams& streams = peer.worker.streams;
    Stream* stream = streams.find_or_add(peer, peer.incoming_stream);
    if (stream == nullptr || is_deaf(*stream)) return Then::go_on;
    if (header.extra != wire::good) {
        end(*stream, WEFT_ERR_DATATYPE, unknown_cause);
        return Then::go_on;
    }
    const std::size_t wanted = wanted_of(*stream, size);
    if (wanted != size) {
        stream->backlog.append(payload + wanted, size - wanted);
        peer.counters.unexpected.count(size - wanted);
        streams.review(*stream);
    }
    peer.counters.received_eager.count(size);
    fill_receives(*stream, payload, wanted);
    // With no receive left, the next bytes would be copied aside. For a few that is quicker than a receive
    // and a poll of their own, and the next receive gets them all.
    constexpr std::size_t few = 256;
    return size > few && wanted != 0 && stream->receives.empty() ? Then::pause : Then::go_on;
}

Then on_ask(Peer& peer, Header /*header*/, const std::byte* /*payload*/, std::size_t /*size*/) {
    Worker& worker = peer.worker;
    Stream* stream = worker.streams.find_or_add(peer, peer.incoming_stream);
    if (stream == nullptr || is_deaf(*stream)) {
        grant(peer, worker.requests.start_notice(), peer.incoming_stream, window);
        return Then::go_on;
    }
    if (stream->grant == nullptr) stream->grant = &worker.requests.start_notice();
    stream->asker = peer.id;
    grant_if_due(worker, *stream);
    return Then::go_on;
}

}  // namespace weft::protocol::stream
