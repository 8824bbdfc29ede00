// Making queue pairs, and bringing them up.
#pragma once

#include "transport/verbs/port.h"

namespace weft::transport::verbs {

// Asks for as much inline data as `wanted` does, and for less if the device refuses, since no verb tells the
// limit. `wanted` then holds what was granted.
OwnedQueuePair create_queue_pair(const Port& port, ibv_qp_init_attr& wanted);

// From the reset state until it sends.
void start_datagrams(ibv_qp& queue_pair, const Port& port, std::uint32_t queue_key);

// One end of a reliable connection.
struct QueueEnd {
    std::uint32_t number;
    std::uint32_t first_packet;  // random, so that a late packet of an earlier connection is dropped
};

QueueEnd end_of(const ibv_qp& queue_pair);
void connect_reliably(ibv_qp& queue_pair, const Port& port, QueueEnd own, const Location& peer,
                      QueueEnd peers);

// Its work requests complete as flushed, or with a reset vanish.
void stop(ibv_qp& queue_pair, ibv_qp_state state = IBV_QPS_ERR);

}  // namespace weft::transport::verbs
