// A worker's endpoints, and which of them pairs with an endpoint of a peer.
#pragma once

#include <optional>
#include <unordered_map>

#include "protocol/endpoint.h"

namespace weft::protocol {

class Endpoints {
public:
    explicit Endpoints(Worker& worker) : worker_(worker) {}

    // The open one that the peer's messages on a channel are meant for, or nullptr.
    Endpoint* find(const Peer& peer, Channel channel, const Endpoint* except) {
        if (!wireup::is_connection(channel)) {
            for (Endpoint* endpoint : peer.endpoints) {
                if (pairs(*endpoint, channel, except)) return endpoint;
            }
        }
        return search(peer, channel, except);
    }

    // The same, and an unused one joins the connection.
    Endpoint* paired_with(Peer& peer, Channel channel, const Endpoint* except = nullptr) {
        Endpoint* endpoint = find(peer, channel, except);
        if (endpoint != nullptr && endpoint->is_unused() && !peer.has_ended()) endpoint->bind(peer);
        return endpoint;
    }

    // The program has made one. It takes over from any that weft has made.
    void introduce(Endpoint& endpoint);

    // As paired_with, but it makes one if the program has not.
    Endpoint* for_replies(Peer& peer, Channel channel);

    // While an endpoint has only an address.
    void add_unused(Endpoint& endpoint);
    void remove_unused(const Endpoint& endpoint);

    List<Endpoint> all;

private:
    static bool pairs(const Endpoint& endpoint, Channel channel, const Endpoint* except) {
        return endpoint.channel() == channel && !endpoint.is_closing() && &endpoint != except;
    }
    Endpoint* search(const Peer& peer, Channel channel, const Endpoint* except);

    Worker& worker_;

    // By the peer's worker. It is made at the first search, which a program of tagged messages never needs.
    std::optional<std::unordered_multimap<std::uint64_t, Endpoint*>> unused_;
};

}  // namespace weft::protocol
