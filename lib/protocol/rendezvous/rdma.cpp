// Exposing buffers, and working off the gets and puts.
#include "protocol/rendezvous/rdma.h"

#include "protocol/worker.h"

namespace weft::protocol::rendezvous {

using memory::Adapter;
using memory::AdapterKeys;

Rdma& Rdma::of(Peer& peer) {
    if (!peer.rdma) peer.rdma = std::make_unique<Rdma>(peer);
    return *peer.rdma;
}

// What fits one message is faster as that.
bool Rdma::suits(const Peer& peer, const Payload& payload) {
    return payload.is_one_run() && payload.length() > peer.profile->max_buffered;
}

memory::Pin Rdma::pin_on_gpu(Adapter& adapter, memory::Range range) const {
    memory::Pin pin = peer_.worker.context.gpus.pins.pin(adapter, range);
    if (pin) peer_.worker.sweeper.note_mapping();
    return pin;
}

const AdapterKeys* Rdma::expose(const Request& request, std::size_t length, unsigned access) {
    const wireup::Rails rails = peer_.wiring.rdma_rails(nullptr);
    const auto range = memory::Range::of(request.payload.bytes(), length);
    memory::Exposure exposure;
    for (Adapter* adapter : std::span(rails.adapters).first(rails.count)) {
        if (exposure.keys.find(adapter->id)) continue;
        exposure.add(adapter->id, request.payload.is_on_gpu()
                                      ? pin_on_gpu(*adapter, range)
                                      : peer_.worker.context.pins.pin(*adapter, range, access));
    }
    if (exposure.count == 0) return nullptr;
    return &exposed_.insert_or_assign(request.transfer.id, std::move(exposure)).first->second.keys;
}

// A receiver that throttles may leave the message where it is for long.
void Rdma::offer(const Request& send) noexcept {
    const std::optional<CopyMethod> pinned = peer_.worker.context.settings.pinned_method();
    if (pinned == CopyMethod::sender || pinned == CopyMethod::staged || peer_.advice_taken.throttle ||
        exposed_.size() >= most_offers)
        return;
    try {
        const AdapterKeys* keys = expose(send, send.payload.length(), Adapter::remote_read);
        if (keys != nullptr) peer_.send(wire::offer, {send.transfer.id, 0}, *keys);
    } catch (const std::bad_alloc&) {
        return;
    }
}

// Keys that are pushed out only cost speed.
void Rdma::note_keys(RequestId send, Way way, const AdapterKeys& keys) {
    keys_[noted_++ % keys_.size()] = {send, way, keys};
}

Rdma::Keys* Rdma::find(RequestId send, Way way) {
    for (std::size_t age = 1; age <= std::min(noted_, keys_.size()); age++) {
        Keys& each = keys_[(noted_ - age) % keys_.size()];
        if (each.send == send && each.way == way) return &each;
    }
    return nullptr;
}

AdapterKeys Rdma::take_keys(RequestId send, Way way) {
    Keys* noted = find(send, way);
    if (noted == nullptr) return {};
    noted->way = Way::none;
    return noted->keys;
}

CopyMethod Rdma::choose(const Request& receive) {
    const Transfer& transfer = receive.transfer;
    if (transfer.remote_address == wire::Announce::scattered ||
        transfer.length <= peer_.profile->max_buffered)
        return CopyMethod::staged;
    peer_.wiring.open_rails();
    copies_.make_room();
    const Keys* offered = find(transfer.remote_id, Way::get);
    if (offered != nullptr && peer_.worker.context.settings.pinned_method() != CopyMethod::sender &&
        peer_.wiring.rdma_rails(&offered->keys).count != 0)
        return CopyMethod::receiver;
    constexpr unsigned access = Adapter::local_write | Adapter::remote_write | Adapter::remote_read;
    return expose(receive, transfer.length, access) != nullptr ? CopyMethod::sender : CopyMethod::staged;
}

AdapterKeys Rdma::keys_of(const Request& receive) const {
    const auto found = exposed_.find(receive.transfer.id);
    return found != exposed_.end() ? found->second.keys : AdapterKeys{};
}

bool Rdma::begin_get(Request& receive) {
    copies_.make_room();
    return begin(receive, receive.transfer.remote_id, Way::get);
}

bool Rdma::begin_put(Request& send) {
    if (!send.payload.is_contiguous() || send.transfer.destination.address == 0) return false;
    copies_.make_room();
    return begin(send, send.transfer.id, Way::put);
}

// The adapter acknowledges a put before its bytes are in memory, and only its own later messages wait for
// them. So a rail beside the one for messages reads the last byte back.
bool Rdma::begin(Request& request, RequestId send, Way way) {
    Keys* noted = find(send, way);
    const wireup::Rails rails = noted != nullptr ? peer_.wiring.rdma_rails(&noted->keys) : wireup::Rails{};
    if (rails.count == 0) return false;
    const Transfer& transfer = request.transfer;
    const bool puts = way == Way::put;
    std::size_t offset = std::min(transfer.offset, transfer.end);
    const auto parts = wireup::stripe(std::span(rails.profiles).first(rails.count), transfer.end - offset);
    Copy copy{&request, puts ? transfer.destination.address : transfer.remote_address, 0, {}};
    for (std::size_t rail = 0; rail < rails.count; offset += parts[rail++]) {
        transport::Lane* lane = rails.lanes[rail];
        const std::uint32_t key = noted->keys.find(lane->peer_adapter()).value_or(0);
        if (parts[rail] == 0) continue;
        Stripe& stripe = copy.stripes[copy.count++];
        stripe = {lane, key, offset, offset + parts[rail], 0, puts && lane != peer_.lane, nullptr};
        if (!request.payload.is_on_gpu()) continue;
        stripe.pin =
            pin_on_gpu(*rails.adapters[rail], memory::Range::of(request.payload.bytes(), transfer.end));
        if (!stripe.pin) return false;
    }
    noted->way = Way::none;
    request.unlink();
    request.stage = puts ? Stage::putting : Stage::getting;
    copies_.push(std::move(copy));
    return true;
}

// Returns whether the lanes have taken all of it.
bool Rdma::post(Copy& copy, unsigned& count) {
    const bool puts = copy.request->stage == Stage::putting;
    bool is_whole = true;
    for (Stripe& stripe : std::span(copy.stripes).first(copy.count)) {
        transport::Lane& lane = *stripe.lane;
        for (std::size_t taken = 1; taken != 0 && (stripe.next != stripe.end || stripe.must_read_back);) {
            const std::span bytes(copy.request->payload.bytes() + stripe.next, stripe.end - stripe.next);
            const transport::Remote remote{copy.address + stripe.next, stripe.key};
            if (bytes.empty()) {
                taken = lane.get({&read_back_, 1}, {remote.address - 1, remote.key});
                stripe.must_read_back = taken == 0;
            } else {
                taken = puts         ? lane.put(bytes, remote)
                        : stripe.pin ? lane.get_pinned(bytes, stripe.pin, remote)
                                     : lane.get(bytes, remote);
                stripe.next += taken;
            }
            stripe.ticket = lane.latest_ticket();
            count += taken != 0 ? 1 : 0;
        }
        is_whole = is_whole && stripe.next == stripe.end && !stripe.must_read_back;
    }
    return is_whole;
}

void Rdma::finish(Request& request) {
    Transfer& transfer = request.transfer;
    transfer.offset = transfer.end;
    if (request.stage == Stage::putting) {
        transfer.destination.address = 0;
        return peer_.enqueue(peer_.staged, request, Stage::staging);
    }
    transfer.unsettled = 0;
    request.stage = Stage::answering;
    peer_.pulls.push_front(request);
}

unsigned Rdma::advance() {
    unsigned count = 0;
    while (posted_ < copies_.size() && post(copies_[posted_], count)) posted_++;
    const auto is_done = [](const Stripe& stripe) { return stripe.lane->flush() >= stripe.ticket; };
    for (; posted_ != 0 &&
           std::ranges::all_of(std::span(copies_.front().stripes).first(copies_.front().count), is_done);
         posted_--, count++)
        finish(*copies_.pop().request);
    return count;
}

}  // namespace weft::protocol::rendezvous
