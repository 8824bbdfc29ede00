// A packet's line in the log, and its call of the tracer.
#include "protocol/raw/tracer.h"

#include <cinttypes>

#include "protocol/raw/link.h"

namespace weft::protocol::raw {

void Tracer::show(weft_direction_t direction, const weft_packet_t& packet) const {
    log_.write(LogLevel::trace, "%s interface %016" PRIx64 ": packet id %u header 0x%" PRIx64 " length %zu",
               direction == WEFT_SENT ? "sent to" : "received from", Lane::of(packet.lane).link->peer,
               packet.id, packet.header, packet.length);
    if (callback_ == nullptr) return;
    const Access::Calling calling(access_, Access::Calling::sealed);
    callback_(user_data_, direction, &packet);
}

}  // namespace weft::protocol::raw
