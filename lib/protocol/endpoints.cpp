// Finding the endpoint that a message is meant for.
#include "protocol/endpoints.h"

#include "protocol/worker.h"

namespace weft::protocol {

Endpoint* Endpoints::search(const Peer& peer, Channel channel, const Endpoint* except) {
    if (wireup::is_connection(channel)) {
        Endpoint* endpoint = worker_.connections.find(channel);
        return endpoint != nullptr && !endpoint->is_closing() && endpoint != except ? endpoint : nullptr;
    }
    if (!unused_) {
        decltype(unused_)::value_type unused;
        for (Endpoint* endpoint = all.first(); endpoint != nullptr; endpoint = all.after(*endpoint)) {
            if (endpoint->is_unused()) unused.emplace(endpoint->remote_worker(), endpoint);
        }
        unused_ = std::move(unused);
    }
    for (auto [entry, end] = unused_->equal_range(peer.id); entry != end; ++entry) {
        if (pairs(*entry->second, channel, except)) return entry->second;
    }
    return nullptr;
}

void Endpoints::introduce(Endpoint& endpoint) {
    const Peer* peer = worker_.peers.find(endpoint.remote_worker());
    if (peer != nullptr && std::ranges::any_of(peer->endpoints, &Endpoint::is_for_replies))
        endpoint.connect();
    worker_.streams.adopt(endpoint);
}

Endpoint* Endpoints::for_replies(Peer& peer, Channel channel) {
    if (Endpoint* endpoint = paired_with(peer, channel);
        endpoint != nullptr || wireup::is_connection(channel))
        return endpoint;
    auto made = std::make_unique<Endpoint>(worker_, wireup::Address(), "", weft_endpoint_params_t{}, channel);
    made->bind(peer);
    worker_.streams.adopt(*made);
    return made.release();
}

void Endpoints::add_unused(Endpoint& endpoint) {
    if (unused_) unused_->emplace(endpoint.remote_worker(), &endpoint);
}

void Endpoints::remove_unused(const Endpoint& endpoint) {
    if (!unused_) return;
    const auto [first, end] = unused_->equal_range(endpoint.remote_worker());
    const auto found = std::find_if(first, end, [&](const auto& entry) { return entry.second == &endpoint; });
    if (found != end) unused_->erase(found);
}

}  // namespace weft::protocol
