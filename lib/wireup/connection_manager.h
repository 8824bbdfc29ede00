// Connections by socket address. The socket only swaps the two workers' addresses and then closes, so
// messages take the best lanes from the first one on. Where a transport has a connection manager of its own,
// a server listens on both, and a client tries that one first.
//
//   client                                    server
//   request: connection id, address --------->
//   <-------- acceptance: address; or rejection
#pragma once

#include "transport/connection_manager.h"
#include "wireup/station.h"

namespace weft::wireup {

// The client picks an even one at random. The server's end has the next. The top bit sets it apart from the
// channels that programs number themselves, which are the same at both ends.
using ConnectionId = std::uint64_t;
constexpr ConnectionId connection_bit = ConnectionId{1} << 63;
constexpr bool is_connection(std::uint64_t channel) { return (channel & connection_bit) != 0; }
constexpr std::uint64_t across(std::uint64_t channel) { return channel ^ (channel >> 63); }

// The client's side.
class Dialer {
public:
    Dialer(Station& station, const SocketAddress& server, bool& alert);

    ConnectionId connection() const { return connection_; }

    // Never waits. Gives the server's address once it has accepted, and throws once it never will.
    const Address* advance();

    bool has_asked() const { return has_asked_; }

    // After it has asked. The server can no longer accept, but an answer that it has given still comes.
    void withdraw() const { line_ ? line_->withdraw() : void(shutdown(talk_->socket.descriptor(), SHUT_WR)); }

private:
    bool has_way();
    bool waits_for_line();

    Station& station_;
    SocketAddress server_;
    bool& alert_;
    Alarm alarm_;
    Clock::time_point deadline_;
    ConnectionId connection_;
    Clock::time_point line_deadline_ = never;
    std::unique_ptr<transport::Line> line_;
    std::optional<Conversation> talk_;  // in place of the line
    bool has_asked_ = false;
    std::optional<Note> answer_;
    Address address_;
};

// The server's side. It belongs to no worker.
struct Caller {
    // Takes the socket, unless the note is no valid request.
    Caller(Conversation& talk, const Note& request);

    Caller(std::unique_ptr<transport::Line> way, const Note& request);

    // Throws if the client has gone.
    void accept(const Address& own) const;
    void reject() const { answer({Note::rejection}); }
    bool answer(const Note& note) const;

    ConnectionId connection;
    Address address;
    SocketAddress origin;
    Descriptor socket;
    std::unique_ptr<transport::Line> line;  // in place of the socket
};

}  // namespace weft::wireup
