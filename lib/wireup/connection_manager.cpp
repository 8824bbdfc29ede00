// The request of a client, and the answer of its server.
#include "wireup/connection_manager.h"

namespace weft::wireup {

Dialer::Dialer(Station& station, const SocketAddress& server, bool& alert)
    : station_(station),
      server_(server),
      alert_(alert),
      alarm_(station.surroundings.events, alert),
      deadline_(Clock::now() + station.surroundings.settings.keepalive_time),
      connection_((new_identity(0).worker | connection_bit) & ~ConnectionId{1}) {}

const Address* Dialer::advance() {
    if (!talk_) talk_.emplace(station_.surroundings.events, server_, std::nullopt, alert_);
    if (!talk_->is_connected()) {
        if (Clock::now() >= deadline_)
            throw Error(WEFT_ERR_UNREACHABLE, "no answer: the host is down, or a firewall drops the port");
        alarm_.set(deadline_);
        return nullptr;
    }
    if (!has_asked_) {
        Note request = Note::of(Note::request, connection_);
        request.body.insert(request.body.end(), station_.address.bytes().begin(),
                            station_.address.bytes().end());
        // The server may take its time to decide, as long as its host lives.
        talk_->watch_host(station_.surroundings.settings.keepalive_time);
        talk_->say(request);
        has_asked_ = true;
    }
    if (!answer_) answer_ = talk_->hear();
    if (!answer_) return nullptr;
    if (answer_->kind == Note::rejection)
        throw Error(WEFT_ERR_REJECTED, "the server rejected it; its own output may tell why");
    if (answer_->kind != Note::acceptance) Note::reject();
    address_ = Address(answer_->body);
    return &address_;
}

Caller::Caller(Conversation& talk, const Note& request)
    : connection(request.read<ConnectionId>(Note::request) | connection_bit | 1),
      address(std::span(request.body).subspan(sizeof connection)),
      origin(SocketAddress::far_end_of(talk.socket.descriptor())),
      socket(talk.socket.release()) {}

void Caller::accept(const Address& own) const {
    if (is_hung_up(socket.get()) ||
        !send_note(socket.get(), {Note::acceptance, {own.bytes().begin(), own.bytes().end()}})) {
        throw Error(WEFT_ERR_PEER_CLOSED,
                    "the client at " + origin.text() + " has gone before it was accepted; wait for the next");
    }
}

}  // namespace weft::wireup
