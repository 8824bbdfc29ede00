// A payload on its way over lanes that take it without a copy, each a part of it.
#pragma once

#include "protocol/request.h"
#include "wireup/wiring.h"

namespace weft::protocol::rendezvous {

class Stripes {
public:
    bool is_under_way() const { return count_ != 0; }

    // Splits the next part of the transfer, and moves its offset on.
    void begin(Request& send, const wireup::Rails& rails);

    // Returns how many pieces the lanes took. It is no longer under way once they need none of the payload.
    unsigned advance(const Request& send);

private:
    struct Stripe {
        transport::Lane* lane;
        std::size_t max_bulk;
        std::size_t next;
        std::size_t end;
        transport::Ticket ticket;
        Payload payload;  // each goes through a vector at its own pace
    };

    std::size_t count_ = 0;
    std::array<Stripe, wireup::most_rails> stripes_{};
};

}  // namespace weft::protocol::rendezvous
