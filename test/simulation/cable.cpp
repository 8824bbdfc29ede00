// Sending, copying and delivering on a simulated lane.
#include "simulation/cable.h"

#include <algorithm>

#include "simulation/chance.h"

namespace weft::simulation {

using namespace transport;

namespace {

constexpr std::size_t header_size = 16;
constexpr std::size_t least_room = 1500;
constexpr std::size_t most_held = 24;

}  // namespace

Plug::Plug(std::shared_ptr<Cable> cable, bool is_caller, bool lends, const Weather& weather)
    : cable_(std::move(cable)),
      out_((*cable_)[is_caller ? 0 : 1]),
      in_((*cable_)[is_caller ? 1 : 0]),
      lends_(lends),
      weather_(weather) {}

bool Plug::refuses() const {
    return one_in(weather_.refusals) || (lends_ ? held_.size() >= most_held : out_.bytes > weather_.capacity);
}

bool Plug::send_short(MessageId id, Header header, const void* payload, std::size_t size) {
    if (refuses()) return false;
    submit(id, header, {static_cast<const std::byte*>(payload), size});
    return true;
}

std::span<std::byte> Plug::reserve(std::size_t size) {
    if (refuses()) return {};
    const Scarcity none(0);
    room_ = std::vector<std::byte>(one_in(weather_.refusals) ? std::min(size, least_room) : size);
    return room_;
}

void Plug::commit(MessageId id, Header header, std::size_t size) { submit(id, header, {room_.data(), size}); }

bool Plug::lend(MessageId id, Header header, Bytes prefix, Bytes payload) {
    if (refuses()) return false;
    submit(id, header, prefix, payload);
    return true;
}

void Plug::submit(MessageId id, Header header, Bytes bytes, Bytes loan) {
    const Scarcity none(0);
    held_.push_back({id, header, {bytes.begin(), bytes.end()}, loan});
    const std::size_t size = bytes.size() + loan.size();
    traffic_.sent += header_size + size;
    digest = (digest + id + (size << 8)) * 0x9e3779b97f4a7c15 + header.extra;
    if (!lends_) return release_oldest();
    if (!is_holding_ && !is_gathering_) flush();
}

void Plug::gather(bool on) {
    is_gathering_ = on;
    if (!on) flush();
}

Ticket Plug::flush() {
    while (!held_.empty() && out_.bytes <= weather_.capacity && !one_in(weather_.refusals)) release_oldest();
    return flushed_;
}

void Plug::release_oldest() {
    const Scarcity none(0);
    Packet& packet = out_.packets.emplace_back(std::move(held_.front()));
    held_.pop_front();
    packet.bytes.insert(packet.bytes.end(), packet.loan.begin(), packet.loan.end());
    packet.delay = one_in(4) ? size_up_to(weather_.longest_delay) : 0;
    out_.bytes += header_size + packet.bytes.size();
    flushed_++;
}

void Plug::move_loan(std::byte* spare) {
    if (held_.empty()) return;
    Bytes& loan = held_.back().loan;
    loan = {spare, std::ranges::copy(loan, spare).out};
}

bool Plug::read_peer(Runs local, Runs remote, std::size_t size) { return copy(local, remote, size); }
bool Plug::write_peer(Runs local, Runs remote, std::size_t size) { return copy(remote, local, size); }

bool Plug::copy(Runs to, Runs from, std::size_t size) {
    if (in_.ending || weather_.forbids_copies) return false;
    const bool is_refused = one_in(weather_.refused_copies);
    if (is_refused) size /= 2;
    for (std::size_t written = 0, read = 0; size != 0;) {
        const std::size_t part = std::min({to[0].iov_len - written, from[0].iov_len - read, size});
        std::copy_n(static_cast<const std::byte*>(from[0].iov_base) + read, part,
                    static_cast<std::byte*>(to[0].iov_base) + written);
        size -= part;
        if ((written += part) == to[0].iov_len) to = to.subspan(1), written = 0;
        if ((read += part) == from[0].iov_len) from = from.subspan(1), read = 0;
    }
    return !is_refused;
}

std::atomic<std::uint64_t>* Plug::shared_word(Side side) { return &(side == Side::local ? out_ : in_).word; }

unsigned Plug::deliver(Sink& sink) {
    unsigned count = 0;
    for (Then then = Then::go_on; then == Then::go_on && !in_.packets.empty() && !fault_;) {
        if (in_.packets.front().delay != 0) {
            in_.packets.front().delay--;
            break;
        }
        try {
            then = deliver_oldest(sink);
        } catch (const std::bad_alloc&) {
            then = Then::again;
        } catch (const Error& error) {
            fault_.note(WEFT_ERR_PROTOCOL, error.what());
        }
        if (then != Then::again) count++;
        if (one_in(weather_.refusals)) break;
    }
    return count;
}

Then Plug::deliver_oldest(Sink& sink) {
    Packet& packet = in_.packets.front();
    const Header header{packet.header.word + packet.delivered, packet.header.extra};
    const std::byte* payload = packet.bytes.data() + packet.delivered;
    std::size_t size = packet.bytes.size() - packet.delivered;
    std::byte* place = nullptr;
    if (const Sink::Placer placer = sink.placers[packet.id]; placer != nullptr && lends_ && size != 0) {
        if (one_in(3)) size = 1 + below(size);
        if (one_in(2)) place = placer(owner, header, size);
    }
    if (place != nullptr) {
        std::copy_n(payload, size, place);
        payload = place;
        sink.end_placing();
    }
    const Then then = sink.handlers[packet.id](owner, header, payload, size);
    if (then == Then::again) return then;
    packet.delivered += size;
    if (packet.delivered == packet.bytes.size()) {
        size += header_size;
        in_.packets.pop_front();
    }
    in_.bytes -= size;
    traffic_.received += size;
    return then;
}

const Ending* Plug::ending() const {
    return fault_ ? &fault_ : in_.ending && in_.packets.empty() ? &in_.ending : nullptr;
}

void Plug::pull_out(bool crashes) {
    if (crashes) {
        while (lends_ && out_.packets.size() > 1 && !one_in(3)) {
            out_.bytes -= header_size + out_.packets.back().bytes.size();
            out_.packets.pop_back();
        }
        return out_.ending.note(WEFT_ERR_PEER_FAILED, "it crashed");
    }
    while (!held_.empty() && held_.front().loan.empty()) release_oldest();
    out_.ending.note(WEFT_ERR_PEER_CLOSED, "it left");
}

}  // namespace weft::simulation
