// Receiving on an rc lane: from the shared queue and from the ring, in the order of the frames' numbers.
#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {
namespace {

// Each costs every poll a cache line.
constexpr std::size_t most_rings = 16;

const Frame& frame_of(ReceiveBuffer& buffer) {
    return *reinterpret_cast<const Frame*>(buffer.bytes() + Stock::frame_offset);
}

}  // namespace

// A frame from the ring may be read after later ones.
void ReliableLane::take_limit(std::uint16_t limit) {
    if (static_cast<std::int16_t>(limit - limit_) > 0 &&
        static_cast<std::uint16_t>(limit - sent_) <= largest_window)
        limit_ = limit;
}

bool ReliableLane::take_arrival(ReceiveBuffer& buffer, unsigned& work) {
    if (buffer.size < sizeof(Frame)) [[unlikely]] {
        interface_.end(*this, WEFT_ERR_PROTOCOL, breach_reason);
        return false;
    }
    const Frame& frame = frame_of(buffer);
    if (!has_credit()) work++;
    take_limit(frame.limit);
    interface_.note_arrival(*this);
    if (frame.id() >= Frame::credit) [[unlikely]] {
        take_notice(frame);
        return false;
    }
    inbox_.push_back(buffer);
    unread_ += buffer.size;
    return true;
}

void ReliableLane::take_notice(const Frame& frame) {
    if (frame.id() == Frame::ring_offered) peer_ring_ = {frame.word, frame.extra};
    if (frame.id() == Frame::ring_recalled) {
        peer_ring_ = {};
        owe(bit_of(Frame::ring_returned));
    }
    if (frame.id() == Frame::ring_returned && is_ring_recalled_) ring_ends_at_ = frame.word;
}

// With a ring, a message may be missing only because the adapter has yet to write it. It is not freed where
// its return is heard, since a handler may be reading it.
bool ReliableLane::has_message() {
    if (!ring_) [[likely]]
        return !inbox_.empty();
    if (ring_->has(consumed_)) return true;
    if (consumed_ >= ring_ends_at_) [[unlikely]] {
        free_ring();
        return !inbox_.empty();
    }
    return !inbox_.empty() && frame_of(inbox_.front()).sequence == static_cast<std::uint8_t>(consumed_);
}

Then ReliableLane::deliver(Sink& sink) {
    if (ring_ && ring_->has(consumed_)) {
        // A copy, since the peer could change it between a check and a use.
        const PolledRing::Trailer trailer = ring_->trailer_of(consumed_);
        const Frame& frame = trailer.frame;
        if (trailer.size > max_short) reject();
        take_limit(frame.limit);
        const Then then = call_handler(sink, frame.id(), {frame.word, frame.extra},
                                       ring_->payload_of(consumed_, trailer.size));
        if (then == Then::again) return then;
        ring_->clear(consumed_);
        silent_checks = 0;
        note_consumed(frame, sizeof frame + trailer.size);
        return then;
    }
    ReceiveBuffer& buffer = inbox_.front();
    const Frame& frame = frame_of(buffer);
    if (frame.sequence != static_cast<std::uint8_t>(consumed_)) reject();
    const Then then =
        call_handler(sink, frame.id(), {frame.word, frame.extra},
                     {reinterpret_cast<const std::byte*>(&frame + 1), buffer.size - sizeof frame});
    if (then == Then::again) return then;
    unread_ -= buffer.size;
    note_consumed(frame, buffer.size);
    stock_.receives.give_back(inbox_.pop_front());
    return then;
}

void ReliableLane::note_consumed(const Frame& frame, std::size_t size) {
    consumed_++;
    traffic_.received += size;
    if ((frame.bits & Frame::starved) != 0) [[unlikely]]
        window_ = stock_.widen(window_);
    if (consumed_ + window_ - told_limit_ >= window_ / 2) [[unlikely]]
        owe(bit_of(Frame::credit));
    if (consumed_ == offer_ring_at_) [[unlikely]]
        offer_ring();
}

void ReliableLane::offer_ring() {
    offer_ring_at_ = consumed_ + messages_per_ring_;
    if (ring_ || ending || stock_.rings == most_rings) return;
    try {
        ring_ = std::make_unique<PolledRing>(*interface_.port.adapter);
    } catch (const std::exception&) {
        offer_ring_at_ = UINT64_MAX;
        return;
    }
    stock_.rings++;
    owe(bit_of(Frame::ring_offered));
}

void ReliableLane::recall_ring() {
    if (!ring_ || std::exchange(is_ring_recalled_, true)) return;
    messages_per_ring_ *= 2;
    owe(bit_of(Frame::ring_recalled));
}

void ReliableLane::free_ring() {
    if (ring_) stock_.rings--;
    ring_.reset();
    is_ring_recalled_ = false;
    ring_ends_at_ = UINT64_MAX;
}

}  // namespace weft::transport::verbs
