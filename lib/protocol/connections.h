// A worker as a client and as a server. The endpoints at the two ends of such a connection know of each
// other, so each fails when the other closes.
#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "base/reception.h"
#include "protocol/endpoint.h"
#include "wireup/connection_manager.h"

namespace weft::protocol {

struct Listener {
    Worker& worker;
    weft_listener_params_t params;
    SocketAddress address;
    std::unique_ptr<Reception> reception;
    std::unique_ptr<transport::Porter> porter{};
};

class Connections {
public:
    explicit Connections(Worker& worker) : worker_(worker) {}

    Listener& listen(const SocketAddress& address, const weft_listener_params_t& params);
    void stop_listening(const Listener& listener);

    Endpoint& accept(const wireup::Caller& caller, const weft_endpoint_params_t& params);
    Endpoint& connect(const SocketAddress& server, const weft_endpoint_params_t& params);

    // After an event. Returns 0 if nothing happened.
    unsigned attend();

    // Takes a client's request back. Returns whether the server may have answered it unheard.
    bool withdraw(const Endpoint& endpoint);
    void forget(const Endpoint& endpoint);

    Endpoint* find(wireup::ConnectionId connection) const;
    void disconnect(wireup::ConnectionId connection) const;

    // Before the worker's last callbacks.
    void close_sockets();

    static transport::Then on_disconnect(Peer& peer, transport::Header header, const std::byte* payload,
                                         std::size_t size);

private:
    struct Client {
        Client(wireup::Station& station, const SocketAddress& server, bool& alert)
            : dialer(station, server, alert) {}

        wireup::Dialer dialer;
        Endpoint* endpoint = nullptr;
    };

    struct Arrival {
        const Listener* listener;
        std::unique_ptr<wireup::Caller> caller;
    };

    bool advance(Client& client);
    template <class Way>
    void take(const Listener& listener, Way&& way, const Note& note);
    std::unique_ptr<transport::Porter> hire_porter(const SocketAddress& address);
    static void announce_arrival(void* self, Status status);

    Worker& worker_;
    bool alert_ = false;
    std::list<Listener> listeners_;
    std::deque<Arrival> arrivals_;  // the program has not heard of them yet
    std::list<Client> clients_;     // that wait for an answer
    std::unordered_map<wireup::ConnectionId, Endpoint*> endpoints_;
};

}  // namespace weft::protocol
