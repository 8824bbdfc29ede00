// The states of a queue pair, with the attributes that ibv_modify_qp(3) requires for each.
#include "transport/verbs/queue_pair.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace weft::transport::verbs {
namespace {

constexpr int into_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT;

void move_to(ibv_qp& queue_pair, ibv_qp_state state, ibv_qp_attr& attributes, int given) {
    attributes.qp_state = state;
    check(ibv_modify_qp(&queue_pair, &attributes, IBV_QP_STATE | given), "bring a queue pair up");
}

ibv_qp_attr attributes_on(const Port& port) {
    ibv_qp_attr attributes{};
    attributes.pkey_index = port.partition_index;
    attributes.port_num = port.location.port;
    return attributes;
}

// The exponent of 4.096 us. There are seven tries, and an adapter may wait four times as long for each.
// However long the keepalive time is, a lost packet must be repeated within seconds.
std::uint8_t timeout_within(Seconds time) {
    return static_cast<std::uint8_t>(std::clamp(std::log2(time.count() / 28 / 4.096e-6), 1.0, 20.0));
}

}  // namespace

OwnedQueuePair create_queue_pair(const Port& port, ibv_qp_init_attr& wanted) {
    for (;; wanted.cap.max_inline_data /= 2) {
        OwnedQueuePair created(ibv_create_qp(port.adapter->domain(), &wanted));
        if (created) return created;
        if (errno != EINVAL || wanted.cap.max_inline_data == 0)
            throw memory::locking_error("create a queue pair");
    }
}

void start_datagrams(ibv_qp& queue_pair, const Port& port, std::uint32_t queue_key) {
    ibv_qp_attr attributes = attributes_on(port);
    attributes.qkey = queue_key;
    move_to(queue_pair, IBV_QPS_INIT, attributes, into_init | IBV_QP_QKEY);
    move_to(queue_pair, IBV_QPS_RTR, attributes, 0);
    move_to(queue_pair, IBV_QPS_RTS, attributes, IBV_QP_SQ_PSN);
}

QueueEnd end_of(const ibv_qp& queue_pair) {
    return {queue_pair.qp_num, random_value<std::uint32_t>() & 0xffffff};
}

void connect_reliably(ibv_qp& queue_pair, const Port& port, QueueEnd own, const Location& peer,
                      QueueEnd peers) {
    constexpr std::uint8_t for_ever = 7;
    constexpr std::uint8_t most_retries = 6;  // Soft-RoCE reads a 7 as for ever here too
    constexpr std::uint8_t pause_of_640_us = 12;
    const Adapter& adapter = *port.adapter;
    ibv_qp_attr attributes = attributes_on(port);
    attributes.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                                 (adapter.has_atomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0);
    move_to(queue_pair, IBV_QPS_INIT, attributes, into_init | IBV_QP_ACCESS_FLAGS);

    attributes.ah_attr = port.way_to(peer);
    attributes.path_mtu = static_cast<ibv_mtu>(std::min(port.location.mtu, peer.mtu));
    attributes.dest_qp_num = peers.number & 0xffffff;
    attributes.rq_psn = peers.first_packet & 0xffffff;
    attributes.max_dest_rd_atomic = port.location.reads;
    attributes.min_rnr_timer = pause_of_640_us;
    move_to(queue_pair, IBV_QPS_RTR, attributes,
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                IBV_QP_MIN_RNR_TIMER);

    attributes.sq_psn = own.first_packet;
    attributes.max_rd_atomic = std::min<int>(adapter.limits.max_qp_init_rd_atom, peer.reads);
    attributes.retry_cnt = most_retries;
    attributes.rnr_retry = for_ever;
    attributes.timeout = timeout_within(adapter.settings.keepalive_time);
    move_to(queue_pair, IBV_QPS_RTS, attributes,
            IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
}

void stop(ibv_qp& queue_pair, ibv_qp_state state) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    ibv_modify_qp(&queue_pair, &attributes, IBV_QP_STATE);
}

}  // namespace weft::transport::verbs
