// Atomics on a process's own memory.
#include "transport/verbs/loopback.h"

#include <cstring>
#include <thread>

namespace weft::transport::verbs {

// The standard leaves the byte order of atomics to the adapter, and some use the network's.
Loopback::Loopback(Adapter& adapter, const Port& port)
    : words_(adapter, 2 * cache_line, Adapter::remote_atomic),
      completions_(
          made(ibv_create_cq(adapter.context(), 2, nullptr, nullptr, 0), "create a completion queue")) {
    ibv_qp_init_attr wanted{
        nullptr, completions_.get(), completions_.get(), nullptr, {1, 1, 1, 1, 0}, IBV_QPT_RC, 1};
    queue_pair_ = create_queue_pair(port, wanted);
    const QueueEnd end = end_of(*queue_pair_);
    connect_reliably(*queue_pair_, port, end, port.location, end);

    std::uint64_t word = 0xff;
    std::byte* place = words_.bytes() + cache_line;
    std::memcpy(place, &word, sizeof word);
    const auto found = update({false, 1, 0}, {reinterpret_cast<std::uint64_t>(place), words_.remote_key()});
    // The second waits until the first's sum is in memory.
    update({false, 0, 0}, {reinterpret_cast<std::uint64_t>(place), words_.remote_key()});
    std::memcpy(&word, place, sizeof word);
    if (found != 0xff || word != 0x100)
        throw Error(WEFT_ERR_UNSUPPORTED, "a test of them failed, or their byte order is not the CPU's");
}

std::optional<std::uint64_t> Loopback::update(memory::WordUpdate update, Remote at) noexcept {
    constexpr unsigned polls_per_yield = 1024;
    std::uint64_t old = 0;
    ibv_sge result = part_of(words_.bytes(), sizeof old, words_.local_key());
    ibv_send_wr work{};
    work.sg_list = &result;
    work.num_sge = 1;
    describe_atomic(work, update, at);
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(queue_pair_.get(), &work, &refused) != 0) return std::nullopt;
    ibv_wc done{};
    int count = 0;
    for (unsigned polls = 1; (count = ibv_poll_cq(completions_.get(), 1, &done)) == 0; polls++) {
        if (polls % polls_per_yield == 0) std::this_thread::yield();
    }
    if (count < 0 || done.status != IBV_WC_SUCCESS) return std::nullopt;
    std::memcpy(&old, words_.bytes(), sizeof old);
    return old;
}

}  // namespace weft::transport::verbs
