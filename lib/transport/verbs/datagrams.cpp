// Sending datagrams, and starting the queue pair again after an error.
#include "transport/verbs/datagrams.h"

#include <cstring>
#include <thread>

#include "base/random.h"

namespace weft::transport::verbs {
namespace {

// Queues count as locked memory, and mlx5 adds an entry before it rounds up to a power of two.
int most_receives(std::size_t longest) { return longest <= longest_refusal ? 1023 : 4095; }

// Enough for a header and a short payload, and still within four of mlx5's 64-byte blocks.
constexpr std::uint32_t wanted_inline = 160;

}  // namespace

Datagrams::Datagrams(const Port& port, std::size_t longest, ibv_comp_channel& channel)
    : pool(*port.adapter, offset, routing + sizeof(Datagram) + longest,
           std::min({most_receives(longest), port.adapter->limits.max_qp_wr, port.adapter->limits.max_cqe})),
      port_(port),
      location_(port.location),
      stride_(round_up(sizeof(Datagram) + longest, cache_line)),
      outgoing_(*port.adapter, depth * stride_) {
    constexpr const char* action = "create a completion queue";
    ibv_context* context = port.adapter->context();
    const auto receives = static_cast<std::uint32_t>(pool.most());
    departures_.reset(made(ibv_create_cq(context, depth, nullptr, nullptr, 0), action));
    arrivals_.reset(made(ibv_create_cq(context, static_cast<int>(receives), nullptr, &channel, 0), action));
    ibv_qp_init_attr wanted{nullptr,
                            departures_.get(),
                            arrivals_.get(),
                            nullptr,
                            {depth, receives, 1, 1, wanted_inline},
                            IBV_QPT_UD,
                            0};
    queue_pair_ = create_queue_pair(port, wanted);
    most_inline_ = wanted.cap.max_inline_data;
    location_.queue_pair = queue_pair_->qp_num;
    // Keys with the top bit are for privileged processes.
    location_.queue_key = random_value<std::uint32_t>() >> 1;
    start_datagrams(*queue_pair_, port, location_.queue_key);
    pool.serve(queue_pair_.get(), nullptr);
    pool.grow(1);
    notify();
}

Destination Datagrams::destination(const Location& peer) {
    auto& way = ways_[{peer.gid, peer.lid}];
    if (ibv_ah_attr attributes = port_.way_to(peer); !way)
        way.reset(ibv_create_ah(port_.adapter->domain(), &attributes));
    if (!way) {
        throw Error(WEFT_ERR_UNREACHABLE, "its port cannot be found (" + text_of_errno(errno) +
                                              "); check the routes and cables on the way");
    }
    return {way.get(), peer.queue_pair, peer.queue_key};
}

void Datagrams::reap() {
    std::array<ibv_wc, depth / signal_interval> all;
    const int count = ibv_poll_cq(departures_.get(), all.size(), all.data());
    for (const ibv_wc& done : std::span(all).first(std::max(count, 0))) {
        completed_ = std::max(completed_, done.wr_id);
        is_broken_ = is_broken_ || done.status != IBV_WC_SUCCESS;
    }
}

// What ends a lane is signalled, so that drain can wait for it.
bool Datagrams::send(const Destination& to, const Datagram& head, Bytes body) {
    if (posted_ - completed_ >= depth - signal_interval) reap();
    if (is_broken_) [[unlikely]]
        restart();
    if (posted_ - completed_ == depth) return false;
    std::byte* bytes = outgoing_.bytes() + posted_ % depth * stride_;
    std::memcpy(bytes, &head, sizeof head);
    copy_bytes(bytes + sizeof head, body.data(), body.size());
    ibv_sge whole = part_of(bytes, sizeof head + body.size(), outgoing_.local_key());
    const bool signals = posted_ + 1 - signalled_ >= signal_interval || head.kind() == Datagram::goodbye ||
                         head.kind() == Datagram::reset;
    ibv_send_wr work;
    work.wr_id = posted_ + 1;
    work.next = nullptr;
    work.sg_list = &whole;
    work.num_sge = 1;
    work.opcode = IBV_WR_SEND;
    work.send_flags =
        (signals ? IBV_SEND_SIGNALED : 0) | (whole.length <= most_inline_ ? IBV_SEND_INLINE : 0);
    work.wr.ud = {to.way, to.queue_pair, to.queue_key};
    // A datagram that the device refuses is as good as lost.
    if (ibv_send_wr* refused = nullptr; ibv_post_send(queue_pair_.get(), &work, &refused) != 0) [[unlikely]]
        return is_broken_ = true;
    posted_++;
    if (signals) signalled_ = posted_;
    return true;
}

void Datagrams::drain() {
    const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(100);
    for (reap(); completed_ < signalled_ && !is_broken_ && Clock::now() < deadline; reap())
        std::this_thread::yield();
}

// One failed send stops the queue pair, as can happen while the link is down. It keeps its number through a
// reset, so peers notice only a loss.
void Datagrams::restart() {
    is_broken_ = false;
    stop(*queue_pair_, IBV_QPS_RESET);
    for (ibv_cq* queue : {departures_.get(), arrivals_.get()}) {
        for (ibv_wc done; ibv_poll_cq(queue, 1, &done) > 0;) {
        }
    }
    completed_ = signalled_ = posted_;
    try {
        start_datagrams(*queue_pair_, port_, location_.queue_key);
        pool.post_again();
    } catch (const std::exception&) {
        return;  // the next send fails, and tries again
    }
}

}  // namespace weft::transport::verbs
