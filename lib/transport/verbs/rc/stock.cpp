// The shared queues, and the credit that they can stand for.
#include "transport/verbs/rc/stock.h"

#include "transport/verbs/rc/lane.h"

namespace weft::transport::verbs {
namespace {

// mlx5 adds an entry to each before it rounds up to a power of two.
constexpr int most_completions = 16383;
constexpr int most_receives = 4095;
constexpr std::size_t least_window = 8;
constexpr std::size_t first_window = 32;
constexpr std::size_t room_for_notices = 4;

int completion_entries(const Port& port) { return std::min(most_completions, port.adapter->limits.max_cqe); }

std::size_t send_buffers(std::size_t most) {
    return std::min(most, std::clamp<std::size_t>(spare_bytes() / max_buffered, 8, 256));
}

}  // namespace

Stock::Stock(const Port& port, ibv_comp_channel& channel, std::size_t most_send_buffers)
    : completions(made(ibv_create_cq(port.adapter->context(), completion_entries(port), nullptr, &channel, 0),
                       "create a completion queue")),
      receives(*port.adapter, frame_offset, sizeof(Frame) + max_buffered,
               std::min({most_receives, port.adapter->limits.max_srq_wr, completion_entries(port) / 4})),
      dispatch(*port.adapter, send_buffers(most_send_buffers), completion_entries(port) - receives.most()) {
    ibv_srq_init_attr wanted{nullptr, {static_cast<std::uint32_t>(receives.most()), 1, 0}};
    shared_queue.reset(
        made(ibv_create_srq(port.adapter->domain(), &wanted), "create a shared receive queue"));
    receives.serve(nullptr, shared_queue.get());
    receives.grow(promised_ + least_window + room_for_notices);
}

std::size_t Stock::open_window() noexcept {
    promised_ += least_window + room_for_notices;
    receives.try_grow(promised_);
    std::size_t window = least_window;
    for (std::size_t before = 0; window < first_window && window != before;) window = widen(before = window);
    return window;
}

std::size_t Stock::widen(std::size_t window) noexcept {
    if (window == largest_window || promised_ + window > receives.most_for_speed() ||
        !receives.try_grow(promised_ + window))
        return window;
    promised_ += window;
    return 2 * window;
}

void Stock::close_window(std::size_t window) noexcept { promised_ -= window + room_for_notices; }

// Of a completion that failed, only the id, the status and the queue pair's number are defined.
unsigned Stock::poll(unsigned& work) {
    std::array<ibv_wc, ReceivePool::batch> all;
    const int count = ibv_poll_cq(completions.get(), all.size(), all.data());
    if (count <= 0) [[likely]]
        return 0;
    for (const ibv_wc& done : std::span(all).first(count)) {
        if (latest == nullptr || latest->number() != done.qp_num) [[unlikely]] {
            const auto found = by_number.find(done.qp_num);
            latest = found != by_number.end() ? found->second : nullptr;
        }
        const bool is_good = latest != nullptr && done.status == IBV_WC_SUCCESS;
        if (latest != nullptr && !is_good) latest->take_error(done.status);
        if ((done.wr_id & SendQueue::id_bit) != 0) {
            if (is_good) latest->take_completion(done.wr_id);
            work++;
        } else if (ReceiveBuffer& buffer = ReceivePool::take(done);
                   !is_good || !latest->take_arrival(buffer, work)) {
            receives.give_back(buffer);
        }
    }
    return count;
}

}  // namespace weft::transport::verbs
