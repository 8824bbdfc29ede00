// Turns a socket's bytes into messages. Short ones come many to a read, through a buffer. Of a long one, all
// but the first bytes are read straight to where its placer wants them.
#pragma once

#include "transport/tcp/borrowed_buffer.h"
#include "transport/tcp/frame.h"

namespace weft::transport::tcp {

class Input {
public:
    enum class State { open, goodbye, ended };

    explicit Input(BufferCache& cache) : buffer_(cache) {}

    // Returns 0 if nothing happened. Throws what the handlers throw, and Error for a bad frame.
    unsigned receive(int socket, Sink& sink, void* owner);

    // Whether receive has something to deliver that the socket no longer shows.
    bool has_backlog() const { return backlog_; }
    bool is_stalled() const { return stalled_; }
    std::size_t backlog() const { return backlog_ ? end_ - begin_ : 0; }

    State state() const { return state_; }
    int error() const { return error_; }  // that ended it, or 0
    std::uint64_t received() const { return received_ - backlog(); }

private:
    bool read(int socket, Sink& sink, void* owner, unsigned& count);
    Then deliver(const Sink& sink, void* owner, unsigned& count);
    Then deliver_piece(const Sink& sink, void* owner, const std::byte* bytes, std::size_t size);

    BorrowedBuffer buffer_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    Frame rest_{};  // of a divisible message that has begun
    bool expects_long_ = false;
    bool backlog_ = false;
    bool stalled_ = false;
    State state_ = State::open;
    int error_ = 0;
    std::uint64_t received_ = 0;
};

}  // namespace weft::transport::tcp
