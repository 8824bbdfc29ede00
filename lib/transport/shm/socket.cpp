// The handshake over an abstract Unix socket.
#include "transport/shm/socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/conversation.h"
#include "transport/shm/interface.h"

namespace weft::transport::shm {
namespace {

struct Greeting {
    std::uint32_t channel;
    std::uint32_t keep_socket;  // the sender has no pidfd, and learns of the other's death by hang-up
};
static_assert(sizeof(Greeting) == 8);

// A greeting with room for the segment, and for the bell of a worker that may sleep.
struct Envelope {
    Greeting greeting{};
    iovec data{&greeting, sizeof greeting};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
    msghdr message{nullptr, 0, &data, 1, control.data(), CMSG_LEN(2 * sizeof(int)), 0};
};

// A stream, since a packet socket may report its end ahead of the last packet: Linux looks at the queue and
// then at the hang-up, and the peer can greet and close in between. So short a write is never split.
Descriptor new_socket() {
    return {socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "create a socket"};
}

// `call` is bind or connect.
bool with_name(int (*call)(int, const sockaddr*, socklen_t), int socket, std::uint64_t worker) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    const std::size_t length = name_for(worker).copy(address.sun_path + 1, sizeof address.sun_path - 1);
    return call(socket, reinterpret_cast<sockaddr*>(&address),
                offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
}

class SocketHandshake final : public Handshake {
public:
    // `to` is nullptr on the side that was called.
    SocketHandshake(Interface& interface, Lane* to, Descriptor socket, bool connected)
        : Handshake(to),
          interface_(interface),
          socket_(std::in_place, interface.surroundings().events, std::move(socket), interface.alert()),
          is_caller_(to != nullptr),
          connected_(connected) {}

    State advance() override {
        for (;;) {
            try {
                return converse();
            } catch (const HungUp&) {
                call_again();
            }
        }
    }

    void abandon() noexcept override {
        try {
            if (process_) interface_.watch(*lane, process_id_, process_->release());
        } catch (const std::exception&) {
            report_current_exception();
        }
    }

private:
    State converse() {
        if (!socket_) socket_.emplace(interface_.surroundings().events, new_socket(), interface_.alert());
        if (!connected_ && !connect_again()) return State::blocked;
        if (!identified_) identify_peer();
        if (is_caller_ && !greeted_ && !greet()) return State::blocked;
        if (!heard_ && !hear()) {
            if (too_early_) return State::blocked;
            // No hang-up comes if a forked child has inherited the dead peer's socket.
            if (gone_ || (process_ && process_->fired())) give_up_on_the_dead();
            return State::waiting;
        }
        if (!greeted_ && !greet()) return State::blocked;
        hand_over_sign_of_life();
        return State::done;
    }

    // A hang-up need not be a refusal: a callee also drops a caller that is slow to greet, and one that it
    // fails to serve. The channel is the same in each call, so what was sent meanwhile is kept.
    // The name may have passed to another user's process, so the callee is identified anew.
    void call_again() {
        constexpr unsigned most_calls = 3;
        if (!is_caller_ || ++failed_calls_ == most_calls || lane->peer_has_closed()) give_up();
        socket_.reset();
        connected_ = identified_ = greeted_ = false;
    }

    [[noreturn]] void give_up() const {
        if (lane != nullptr && lane->peer_has_closed()) throw Error(WEFT_ERR_PEER_CLOSED, closed_reason);
        if (heard_) throw Error(WEFT_ERR_PEER_FAILED, "its process ended");
        throw Error(WEFT_ERR_UNREACHABLE,
                    "it hung up: it has ended, or it refused this worker's token or user");
    }

    // A dying process closes its sockets before its pidfd fires. If its own call has come through, it was
    // reached.
    [[noreturn]] void give_up_on_the_dead() const {
        if (lane != nullptr && lane->is_attached() && !lane->peer_has_closed())
            throw Error(WEFT_ERR_PEER_FAILED, "its process ended");
        give_up();
    }

    bool connect_again() {
        connected_ = with_name(connect, socket_->descriptor(), lane->worker);
        if (!connected_ && errno != EAGAIN) give_up_on_the_dead();
        return connected_;
    }

    // The greeting that follows proves that the peer lived when its pidfd was opened.
    void identify_peer() {
        ucred peer{};
        socklen_t size = sizeof peer;
        if (getsockopt(socket_->descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
            throw system_error("identify a socket's peer");
        }
        if (peer.uid != geteuid()) throw Error(WEFT_ERR_UNREACHABLE, "it belongs to another user");
        process_id_ = peer.pid;
        if (Descriptor process = open_process(peer.pid)) {
            process_.emplace(interface_.surroundings().events, std::move(process), interface_.alert());
        } else {
            gone_ = errno == ESRCH;
        }
        identified_ = true;
    }

    bool greet() {
        Envelope envelope;
        envelope.greeting = {lane->number(), process_ ? 0U : 1U};
        cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
        const std::array files{interface_.segment().descriptor(), interface_.bell()};
        envelope.message.msg_controllen = CMSG_LEN((files[1] >= 0 ? 2 : 1) * sizeof(int));
        *rights = {envelope.message.msg_controllen, SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(rights), files.data(), sizeof files);
        if (sendmsg(socket_->descriptor(), &envelope.message, MSG_NOSIGNAL) < 0) {
            // A user may have only so many descriptors in flight, and peers take them as they poll.
            if (errno == ETOOMANYREFS || errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM) return false;
            throw HungUp();
        }
        interface_.open_for_sending(*lane);
        greeted_ = true;
        return true;
    }

    // Peeks first, so that the greeting stays if there is no descriptor or memory for it yet.
    bool hear() {
        Envelope envelope;
        const ssize_t size = recvmsg(socket_->descriptor(), &envelope.message, MSG_PEEK | MSG_CMSG_CLOEXEC);
        if (size < 0 && errno == EAGAIN) return false;
        if (size <= 0) throw HungUp();
        std::array files{-1, -1};
        const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
        if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS)
            std::memcpy(files.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
        Descriptor file(files[0]);
        Descriptor bell(files[1]);
        if ((envelope.message.msg_flags & MSG_CTRUNC) != 0 && !bell) {
            errno = EMFILE;
            throw system_error("take a peer's shared memory");
        }
        if (size != sizeof(Greeting) || !file) throw Error(WEFT_ERR_PROTOCOL, "its greeting is invalid");
        Segment mapped(std::move(file));
        mapped.bell = std::move(bell);
        Lane* admitted = interface_.admit(mapped, envelope.greeting.channel);
        too_early_ = admitted == nullptr;
        if (too_early_) return false;
        if (lane != nullptr && lane != admitted) throw Error(WEFT_ERR_PROTOCOL, "another worker answered");
        lane = admitted;
        keep_socket_ = envelope.greeting.keep_socket != 0;
        recv(socket_->descriptor(), &envelope.greeting, sizeof(Greeting), 0);
        heard_ = true;
        return true;
    }

    void hand_over_sign_of_life() {
        if (process_ && !keep_socket_) {
            interface_.watch(*lane, process_id_, process_->release());
        } else if (!lane->process) {
            interface_.watch(*lane, process_id_, socket_->release());
        } else {
            lane->second_socket = socket_->release();
        }
    }

    Interface& interface_;
    std::optional<Watch> socket_;
    const bool is_caller_;
    unsigned failed_calls_ = 0;
    pid_t process_id_ = 0;
    std::optional<Watch> process_;
    bool gone_ = false;
    bool too_early_ = false;
    bool connected_;
    bool identified_ = false;
    bool greeted_ = false;
    bool heard_ = false;
    bool keep_socket_ = false;
};

}  // namespace

Descriptor listen_as(std::uint64_t worker) {
    Descriptor socket = new_socket();
    if (!with_name(bind, socket.get(), worker) || listen(socket.get(), SOMAXCONN) != 0) {
        throw system_error("listen on a Unix socket");
    }
    return socket;
}

std::unique_ptr<Handshake> call_socket(Interface& interface, Lane& lane) {
    Descriptor socket = new_socket();
    const bool connected = with_name(connect, socket.get(), lane.worker);
    if (!connected && errno != EAGAIN) return nullptr;
    return std::make_unique<SocketHandshake>(interface, &lane, std::move(socket), connected);
}

std::unique_ptr<Handshake> answer_socket(Interface& interface, Descriptor&& socket) {
    return std::make_unique<SocketHandshake>(interface, nullptr, std::move(socket), true);
}

}  // namespace weft::transport::shm
