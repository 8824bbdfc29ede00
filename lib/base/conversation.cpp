// Connecting, and the framing of notes.
#include "base/conversation.h"

#include <netinet/tcp.h>

#include <cerrno>

#include "base/text.h"

namespace weft {
namespace {

constexpr std::array<char, 4> note_magic{'w', 'e', 'f', 't'};

// Covers every note, and the frames of a TCP lane.
constexpr std::uint8_t note_version = 1;

[[noreturn]] void fail(int number) {
    if (number == ECONNREFUSED) {
        throw Error(WEFT_ERR_UNREACHABLE,
                    "nothing listens there: it has ended, or a firewall refuses the port");
    }
    if (number == 0 || number == ECONNRESET || number == EPIPE) throw HungUp();
    if (number == ETIMEDOUT) {
        throw Error(WEFT_ERR_UNREACHABLE, "its host has stopped answering, so it or the network is down");
    }
    throw Error(WEFT_ERR_UNREACHABLE, text_of_errno(number) + ": check the routes and firewalls on the way");
}

Descriptor dial(const SocketAddress& to, const std::optional<SocketAddress>& from) {
    Descriptor socket = new_stream_socket(to);
    if (from) {
        // Otherwise each connection would use up a port, wherever it leads.
        set_option(socket.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
        if (bind(socket.get(), from->get(), from->length()) != 0) fail(errno);
    }
    if (connect(socket.get(), to.get(), to.length()) != 0 && errno != EINPROGRESS) fail(errno);
    return socket;
}

}  // namespace

void Note::reject() { throw Error(WEFT_ERR_UNREACHABLE, "another program answers there"); }

NoteHeader NoteHeader::of(const Note& note) {
    return {note_magic, note_version, note.kind, static_cast<std::uint16_t>(note.body.size())};
}

void NoteHeader::check() const {
    if (magic != note_magic || length > longest_body) Note::reject();
    if (version != note_version)
        throw Error(WEFT_ERR_UNREACHABLE, "it runs another release of weft: link both with the same");
}

bool send_note(int socket, const Note& note) {
    NoteHeader header = NoteHeader::of(note);
    std::array<iovec, 2> parts{
        {{&header, sizeof header}, {const_cast<std::byte*>(note.body.data()), note.body.size()}}};
    const msghdr message{nullptr, 0, parts.data(), parts.size(), nullptr, 0, 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL) == static_cast<ssize_t>(sizeof header + note.body.size());
}

Conversation::Conversation(Events& events, Descriptor socket, bool& alert)
    : socket(events, std::move(socket), alert), connected_(true) {}

Conversation::Conversation(Events& events, const SocketAddress& to, const std::optional<SocketAddress>& from,
                           bool& alert)
    : socket(events, dial(to, from), alert, Watch::For::reading_and_writing), connected_(false) {}

bool Conversation::is_connected() {
    const int own = socket.descriptor();
    if (connected_ || !becomes_ready(own, POLLOUT)) return connected_;
    int number = 0;
    socklen_t size = sizeof number;
    getsockopt(own, SOL_SOCKET, SO_ERROR, &number, &size);
    if (number != 0) fail(number);
    // A socket that is given the very port that it calls on its own host connects to itself.
    if (SocketAddress::local_end_of(own).text() == SocketAddress::far_end_of(own).text()) fail(ECONNREFUSED);
    connected_ = true;
    return true;
}

// The kernel's keepalive does not cover a note that is still unacknowledged.
void Conversation::watch_host(std::chrono::milliseconds time) const {
    keep_alive(socket.descriptor(), time);
    set_option(socket.descriptor(), IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(time.count()));
}

Descriptor Conversation::take_socket() {
    set_option(socket.descriptor(), IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
    return socket.release();
}

void Conversation::say(const Note& note) const {
    if (!send_note(socket.descriptor(), note)) fail(0);
}

std::optional<Note> Conversation::hear() {
    if (!fill(&header_, sizeof header_, header_filled_)) return std::nullopt;
    header_.check();
    body_.resize(header_.length);
    if (!fill(body_.data(), body_.size(), body_filled_)) return std::nullopt;
    header_filled_ = body_filled_ = 0;
    return Note{header_.kind, std::move(body_)};
}

bool Conversation::fill(void* to, std::size_t size, std::size_t& filled) const {
    while (filled < size) {
        const ssize_t got = recv(socket.descriptor(), static_cast<std::byte*>(to) + filled, size - filled, 0);
        if (got < 0 && errno == EAGAIN) return false;
        if (got <= 0) fail(got == 0 ? 0 : errno);
        filled += got;
    }
    return true;
}

}  // namespace weft
