// Making, lending and taking back fragments.
#include "protocol/gpu/fragments.h"

#include "protocol/worker.h"

namespace weft::protocol::gpu {

Fragments::Pool& Fragments::pool_on(memory::Gpu* home) {
    const auto known = std::ranges::find(pools_, home, &Pool::home);
    Pool& pool = known != pools_.end() ? *known : pools_.emplace_back();
    pool.home = home;
    return pool;
}

void Fragments::grow(Pool& pool, memory::Gpu& gpu) const {
    memory::Mapping pages = pool.home == nullptr ? memory::private_pages(size) : nullptr;
    memory::Holding holding =
        pages ? gpu.lock_pages({pages.get(), size}) : gpu.allocate(memory::Type::cuda, size);
    Fragment& fragment = pool.all.emplace_back();
    fragment.bytes = pages ? pages.get() : holding.get();
    fragment.home = pool.home;
    fragment.pages = std::move(pages);
    fragment.holding = std::move(holding);
    pool.spare.push_back(fragment);
}

Fragment* Fragments::take(Request& request, std::size_t begin, std::size_t end, bool on_gpu) noexcept {
    memory::Gpu& gpu = *request.payload.gpu();
    try {
        Pool& pool = pool_on(on_gpu ? &gpu : nullptr);
        if (pool.spare.empty() && pool.all.size() < most_) grow(pool, gpu);
        if (pool.spare.empty()) return nullptr;
        Fragment& fragment = pool.spare.pop_back();
        fragment.request = &request;
        fragment.range = {begin, begin + std::min(end - begin, size - begin % size)};
        fragment.moved = begin;
        fragment.ticket = 0;
        return &fragment;
    } catch (const std::exception&) {
        return nullptr;  // which costs only speed
    }
}

void Fragments::give_back(Fragment& fragment) noexcept {
    fragment.copy.finish();
    fragment.pin = nullptr;
    std::ranges::find(pools_, fragment.home, &Pool::home)->spare.push_back(fragment);
}

Fragment* take_fragment(Peer& peer, Request& request, rendezvous::Range rest,
                        memory::Adapter* adapter) noexcept {
    Fragments& fragments = peer.worker.gpu_fragments;
    if (Fragment* near = adapter != nullptr ? fragments.take(request, rest.begin, rest.end, true) : nullptr) {
        near->pin =
            peer.worker.context.gpus.pins.pin(*adapter, memory::Range::of(near->bytes, fragments.size));
        if (near->pin) return near;
        fragments.give_back(*near);
    }
    return fragments.take(request, rest.begin, rest.end, false);
}

void note_staged(Peer& peer, const Fragment& fragment, List<Fragment>& others) noexcept {
    peer.counters.gpu_staged.count(fragment.range.size());
    for (Fragment* other = others.first(); other != nullptr; other = others.after(*other)) {
        if (!other->copy.has_ended()) return peer.counters.gpu_overlapped.count(fragment.range.size());
    }
}

}  // namespace weft::protocol::gpu
