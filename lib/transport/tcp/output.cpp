// Gathering frames, and writing many with one system call.
#include "transport/tcp/output.h"

#include <sys/socket.h>

#include <cerrno>

namespace weft::transport::tcp {

std::byte* Output::room_for(std::size_t size) noexcept {
    if (used_ + sizeof(Frame) + size > BorrowedBuffer::size || end_piece_ + 2 > most_pieces) return nullptr;
    if (buffer_.get() == nullptr) {
        if (buffers_left_ == 0) return nullptr;
        try {
            buffer_.take();
        } catch (const std::bad_alloc&) {
            return nullptr;
        }
        buffers_left_--;
    }
    return buffer_.get() + used_ + sizeof(Frame);
}

void Output::give_back() {
    if (buffer_.get() != nullptr) buffers_left_++;
    buffer_.give_back();
}

void Output::add(const Frame& frame, std::size_t size) {
    std::memcpy(buffer_.get() + used_, &frame, sizeof frame);
    add_piece(buffer_.get() + used_, sizeof frame + size);
    used_ += sizeof frame + size;
}

// The kernel usually copies a write to the start of a page. Where the payload then lies a few bytes further
// into its page than it did in the caller's, AMD's string copy runs at a third of its speed. So the padding
// gives it the same place in a cache line.
void Output::add_lent(Frame frame, Bytes prefix, Bytes payload) {
    const auto source = reinterpret_cast<std::uintptr_t>(payload.data());
    frame.half_padding = (source - size() - sizeof frame - prefix.size()) % cache_line / 2;
    const std::size_t padding = frame.length() - sizeof frame;
    std::byte* room = buffer_.get() + used_ + sizeof frame;
    std::memset(room, 0, padding);
    copy_bytes(room + padding, prefix.data(), prefix.size());
    add(frame, padding + prefix.size());
    if (!payload.empty()) add_piece(payload.data(), payload.size());
}

void Output::add_piece(const std::byte* bytes, std::size_t size) {
    iovec* last = empty() ? nullptr : &pieces()[end_piece_ - 1];
    if (last != nullptr && static_cast<std::byte*>(last->iov_base) + last->iov_len == bytes)
        last->iov_len += size;
    else
        pieces()[end_piece_++] = {const_cast<std::byte*>(bytes), size};
    taken_ += size;
}

void Output::move_last_piece(std::byte* to) {
    if (empty()) return;
    iovec& last = pieces()[end_piece_ - 1];
    last.iov_base = std::memcpy(to, last.iov_base, last.iov_len);
}

int Output::write_to(int socket) {
    while (!empty()) {
        const std::size_t offered = std::min(size(), longest_write);
        const ssize_t taken = offer(socket, offered);
        if (taken < 0)
            return errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM ? 0 : errno;
        pass(taken);
        if (static_cast<std::size_t>(taken) < offered) break;
    }
    return 0;
}

// One system call, with the first `length` bytes.
ssize_t Output::offer(int socket, std::size_t length) {
    iovec* first = &pieces()[first_piece_];
    if (length <= first->iov_len) return send(socket, first->iov_base, length, MSG_NOSIGNAL);
    iovec* last = first;
    for (; length > last->iov_len; last++) length -= last->iov_len;
    const std::size_t whole = std::exchange(last->iov_len, length);
    const msghdr message{nullptr, 0, first, static_cast<std::size_t>(last - first + 1), nullptr, 0, 0};
    const ssize_t taken = sendmsg(socket, &message, MSG_NOSIGNAL);
    last->iov_len = whole;
    return taken;
}

void Output::pass(std::size_t size) {
    written_ += size;
    if (empty()) {
        give_back();
        used_ = pieces_size;
        first_piece_ = end_piece_ = 0;
        return;
    }
    for (; size >= pieces()[first_piece_].iov_len; first_piece_++) size -= pieces()[first_piece_].iov_len;
    iovec& rest = pieces()[first_piece_];
    rest = {static_cast<std::byte*>(rest.iov_base) + size, rest.iov_len - size};
}

}  // namespace weft::transport::tcp
