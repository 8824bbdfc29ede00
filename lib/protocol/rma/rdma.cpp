// Accesses that the adapter of the lane for messages carries out. What follows them on that lane takes effect
// after them, so only the other order needs a wait: an emulated access ahead of a fence is done once
// confirmed.
#include "protocol/envelopes.h"
#include "protocol/rma/origin.h"
#include "protocol/worker.h"

namespace weft::protocol::rma {

using transport::Remote;

std::optional<Remote> Origin::remote_of(Place place) const {
    const std::optional<std::uint32_t> key = place.key->key_for(peer_.lane->peer_adapter());
    return key ? std::optional(Remote{place.address, *key}) : std::nullopt;
}

void Origin::note_by_adapter() {
    by_adapter_ = peer_.lane->latest_ticket();
    list();
}

bool Origin::try_put_by_adapter(Remote to, transport::Bytes bytes) {
    if (bytes.size() > peer_.profile->max_buffered || peer_.lane->put(bytes, to) == 0) return false;
    note_by_adapter();
    return true;
}

// Updates keep their order, so while one that was emulated is unconfirmed, the next is emulated too.
std::optional<memory::WordUpdate> Origin::word_update_for(Place place, const weft_atomic_t& atomic) const {
    if (confirmed_ != sent_ || !place.key->has_atomics_on(peer_.lane->peer_adapter())) return std::nullopt;
    return memory::as_word_update(memory::Update::of(atomic.op, atomic.element), memory::operands_of(atomic));
}

bool Origin::update_by_adapter(memory::WordUpdate update, void* result, Place place) {
    const std::optional<Remote> remote = remote_of(place);
    if (!remote || !peer_.lane->update(update, result, *remote)) return false;
    note_by_adapter();
    return true;
}

// Nothing if the access is to be emulated. A signal is, since its target checks that the put was allowed.
std::optional<Origin::Step> Origin::access_by_adapter(Request& request) {
    Access& access = request.access;
    if (access.kind != Access::Kind::update) {
        const std::optional<Remote> start = remote_of(access.place);
        if (!start || !request.payload.has_long_runs()) return std::nullopt;
        return confirmed_ >= barrier_ ? transfer_by_adapter(request, *start) : await_barrier();
    }
    const auto direct = word_update_for(access.place, access.atomic);
    if (!direct || access.operands != nullptr || access.is_signal) return std::nullopt;
    if (!update_by_adapter(*direct, access.fetches ? request.payload.bytes() : nullptr, access.place))
        return Step::blocked;
    access.has_begun = true;
    access.has_lent = access.fetches;
    return Step::finished;
}

Origin::Step Origin::transfer_by_adapter(Request& request, Remote start) {
    Access& access = request.access;
    const std::size_t first = access.offset;
    while (access.offset < access.length) {
        const std::span<std::byte> run = request.payload.run_at(access.offset, access.length - access.offset);
        const Remote remote{start.address + access.offset, start.key};
        const std::size_t taken =
            access.fetches ? peer_.lane->get(run, remote) : peer_.lane->put(run, remote);
        if (taken == 0) return access.offset != first ? Step::advanced : Step::blocked;
        access.offset += taken;
        access.has_begun = access.has_lent = true;
        note_by_adapter();
    }
    return Step::finished;
}

// Returns whether all have taken effect, and then they have completed too.
bool Origin::await_adapter() {
    if (!peer_.is_connected() || !peer_.lane->has_delivered(by_adapter_)) return false;
    complete_lent(peer_, std::exchange(by_adapter_, 0));
    return true;
}

}  // namespace weft::protocol::rma
