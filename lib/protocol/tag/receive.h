// Receiving tagged messages. A receive meets a stored message here, and a message meets a posted receive in
// the handlers.
#pragma once

#include "protocol/worker.h"

namespace weft::protocol::tag {

Status receive_message(Worker& worker, Unexpected& message, bool listed, Payload payload,
                       weft_tag_info_t* info, const weft_op_params_t& params, Request** request);

// `from` is the endpoint that the receive names, if any.
Status receive(Worker& worker, Endpoint* from, const Payload& payload, const weft_tag_filter_t& filter,
               weft_tag_info_t* info, const weft_op_params_t& params, Request** request);

// For a receive that no stored message matches.
inline void post(Worker& worker, Request& receive, const weft_tag_filter_t& filter, weft_tag_info_t* info) {
    worker.posted.add(receive);
    // The caller has just stored the two halves of this word, and a load across both would stall.
    const std::uint32_t source = static_cast<const volatile std::uint32_t&>(filter.source);
    receive.filter = {filter.tag, filter.tag_mask, source, filter.source_mask};
    receive.info = info;
}

// With `take`, the message leaves matching.
Unexpected* probe(Worker& worker, const weft_tag_filter_t& filter, weft_tag_info_t* info, bool take);

// Fills in `info`, and returns whether the message fits.
inline Status describe(weft_tag_info_t* info, Key key, std::size_t length, std::size_t capacity) {
    if (info != nullptr) *info = {key.tag, key.source, 0, std::min(length, capacity), length};
    return length <= capacity ? WEFT_OK : WEFT_ERR_TRUNCATED;
}

transport::Then on_eager(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_eager_start(Peer& peer, transport::Header header, const std::byte* payload,
                               std::size_t size);
transport::Then on_eager_more(Peer& peer, transport::Header header, const std::byte* payload,
                              std::size_t size);
std::byte* place_eager_more(Peer& peer, transport::Header header, std::size_t size);
transport::Then on_announce(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);
transport::Then on_revoke(Peer& peer, transport::Header header, const std::byte* payload, std::size_t size);

// The rest of the peer's half-arrived message will not come.
void end_assembly(Peer& peer, Status why);

}  // namespace weft::protocol::tag
