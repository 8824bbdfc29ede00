// The table of handlers.
#include "protocol/handlers.h"

#include "protocol/am/arrival.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/stream/receive.h"
#include "protocol/stream/send.h"
#include "protocol/tag/receive.h"

namespace weft::protocol {
namespace {

using transport::Header;
using transport::Then;
using Handlers = std::array<transport::Sink::Handler, transport::message_ids>;

template <Then (*handle)(Peer&, Header, const std::byte*, std::size_t)>
Then for_peer(void* owner, Header header, const std::byte* payload, std::size_t size) {
    return handle(*static_cast<Peer*>(owner), header, payload, size);
}

template <std::byte* (*place)(Peer&, Header, std::size_t)>
std::byte* place_for_peer(void* owner, Header header, std::size_t size) {
    return place(*static_cast<Peer*>(owner), header, size);
}

template <wire::Id message>
Then on_access(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    prefetch_start(payload, size);
    // Where a reply takes a system call, a poll's first leaves at once, and the rest together.
    peer.target.serve<message>(peer.batches && peer.is_busy() ? nullptr : peer.lane, header, payload, size);
    if (peer.batches || peer.target.has_replies()) peer.wake();
    return Then::go_on;
}

template <wire::Id message>
Then on_reply(Peer& peer, Header header, const std::byte* payload, std::size_t size) {
    prefetch_start(payload, size);
    if constexpr (message == wire::rma_ack) peer.origin.on_ack(header.word);
    if constexpr (message == wire::rma_result) peer.origin.on_result(payload, size);
    if constexpr (message == wire::rma_failed) peer.origin.on_failed();
    if constexpr (message == wire::rma_refused) peer.origin.on_refused(header);
    // The caller is waiting for the last one.
    return peer.origin.is_flushed() ? Then::pause : Then::go_on;
}

std::byte* place_put(Peer& peer, Header header, std::size_t size) { return peer.target.place(header, size); }
std::byte* place_result(Peer& peer, Header /*header*/, std::size_t size) {
    return peer.origin.place_result(size);
}

Then on_unknown(void* /*owner*/, Header /*header*/, const std::byte* /*payload*/, std::size_t /*size*/) {
    wire::reject();
}

constexpr Handlers plain = [] {
    Handlers handlers{};
    handlers.fill(on_unknown);
    handlers[wire::eager] = for_peer<tag::on_eager>;
    handlers[wire::eager_start] = for_peer<tag::on_eager_start>;
    handlers[wire::eager_more] = for_peer<tag::on_eager_more>;
    handlers[wire::announce] = for_peer<tag::on_announce>;
    handlers[wire::revoke] = for_peer<tag::on_revoke>;
    handlers[wire::block] = for_peer<rendezvous::on_block>;
    handlers[wire::offer] = for_peer<rendezvous::on_offer>;
    handlers[wire::gpu_handle] = for_peer<gpu::Transfers::on_handle>;
    handlers[wire::share] = for_peer<rendezvous::on_share>;
    handlers[wire::pushed] = for_peer<rendezvous::on_pushed>;
    handlers[wire::answer] = for_peer<rendezvous::on_answer>;
    handlers[wire::written] = for_peer<rendezvous::on_written>;
    handlers[wire::data] = for_peer<rendezvous::on_data>;
    handlers[wire::dropped] = for_peer<rendezvous::on_dropped>;
    handlers[wire::advice] = for_peer<Peer::on_advice>;
    handlers[wire::stripe] = for_peer<rendezvous::on_stripe>;
    handlers[wire::disconnect] = for_peer<Connections::on_disconnect>;
    handlers[wire::am_whole] = for_peer<am::on_whole>;
    handlers[wire::am_start] = for_peer<am::on_start>;
    handlers[wire::am_more] = for_peer<am::on_more>;
    handlers[wire::am_announce] = for_peer<am::on_announce>;
    handlers[wire::stream_select] = for_peer<stream::on_select>;
    handlers[wire::stream_bytes] = for_peer<stream::on_bytes>;
    handlers[wire::stream_ask] = for_peer<stream::on_ask>;
    handlers[wire::stream_grant] = for_peer<stream::on_grant>;
    handlers[wire::rma_put] = for_peer<on_access<wire::rma_put>>;
    handlers[wire::rma_put_piece] = for_peer<on_access<wire::rma_put_piece>>;
    handlers[wire::rma_put_asking] = for_peer<on_access<wire::rma_put_asking>>;
    handlers[wire::rma_get] = for_peer<on_access<wire::rma_get>>;
    handlers[wire::rma_update] = for_peer<on_access<wire::rma_update>>;
    handlers[wire::rma_ask] = for_peer<on_access<wire::rma_ask>>;
    handlers[wire::rma_ack] = for_peer<on_reply<wire::rma_ack>>;
    handlers[wire::rma_result] = for_peer<on_reply<wire::rma_result>>;
    handlers[wire::rma_failed] = for_peer<on_reply<wire::rma_failed>>;
    handlers[wire::rma_refused] = for_peer<on_reply<wire::rma_refused>>;
    return handlers;
}();

[[gnu::noinline]] Then trace_and_handle(transport::MessageId id, void* owner, Header header,
                                        const std::byte* payload, std::size_t size) {
    trace(*static_cast<Peer*>(owner), transport::Side::peer, id, header, {payload, size}, size);
    return plain[id](owner, header, payload, size);
}

template <std::size_t... ids>
constexpr Handlers traced(std::index_sequence<ids...> /*all*/) {
    return {[](void* owner, Header header, const std::byte* payload, std::size_t size) {
        return trace_and_handle(ids, owner, header, payload, size);
    }...};
}

}  // namespace

void install_handlers(transport::Sink& sink, bool with_trace) {
    sink.handlers = with_trace ? traced(std::make_index_sequence<transport::message_ids>()) : plain;
    sink.placers[wire::eager_more] = place_for_peer<tag::place_eager_more>;
    sink.placers[wire::stripe] = place_for_peer<rendezvous::place_stripe>;
    sink.placers[wire::am_more] = place_for_peer<am::place_more>;
    sink.placers[wire::stream_bytes] = place_for_peer<stream::place_bytes>;
    sink.placers[wire::rma_put_piece] = place_for_peer<place_put>;
    sink.placers[wire::rma_result] = place_for_peer<place_result>;
}

}  // namespace weft::protocol
