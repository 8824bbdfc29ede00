// The table of handlers.
#include "protocol/handlers.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/tag/receive.h"

namespace weft::protocol {
namespace {

using transport::Header;
using transport::Then;

template <Then (*handle)(Peer&, Header, const std::byte*, std::size_t)>
Then for_peer(void* owner, Header header, const std::byte* payload, std::size_t size) {
    return handle(*static_cast<Peer*>(owner), header, payload, size);
}

template <std::byte* (*place)(Peer&, Header, std::size_t)>
std::byte* place_for_peer(void* owner, Header header, std::size_t size) {
    return place(*static_cast<Peer*>(owner), header, size);
}

Then on_unknown(void* /*owner*/, Header /*header*/, const std::byte* /*payload*/, std::size_t /*size*/) {
    wire::reject();
}

}  // namespace

void install_handlers(transport::Sink& sink) {
    sink.handlers.fill(on_unknown);
    sink.handlers[wire::eager] = for_peer<tag::on_eager>;
    sink.handlers[wire::eager_start] = for_peer<tag::on_eager_start>;
    sink.handlers[wire::eager_more] = for_peer<tag::on_eager_more>;
    sink.handlers[wire::announce] = for_peer<tag::on_announce>;
    sink.handlers[wire::revoke] = for_peer<tag::on_revoke>;
    sink.handlers[wire::share] = for_peer<rendezvous::on_share>;
    sink.handlers[wire::pushed] = for_peer<rendezvous::on_pushed>;
    sink.handlers[wire::answer] = for_peer<rendezvous::on_answer>;
    sink.handlers[wire::data] = for_peer<rendezvous::on_data>;
    sink.handlers[wire::revoked] = for_peer<rendezvous::on_revoked>;
    sink.handlers[wire::advice] = for_peer<Peer::on_advice>;
    sink.handlers[wire::stripe] = for_peer<rendezvous::on_stripe>;
    sink.handlers[wire::disconnect] = for_peer<Connections::on_disconnect>;

    sink.placers[wire::eager_more] = place_for_peer<tag::place_eager_more>;
    sink.placers[wire::stripe] = place_for_peer<rendezvous::place_stripe>;
}

}  // namespace weft::protocol
