// Sending to one peer, and judging whether it lives.
#include "transport/tcp/lane.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "transport/tcp/interface.h"

namespace weft::transport::tcp {
namespace {

// A larger batch saves little, and keeps its receiver waiting.
constexpr std::size_t full_batch = 256 * KiB;

// Together with the two checks that it may take to see the silence begin, the keepalive time.
constexpr unsigned most_silent_checks = 8;

constexpr const char* silent_host =
    "its host has not answered for WEFT_KEEPALIVE_TIME, so it or the network is down";

Frame frame_for(MessageId id, Header header, std::size_t size) {
    return {header.word, header.extra, id, 0, static_cast<std::uint32_t>(size)};
}

}  // namespace

void Lane::attach(Descriptor connected, std::chrono::milliseconds keepalive_time) {
    socket_ = std::move(connected);
    keep_alive(socket(), keepalive_time);
    call.reset();
}

// A message that is not held counts as sent, so it is taken only if the socket is likely to take it too.
std::byte* Lane::room_for(std::size_t size) {
    if (!socket_ || error_ != 0) return nullptr;
    if (blocked_ && !holding_) return nullptr;
    std::byte* room = output_.room_for(size);
    if (room == nullptr && !blocked_ && write()) room = output_.room_for(size);
    return room;
}

void Lane::added() {
    if (!holding_ || (output_.size() >= full_batch && !blocked_)) write();
    if (!gathering_from_) interface_.note_sent(*this);
}

void Lane::gather(bool on) {
    holding_ = on;
    const std::optional<Ticket> from =
        std::exchange(gathering_from_, on ? std::optional(output_.taken()) : std::nullopt);
    if (on || from == output_.taken()) return;
    flush();
    interface_.note_sent(*this);
}

bool Lane::send_short(MessageId id, Header header, const void* payload, std::size_t size) {
    std::byte* room = room_for(size);
    if (room == nullptr) return false;
    copy_bytes(room, payload, size);
    commit(id, header, size);
    return error_ == 0;
}

std::span<std::byte> Lane::reserve(std::size_t size) {
    std::byte* room = room_for(size);
    return {room, room != nullptr ? size : 0};
}

void Lane::commit(MessageId id, Header header, std::size_t size) {
    output_.add(frame_for(id, header, size), size);
    added();
}

bool Lane::lend(MessageId id, Header header, Bytes prefix, Bytes payload) {
    if (output_.size() >= full_batch || room_for(Output::most_padding + prefix.size()) == nullptr)
        return false;
    output_.add_lent(frame_for(id, header, prefix.size() + payload.size()), prefix, payload);
    added();
    return true;
}

// A blocked lane is the interface's to retry.
Ticket Lane::flush() {
    if (!blocked_) write();
    return output_.written();
}

bool Lane::write() {
    if (!has_output()) return false;
    const Ticket before = output_.written();
    error_ = output_.write_to(socket());
    blocked_ = !output_.empty();
    // What has arrived is still read, and then the input ends.
    if (error_ != 0) shutdown(socket(), SHUT_RD);
    return output_.written() != before;
}

// The handshake's last note and the final FIN count as unacknowledged too, for a moment.
Ticket Lane::delivered() const {
    int unacknowledged = 0;
    ioctl(socket(), SIOCOUTQ, &unacknowledged);
    return output_.written() - std::min<Ticket>(unacknowledged, output_.written());
}

std::uint64_t Lane::unread() const {
    int waiting = 0;
    ioctl(socket(), SIOCINQ, &waiting);
    return input.backlog() + waiting;
}

void Lane::withdraw() {
    if (!call || call->has_introduced_itself()) return;
    ending.note(WEFT_ERR_UNREACHABLE, "it did not answer in time");
    interface_.attend_soon();
}

void Lane::end_with_input() {
    if (input.state() == Input::State::goodbye)
        return ending.note(WEFT_ERR_PEER_CLOSED, "it destroyed its worker");
    switch (const int error = error_ != 0 ? error_ : input.error()) {
    case 0:
    case EPIPE:
    case ECONNRESET:
        return ending.note(WEFT_ERR_PEER_FAILED, "its process ended, or it broke the connection off");
    case EFAULT:
        return ending.note(WEFT_ERR_INVALID_ARGUMENT,
                           "a buffer was not mapped; keep it until its request completes");
    default:
        return ending.note(WEFT_ERR_PEER_FAILED,
                           error == ETIMEDOUT ? silent_host : "its host can no longer be reached");
    }
}

// TCP_USER_TIMEOUT would also end the lane to a stopped process, whose kernel acknowledges nothing new. But
// that kernel still sends its keepalive probes, so any segment is a sign of life.
bool Lane::check_host() {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket(), IPPROTO_TCP, TCP_INFO, &info, &size);
    const bool heard = std::exchange(segments_seen_, info.tcpi_segs_in) != info.tcpi_segs_in;
    const bool waiting = info.tcpi_unacked != 0 || info.tcpi_notsent_bytes != 0 || has_output();
    silent_checks_ = heard || !waiting ? 0 : silent_checks_ + 1;
    if (silent_checks_ >= most_silent_checks) ending.note(WEFT_ERR_PEER_FAILED, silent_host);
    return waiting;
}

// Each 1 is the FIN.
bool Lane::say_goodbye() {
    if (!before_goodbye_ && output_.room_for(0) != nullptr) {
        before_goodbye_ = output_.taken();
        output_.add(frame_for(0, {}, Frame::goodbye), 0);
    }
    if (write() && before_goodbye_ && output_.empty()) shutdown(socket(), SHUT_WR);
    int unsent = 0;
    ioctl(socket(), SIOCOUTQNSD, &unsent);
    return error_ != 0 ||
           (before_goodbye_ && output_.empty() && unsent <= 1 && delivered() + 1 >= *before_goodbye_);
}

void Lane::reset_on_close() const {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace weft::transport::tcp
