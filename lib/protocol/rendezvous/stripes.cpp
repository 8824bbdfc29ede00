// Lending a payload to its rails, piece by piece.
#include "protocol/rendezvous/stripes.h"

#include "protocol/worker.h"

namespace weft::protocol::rendezvous {

void Stripes::begin(Request& send, const wireup::Rails& rails) {
    Transfer& transfer = send.transfer;
    // Rails that connect meanwhile get a share of the next part.
    constexpr std::size_t longest_part = 16 * MiB;
    const std::size_t length = std::min(transfer.end - std::min(transfer.offset, transfer.end), longest_part);
    std::size_t offset = std::exchange(transfer.offset, transfer.offset + length);
    // So that no part searches a vector from its first entry.
    if (length != 0) send.payload.run_at(offset, length);
    const auto parts = wireup::stripe(std::span(rails.profiles).first(rails.count), length);
    for (count_ = 0; count_ < rails.count; offset += parts[count_++]) {
        stripes_[count_] = {
            rails.lanes[count_], rails.profiles[count_].max_bulk, offset, offset + parts[count_], 0,
            send.payload};
    }
}

// Up to max_bulk for each rail in a turn, so that all of them get going.
unsigned Stripes::advance(const Request& send) {
    unsigned count = 0;
    bool finished = true;
    for (Stripe& stripe : std::span(stripes_).first(count_)) {
        const std::size_t end_of_turn = stripe.next + std::min(stripe.end - stripe.next, stripe.max_bulk);
        while (stripe.next != end_of_turn) {
            const std::size_t longest = send.transfer.destination.longest_stripe_at(stripe.next);
            const transport::Bytes run =
                stripe.payload.run_at(stripe.next, std::min(end_of_turn - stripe.next, longest));
            const transport::Header header{stripe.next, index_of(send.transfer.remote_id)};
            if (!stripe.lane->lend(wire::stripe, header, {}, run)) break;
            if (send.worker->context.settings.log_level == LogLevel::trace)
                trace(*send.peer, transport::Side::local, wire::stripe, header, {}, run.size());
            stripe.next += run.size();
            stripe.ticket = stripe.lane->latest_ticket();
            count++;
        }
        if (stripe.lane->flush() < stripe.ticket || stripe.next != stripe.end) finished = false;
    }
    if (finished) count_ = 0;
    return count;
}

}  // namespace weft::protocol::rendezvous
