// The beginning and the end of an rc lane's queue pair.
#include <cstdio>

#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {

// A lane's queue pair has no receive queue of its own.
std::pair<OwnedQueuePair, std::size_t> ReliableLane::create(const Port& port, Stock& stock) {
    constexpr auto wanted_inline = static_cast<std::uint32_t>(max_short + sizeof(PolledRing::Trailer));
    ibv_cq* completions = stock.completions.get();
    ibv_qp_init_attr wanted{nullptr,
                            completions,
                            completions,
                            stock.shared_queue.get(),
                            {SendQueue::depth, 0, 2, 0, wanted_inline},
                            IBV_QPT_RC,
                            0};
    OwnedQueuePair created = create_queue_pair(port, wanted);
    return {std::move(created), std::min(wanted.cap.max_inline_data, wanted_inline)};
}

ReliableLane::ReliableLane(Interface& interface, Stock& stock)
    : ReliableLane(interface, stock, create(interface.port, stock)) {}

ReliableLane::ReliableLane(Interface& interface, Stock& stock, std::pair<OwnedQueuePair, std::size_t> created)
    : interface_(interface),
      stock_(stock),
      queue_pair_(std::move(created.first)),
      end_(end_of(*queue_pair_)),
      queue_(stock.dispatch, *queue_pair_, created.second) {
    stock.by_number[number()] = this;
    told_limit_ = window_ = stock.open_window();
}

ReliableLane::~ReliableLane() {
    if (queue_pair_) {
        stock_.by_number.erase(number());
        stock_.latest = nullptr;
        queue_.stop();
        queue_pair_.reset();
        queue_.release_all();
    }
    while (!inbox_.empty()) stock_.receives.give_back(inbox_.pop_front());
    free_ring();
    stock_.close_window(window_);
}

void ReliableLane::introduce(Card& own) const {
    own.queue = end_;
    own.credit = std::min<std::uint64_t>(told_limit_, largest_window);
}

// The adapter answers only for a queue pair that sends.
void ReliableLane::join(const Card& peer) {
    connect_reliably(*queue_pair_, interface_.port, end_, peer.location, peer.queue);
    limit_ = std::min<std::size_t>(peer.credit, largest_window);
    const std::optional<bool> asked = interface_.surroundings.settings.polled_rings;
    if (asked ? *asked : ibv_query_qp_data_in_order(queue_pair_.get(), IBV_WR_RDMA_WRITE, 0) == 1)
        offer_ring_at_ = messages_per_ring_;
}

// The peer's adapter answers a probe even while its process is stopped, and this one gives up by itself.
bool ReliableLane::check() {
    if (std::exchange(consumed_at_check_, consumed_) == consumed_) recall_ring();
    if (silent_checks >= 2 && is_open_ && queue_.is_idle()) queue_.probe();
    if (queue_.error != 0) interface_.note_output(*this);
    return false;
}

void ReliableLane::take_completion(std::uint64_t id) {
    traffic_.received += queue_.complete(id);
    silent_checks = 0;
}

// The first error is the cause. All that follow it are flushed.
void ReliableLane::take_error(ibv_wc_status status) {
    if (ending) return;
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
        return interface_.fail(
            *this, WEFT_ERR_PEER_FAILED,
            "its adapter no longer answers, so its process has ended, or its host or the network is down");
    case IBV_WC_REM_ACCESS_ERR:
        return interface_.end(
            *this, WEFT_ERR_ACCESS,
            "its adapter refused an access, since the key's pinned region is gone; keep a region "
            "until its peers have flushed");
    case IBV_WC_WR_FLUSH_ERR:
        return interface_.fail(
            *this, WEFT_ERR_PEER_FAILED,
            "this host's adapter ended the connection, as it does after an access with a stale key");
    default:
        std::array<char, 160> words{};
        std::snprintf(words.data(), words.size(),
                      "the adapter reports \"%s\"; see the kernel's log on both hosts",
                      ibv_wc_status_str(status));
        return interface_.fail(*this, WEFT_ERR_PEER_FAILED, words.data());
    }
}

// Both sides may have sent what no completion will tell of any more.
void ReliableLane::count_into(Datagram& goodbye) const {
    std::uint64_t arrived = consumed_;
    for (const ReceiveBuffer* each = inbox_.first(); each != nullptr; each = inbox_.after(*each)) arrived++;
    for (std::size_t slot = 0; ring_ && slot < largest_window; slot++) arrived += ring_->has(slot) ? 1 : 0;
    goodbye.received = static_cast<std::uint32_t>(arrived);
    if (queue_.delivered() < queue_.latest()) goodbye.bits = Datagram::reset;
}

void ReliableLane::take_goodbye(const Datagram& goodbye) {
    if (goodbye.received == static_cast<std::uint32_t>(sent_) && !queue_.is_partial &&
        queue_.delivered() >= latest_access_)
        queue_.count_all_as_delivered();
}

// Only destroying a queue pair waits for the adapter to let go of its memory. But mlx5 then takes its
// completions out of the queue, with their messages and buffers, so those are collected first.
void ReliableLane::shut() {
    const auto collect = [&] {
        constexpr unsigned most_batches = 2048;
        unsigned work = 0;
        for (unsigned count = 0; count < most_batches && stock_.poll(work) != 0;) count++;
    };
    queue_.stop();
    stop(*queue_pair_);
    collect();
    queue_pair_.reset();
    collect();
    stock_.by_number.erase(number());
    stock_.latest = nullptr;
    queue_.release_all();
    rest_.pin.reset();
}

}  // namespace weft::transport::verbs
