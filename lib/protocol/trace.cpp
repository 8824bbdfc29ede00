// The words for each of the messages in wire.h.
#include "protocol/trace.h"

#include <cinttypes>

#include "base/text.h"
#include "protocol/worker.h"

namespace weft::protocol {
namespace {

using transport::Bytes;
using transport::Header;
using transport::Side;

// A packet that is too short shows zeros, and its handler rejects it.
template <class Body>
Body body_of(Bytes front) {
    return front.size() >= sizeof(Body) ? wire::read<Body>(front.data(), front.size()) : Body{};
}

std::string tagged(Header header) {
    return format("tag 0x%" PRIx64 " source %" PRIu32, header.word, header.extra);
}

std::string labelled(Header header) {
    const wire::Label label{header.extra};
    return format("id %u header %zu channel 0x%" PRIx64 "%s", label.id(), label.header_length(), header.word,
                  label.is_whole() ? " whole" : "");
}

std::string request(const char* kind, RequestId id) { return format(" %s 0x%" PRIx64, kind, id); }
std::string number(const char* name, std::uint64_t value) { return format(" %s %" PRIu64, name, value); }
std::string fragment(Header header) { return header.extra == wire::good ? "" : " pack failed"; }

std::string announced(Bytes front) {
    const auto announce = body_of<wire::Announce>(front);
    return request("send", announce.send) + number("length", announce.length);
}

std::string accessed(Header header) {
    return request("address", header.word) + request("region", header.extra);
}

std::string words_for(transport::MessageId id, Header header, Bytes front) {
    switch (static_cast<wire::Id>(id)) {
    case wire::eager: return "eager " + tagged(header);
    case wire::eager_start:
        return "eager_start " + tagged(header) + number("length", body_of<wire::EagerStart>(front).length);
    case wire::eager_more: return "eager_more" + fragment(header);
    case wire::announce: return "announce " + tagged(header) + announced(front);
    case wire::block: {
        const auto block = body_of<memory::PlacedBlock>(front);
        return "block" + request("address", block.address) + number("size", block.name.size);
    }
    case wire::offer: return "offer" + request("send", header.word);
    case wire::gpu_handle: {
        const auto handle = body_of<wire::GpuHandle>(front);
        return "gpu_handle" + number("slot", header.word) + request("address", handle.address) +
               number("size", handle.size);
    }
    case wire::share: {
        const auto share = body_of<wire::Share>(front);
        return "share" + request("send", header.word) + request("receive", share.receive) +
               number("length", share.length);
    }
    case wire::pushed:
        return "pushed" + request("receive", header.word) +
               number("length", body_of<wire::Pushed>(front).length);
    case wire::answer: {
        const auto answer = body_of<wire::Answer>(front);
        return "answer" + request("send", header.word) + request("receive", answer.receive) +
               number("from", answer.begin) + number("to", answer.end);
    }
    case wire::written:
        return "written" + request("receive", header.word) + number("to", body_of<wire::Written>(front).end);
    case wire::data: return "data" + request("receive", header.word) + fragment(header);
    case wire::revoke: return "revoke " + tagged(header) + request("send", body_of<wire::Revoke>(front).send);
    case wire::dropped:
        return "dropped" + request("send", header.word) + format(" status -%" PRIu32, header.extra);
    case wire::advice:
        return "advice" + number("throttle", header.word) + format(" sizes 0x%" PRIx32, header.extra);
    case wire::stripe: return "stripe" + number("receive", header.extra) + number("offset", header.word);
    case wire::disconnect: return "disconnect" + request("channel", header.word);
    case wire::am_whole: return "am_whole " + labelled(header);
    case wire::am_start:
        return "am_start " + labelled(header) + number("length", body_of<wire::EagerStart>(front).length);
    case wire::am_more: return "am_more" + fragment(header);
    case wire::am_announce: return "am_announce " + labelled(header) + announced(front);
    case wire::stream_select: return "stream_select" + request("channel", header.word);
    case wire::stream_bytes: return "stream_bytes" + fragment(header);
    case wire::stream_ask: return "stream_ask";
    case wire::stream_grant:
        return "stream_grant" + request("channel", header.word) + number("credit", header.extra);
    case wire::rma_put: return "rma_put" + accessed(header);
    case wire::rma_put_piece: return "rma_put_piece" + accessed(header);
    case wire::rma_put_asking: return "rma_put_asking" + accessed(header);
    case wire::rma_get:
        return "rma_get" + accessed(header) + number("length", body_of<wire::Get>(front).length);
    case wire::rma_update: {
        const auto body = body_of<wire::Update>(front);
        return "rma_update" + accessed(header) + number("op", body.update.op) +
               number("element", body.update.element) + number("count", body.count);
    }
    case wire::rma_ask: return "rma_ask" + number("token", header.word);
    case wire::rma_ack: return "rma_ack" + number("token", header.word);
    case wire::rma_result: return "rma_result";
    case wire::rma_failed: return "rma_failed";
    case wire::rma_refused: return "rma_refused" + accessed(header);
    }
    return "unknown" + number("id", id);
}

}  // namespace

void trace(const Peer& peer, Side origin, transport::MessageId id, Header header, Bytes front,
           std::size_t size) noexcept {
    Log& log = peer.worker.context.log;
    try {
        log.write(LogLevel::trace, "%s %s: %s, %zu bytes", origin == Side::local ? "to" : "from",
                  peer.name.c_str(), words_for(id, header, front).c_str(), size);
    } catch (const std::bad_alloc&) {
        log.warn_of_current_exception();
    }
}

bool TracedLane::send_short(transport::MessageId id, Header header, const void* payload, std::size_t size) {
    const bool sent = inner().send_short(id, header, payload, size);
    if (sent) trace(peer_, Side::local, id, header, {static_cast<const std::byte*>(payload), size}, size);
    return sent;
}

void TracedLane::commit(transport::MessageId id, Header header, std::size_t size) {
    trace(peer_, Side::local, id, header, room_.first(size), size);
    inner().commit(id, header, size);
}

bool TracedLane::lend(transport::MessageId id, Header header, Bytes prefix, Bytes payload) {
    const bool sent = inner().lend(id, header, prefix, payload);
    if (sent) trace(peer_, Side::local, id, header, prefix, prefix.size() + payload.size());
    return sent;
}

}  // namespace weft::protocol
