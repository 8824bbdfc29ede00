// The bytes that a lane has taken and its socket has not: copies of its own, and references to lent payloads.
// A ticket is a position in the stream.
#pragma once

#include <sys/uio.h>

#include "transport/tcp/borrowed_buffer.h"
#include "transport/tcp/frame.h"

namespace weft::transport::tcp {

class Output {
public:
    static constexpr std::size_t most_padding = cache_line - 2;

    // After longer writes, or with MSG_MORE between these, BBR settles on half the path's speed and paces to
    // that. It is a little under six of loopback's packets, so that no short seventh follows there.
    static constexpr std::size_t longest_write = 383 * KiB;

    // The outputs of an interface share `buffers_left`.
    Output(BufferCache& cache, std::size_t& buffers_left) : buffer_(cache), buffers_left_(buffers_left) {}
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output() { give_back(); }

    Ticket taken() const { return taken_; }
    Ticket written() const { return written_; }
    std::size_t size() const { return taken_ - written_; }
    bool empty() const { return taken_ == written_; }

    // Room for a payload that follows the next frame, or nullptr. A lent one needs room for its padding and
    // its prefix.
    std::byte* room_for(std::size_t size) noexcept;

    void give_back_if_empty() {
        if (empty()) give_back();
    }

    // `size` bytes stand in that room.
    void add(const Frame& frame, std::size_t size);
    void add_lent(Frame frame, Bytes prefix, Bytes payload);

    // Copies what the socket has yet to take of the last piece, and writes it from there.
    void move_last_piece(std::byte* to);

    // Writes what the socket takes. Returns 0, or the error that has broken it.
    int write_to(int socket);

private:
    static constexpr std::size_t most_pieces = 256;
    static constexpr std::size_t pieces_size = most_pieces * sizeof(iovec);

    // They stand at the front of the buffer.
    iovec* pieces() const { return reinterpret_cast<iovec*>(buffer_.get()); }
    void add_piece(const std::byte* bytes, std::size_t size);
    ssize_t offer(int socket, std::size_t length);
    void pass(std::size_t size);
    void give_back();

    BorrowedBuffer buffer_;
    std::size_t& buffers_left_;
    std::size_t used_ = pieces_size;
    std::size_t first_piece_ = 0;
    std::size_t end_piece_ = 0;
    Ticket taken_ = 0;
    Ticket written_ = 0;
};

}  // namespace weft::transport::tcp
