// The first words on a TCP connection. Each side sends short notes, which a new socket's buffer always takes
// whole, and trusts none of the other's.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "base/events.h"
#include "base/socket.h"

namespace weft {

struct Note {
    enum Kind : std::uint8_t {
        greeting,  // these four: transport/tcp/handshake.h
        introduction,
        admission,
        refusal,
        request,  // these three: wireup/connection_manager.h
        acceptance,
        rejection,
    };

    template <class Body>
    static Note of(Kind kind, const Body& body) {
        const auto bytes = std::as_bytes(std::span(&body, 1));
        return {kind, {bytes.begin(), bytes.end()}};
    }

    // Throws unless the note is of that kind, and begins with a Body.
    template <class Body>
    Body read(Kind expected) const {
        if (kind != expected || body.size() < sizeof(Body)) reject();
        Body result{};
        std::memcpy(&result, body.data(), sizeof result);
        return result;
    }
    [[noreturn]] static void reject();

    Kind kind;
    std::vector<std::byte> body{};
};

struct NoteHeader {
    // More than any worker address takes.
    static constexpr std::size_t longest_body = 20 * KiB;

    static NoteHeader of(const Note& note);

    // Throws unless a body of that length may follow.
    void check() const;

    std::array<char, 4> magic;
    std::uint8_t version;
    Note::Kind kind;
    std::uint16_t length;
};
static_assert(sizeof(NoteHeader) == 8);

// Returns false if the other side has gone.
bool send_note(int socket, const Note& note);

struct HungUp : Error {
    HungUp() : Error(WEFT_ERR_UNREACHABLE, "it hung up") {}
};

// A fault of the other side or of the way there is an Error with WEFT_ERR_UNREACHABLE. Its text names
// neither.
class Conversation {
public:
    // With a caller.
    Conversation(Events& events, Descriptor socket, bool& alert);

    // Starts to connect. Without `from`, the kernel chooses.
    Conversation(Events& events, const SocketAddress& to, const std::optional<SocketAddress>& from,
                 bool& alert);

    bool is_connected();

    // Ends a connected conversation whose other host is silent for `time`. A busy process is not: its kernel
    // answers.
    void watch_host(std::chrono::milliseconds time) const;

    // For longer talk, in which a stopped process may leave data unacknowledged.
    Descriptor take_socket();

    void say(const Note& note) const;

    // The next note, once it is whole. Reads nothing beyond it.
    std::optional<Note> hear();

    Watch socket;

private:
    bool fill(void* to, std::size_t size, std::size_t& filled) const;

    bool connected_;
    NoteHeader header_{};
    std::size_t header_filled_ = 0;
    std::vector<std::byte> body_;
    std::size_t body_filled_ = 0;
};

}  // namespace weft
