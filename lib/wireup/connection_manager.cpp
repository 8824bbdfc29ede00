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

// A server that has no such device may never answer, and a busy one answers late.
bool Dialer::waits_for_line() {
    constexpr Clock::duration patience = std::chrono::seconds(2);
    const transport::Surroundings& lent = station_.surroundings;
    const transport::ConnectionManager* manager = station_.connection_manager();
    if (manager == nullptr) return false;
    try {
        if (!line_) {
            line_ = manager->dial(server_, {lent.events, lent.log, alert_, lent.settings.keepalive_time});
            line_deadline_ = Clock::now() + patience;
        }
        if (line_->is_connected()) return false;
        if (Clock::now() >= line_deadline_) throw Error(WEFT_ERR_UNREACHABLE, "no answer came in time");
        alarm_.set(line_deadline_);
        return true;
    } catch (const Error& error) {
        lent.log.write(LogLevel::info, "calling %s by socket: %s", server_.text().c_str(), error.what());
    }
    line_.reset();
    deadline_ = Clock::now() + lent.settings.keepalive_time;
    return false;
}

bool Dialer::has_way() {
    if (!talk_ && waits_for_line()) return false;
    if (line_) return true;
    if (!talk_) talk_.emplace(station_.surroundings.events, server_, std::nullopt, alert_);
    if (talk_->is_connected()) return true;
    if (Clock::now() >= deadline_)
        throw Error(WEFT_ERR_UNREACHABLE, "no answer: the host is down, or a firewall drops the port");
    alarm_.set(deadline_);
    return false;
}

const Address* Dialer::advance() {
    if (!has_asked_ && !has_way()) return nullptr;
    if (!has_asked_) {
        Note request = Note::of(Note::request, connection_);
        request.body.insert(request.body.end(), station_.address.bytes().begin(),
                            station_.address.bytes().end());
        // The server may take its time to decide, as long as its host lives.
        if (talk_) talk_->watch_host(station_.surroundings.settings.keepalive_time);
        line_ ? line_->say(request) : talk_->say(request);
        has_asked_ = true;
    }
    if (!answer_) answer_ = line_ ? line_->hear() : talk_->hear();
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

Caller::Caller(std::unique_ptr<transport::Line> way, const Note& request)
    : connection(request.read<ConnectionId>(Note::request) | connection_bit | 1),
      address(std::span(request.body).subspan(sizeof connection)),
      origin(way->origin()),
      line(std::move(way)) {}

bool Caller::answer(const Note& note) const {
    return line ? line->answer(note) : send_note(socket.get(), note);
}

void Caller::accept(const Address& own) const {
    if ((socket && is_hung_up(socket.get())) ||
        !answer({Note::acceptance, {own.bytes().begin(), own.bytes().end()}})) {
        throw Error(WEFT_ERR_PEER_CLOSED,
                    "the client at " + origin.text() + " has gone before it was accepted; wait for the next");
    }
}

}  // namespace weft::wireup
