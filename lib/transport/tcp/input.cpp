// Reading frames, and handing them to their handlers.
#include "transport/tcp/input.h"

#include <sys/socket.h>

#include <cerrno>

namespace weft::transport::tcp {
namespace {

// Bounds one poll's time, so that a fast sender starves neither other lanes nor the caller.
constexpr unsigned most_reads = 8;

// From this size on, a second system call costs less than a copy.
constexpr std::size_t long_message = 16 * KiB;

// Enough for the frames that precede a long payload.
constexpr std::size_t short_read = 256;

}  // namespace

unsigned Input::receive(int socket, Sink& sink, void* owner) {
    unsigned count = 0;
    if (backlog_ && deliver(sink, owner, count) != Then::go_on) return count;
    for (unsigned reads = 0; reads < most_reads && state_ == State::open; reads++) {
        const bool may_have_more = read(socket, sink, owner, count);
        if (deliver(sink, owner, count) != Then::go_on || !may_have_more) break;
    }
    return count;
}

// Returns whether the socket filled all the room.
bool Input::read(int socket, Sink& sink, void* owner, unsigned& count) {
    buffer_.take();
    std::byte* place =
        rest_.size != 0 ? sink.placers[rest_.id](owner, {rest_.word, rest_.extra}, rest_.size) : nullptr;
    const bool keep_short = expects_long_ && (place != nullptr || rest_.size == 0);
    std::array<iovec, 2> parts{
        {{place, place != nullptr ? rest_.size : std::size_t{0}},
         {buffer_.get() + end_, keep_short ? short_read : BorrowedBuffer::size - end_}}};
    msghdr message{nullptr, 0, parts.data(), parts.size(), nullptr, 0, 0};
    const ssize_t size = place != nullptr ? recvmsg(socket, &message, 0)
                                          : recv(socket, parts[1].iov_base, parts[1].iov_len, 0);
    if (place != nullptr) sink.end_placing();
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    count++;
    if (size <= 0) {
        state_ = State::ended;
        error_ = size < 0 ? errno : 0;
        return false;
    }
    received_ += size;
    const std::size_t placed = std::min<std::size_t>(size, parts[0].iov_len);
    end_ += size - placed;
    const bool filled = size - placed == parts[1].iov_len;
    if (filled) expects_long_ = false;  // until deliver finds another
    if (placed != 0) deliver_piece(sink, owner, place, placed);
    return filled;
}

Then Input::deliver(const Sink& sink, void* owner, unsigned& count) {
    backlog_ = true;
    stalled_ = false;
    Then then = Then::go_on;
    for (; then == Then::go_on && begin_ != end_ && state_ == State::open; count++) {
        const std::byte* bytes = buffer_.get() + begin_;
        const std::size_t available = end_ - begin_;
        if (rest_.size != 0) {
            const std::size_t size = std::min<std::size_t>(available, rest_.size);
            then = deliver_piece(sink, owner, bytes, size);
            if (then == Then::again) [[unlikely]] {
                stalled_ = true;
                return then;
            }
            begin_ += size;
            continue;
        }
        if (available < sizeof(Frame)) break;
        Frame frame{};
        std::memcpy(&frame, bytes, sizeof frame);
        if (available < frame.length()) break;
        const bool divisible = sink.placers[frame.id] != nullptr;
        if (frame.size == Frame::goodbye) {
            state_ = State::goodbye;
        } else if (frame.size > (divisible ? max_bulk : max_buffered)) {
            throw Error(WEFT_ERR_PROTOCOL, "it sent a frame that is too long");
        } else if (divisible && frame.size != 0) {
            rest_ = frame;
            expects_long_ = frame.size > long_message;
            begin_ += frame.length();
        } else if (available >= frame.length() + frame.size) {
            then =
                sink.handlers[frame.id](owner, {frame.word, frame.extra}, bytes + frame.length(), frame.size);
            if (then == Then::again) [[unlikely]] {
                stalled_ = true;
                return then;
            }
            begin_ += frame.length() + frame.size;
        } else {
            break;
        }
    }
    backlog_ = then == Then::pause && begin_ != end_;
    if (backlog_) return then;
    if (begin_ != end_) std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (end_ == 0) buffer_.give_back();
    return then;
}

Then Input::deliver_piece(const Sink& sink, void* owner, const std::byte* bytes, std::size_t size) {
    const Then then = sink.handlers[rest_.id](owner, {rest_.word, rest_.extra}, bytes, size);
    if (then == Then::again) return then;
    rest_.word += size;
    rest_.size -= size;
    return then;
}

}  // namespace weft::transport::tcp
