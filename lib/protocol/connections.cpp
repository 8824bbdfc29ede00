// Listening, accepting and connecting.
#include "protocol/connections.h"

#include "base/text.h"
#include "protocol/worker.h"

namespace weft::protocol {

Listener& Connections::listen(const SocketAddress& address, const weft_listener_params_t& params) {
    Descriptor socket = listen_at(address);
    if (!socket) {
        throw Error(WEFT_ERR_ADDRESS, "cannot listen on " + address.text() +
                                          ": the port is in use; choose another, or 0 for any");
    }
    const SocketAddress bound = SocketAddress::local_end_of(socket.get());
    const transport::Surroundings& surroundings = worker_.station.surroundings;
    auto reception = std::make_unique<Reception>(surroundings.events, surroundings.log, alert_, std::nullopt,
                                                 surroundings.settings.keepalive_time);
    reception->add(std::move(socket));
    listeners_.push_back({worker_, params, bound, std::move(reception), hire_porter(bound)});
    return listeners_.back();
}

// Without one, clients come by socket.
std::unique_ptr<transport::Porter> Connections::hire_porter(const SocketAddress& address) {
    const transport::Surroundings& lent = worker_.station.surroundings;
    const transport::ConnectionManager* manager = worker_.station.connection_manager();
    try {
        if (manager != nullptr)
            return manager->listen(address, {lent.events, lent.log, alert_, lent.settings.keepalive_time});
    } catch (const Error& error) {
        lent.log.write(LogLevel::info, "listening on %s by socket alone: %s", address.text().c_str(),
                       error.what());
    }
    return nullptr;
}

void Connections::stop_listening(const Listener& listener) {
    std::erase_if(arrivals_, [&](const Arrival& arrival) { return arrival.listener == &listener; });
    listeners_.remove_if([&](const Listener& each) { return &each == &listener; });
}

void Connections::close_sockets() {
    arrivals_.clear();
    listeners_.clear();
    clients_.clear();
}

// The announcement travels as a completion, so it runs outside the gate. One too many does nothing.
template <class Way>
void Connections::take(const Listener& listener, Way&& way, const Note& note) {
    weft_op_params_t params{};
    params.callback = announce_arrival;
    params.user_data = this;
    worker_.requests.complete(worker_.requests.start(params, Stage::finished, true));
    auto caller = std::make_unique<wireup::Caller>(std::forward<Way>(way), note);
    arrivals_.push_back({&listener, std::move(caller)});
}

void Connections::announce_arrival(void* self, Status /*status*/) {
    auto& connections = *static_cast<Connections*>(self);
    weft_listener_params_t params{};
    wireup::Caller* caller = nullptr;
    {
        const Gate::Pass pass(connections.worker_.gate);
        if (connections.arrivals_.empty()) return;
        params = connections.arrivals_.front().listener->params;
        caller = connections.arrivals_.front().caller.release();
        connections.arrivals_.pop_front();
    }
    params.on_caller(params.user_data, reinterpret_cast<weft_caller_t*>(caller));
}

Endpoint& Connections::accept(const wireup::Caller& caller, const weft_endpoint_params_t& params) {
    const std::string name = params.name != nullptr ? params.name : "the client at " + caller.origin.text();
    worker_.station.require_reachable(caller.address, name);
    if (endpoints_.contains(caller.connection))
        throw Error(WEFT_ERR_PROTOCOL, name + " has sent another client's id; wait for the next");
    // The client may have broken its lanes off before it called, and their end must not hit the new endpoint.
    if (worker_.peers.find(caller.address.identity().worker) != nullptr) worker_.catch_up();
    auto endpoint = std::make_unique<Endpoint>(worker_, wireup::Address(caller.address.bytes()), name, params,
                                               caller.connection);
    endpoints_[caller.connection] = endpoint.get();
    caller.accept(worker_.station.address);
    endpoint->connect();
    return *endpoint.release();
}

Endpoint& Connections::connect(const SocketAddress& server, const weft_endpoint_params_t& params) {
    std::list<Client> added;
    Client& client = added.emplace_back(worker_.station, server, alert_);
    const std::string name = params.name != nullptr ? params.name : "the server at " + server.text();
    auto endpoint =
        std::make_unique<Endpoint>(worker_, wireup::Address(), name, params, client.dialer.connection());
    endpoints_[client.dialer.connection()] = client.endpoint = endpoint.get();
    endpoint->connect();
    if (!advance(client)) clients_.splice(clients_.end(), added);
    return *endpoint.release();
}

// Returns whether the client has its answer.
bool Connections::advance(Client& client) {
    Peer& stand_in = client.endpoint->connect();
    try {
        const wireup::Address* address = client.dialer.advance();
        if (address == nullptr) return false;
        client.endpoint->move_to(*address);
        stand_in.end(WEFT_ERR_CANCELED, nullptr);
    } catch (...) {
        const Status status = report_current_exception();
        stand_in.end(status == WEFT_ERR_INVALID_ARGUMENT ? WEFT_ERR_PROTOCOL : status, last_error());
    }
    return true;
}

unsigned Connections::attend() {
    if (!std::exchange(alert_, false)) return 0;
    unsigned count = 0;
    // An endpoint that ends here may be freed, and then looks for its client.
    std::list<Client> waiting = std::exchange(clients_, {});
    count += waiting.remove_if([this](Client& client) { return advance(client); });
    clients_ = std::move(waiting);
    for (const Listener& listener : listeners_) {
        count += listener.reception->advance([&](Conversation& talk, const Note& note) {
            take(listener, talk, note);
            return true;
        });
        if (!listener.porter) continue;
        count += listener.porter->advance([&](std::unique_ptr<transport::Line> line, const Note& note) {
            take(listener, std::move(line), note);
        });
    }
    return count;
}

bool Connections::withdraw(const Endpoint& endpoint) {
    const auto client = std::ranges::find(clients_, &endpoint, &Client::endpoint);
    if (client == clients_.end() || !client->dialer.has_asked()) return false;
    if (advance(*client)) {
        clients_.erase(client);
        return false;
    }
    client->dialer.withdraw();
    return true;
}

void Connections::forget(const Endpoint& endpoint) {
    clients_.remove_if([&](const Client& client) { return client.endpoint == &endpoint; });
    endpoints_.erase(endpoint.channel());
}

Endpoint* Connections::find(wireup::ConnectionId connection) const {
    const auto found = endpoints_.find(connection);
    return found != endpoints_.end() ? found->second : nullptr;
}

// It may overtake the server's answer, and may cross this end's own close.
void Connections::disconnect(wireup::ConnectionId connection) const {
    if (Endpoint* endpoint = find(connection)) endpoint->disconnect();
}

transport::Then Connections::on_disconnect(Peer& peer, transport::Header header, const std::byte* /*payload*/,
                                           std::size_t /*size*/) {
    if (peer.inbox.waiting.empty())
        peer.worker.connections.disconnect(header.word);
    else
        peer.worker.am.parcels.add(peer, {header.word, 0}, am::Parcel::State::parting, nullptr, 0);
    return transport::Then::go_on;
}

}  // namespace weft::protocol
