// Copying a send's fragments out of GPU memory, and putting them on the wire.
#include "protocol/gpu/outflow.h"

#include "protocol/pieces.h"
#include "protocol/rendezvous/direct.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::gpu {

// Only the lane for messages writes by RDMA, since `written` has to follow the bytes.
void Outflow::begin(Request& send) {
    is_under_way_ = true;
    next_ = send.transfer.offset;
    writes_ = send.transfer.method == CopyMethod::sender;
    key_.reset();
    adapter_ = nullptr;
    if (!writes_ || !peer_.rdma) return;
    const memory::AdapterKeys keys = peer_.rdma->take_keys(send.transfer.id, rendezvous::Rdma::Way::put);
    key_ = keys.find(peer_.lane->peer_adapter());
    if (key_ && peer_.worker.context.settings.stages_on_gpu) adapter_ = peer_.wiring.adapter_for_messages();
}

unsigned Outflow::advance(Request& send) {
    if (!is_under_way_) begin(send);
    unsigned count = send_copied(send);
    const transport::Ticket left = lent_.empty() ? 0 : peer_.lane->flush();
    for (; !lent_.empty() && lent_.front().ticket <= left; count++) give_back(lent_);

    // The receiver hears how far the writes have got before any stripe follows.
    const bool owes_written = send.transfer.method == CopyMethod::sender;
    if (send.result == WEFT_OK && writes_ == owes_written) {
        count += start_copies(send);
        if (held_ == 0 && send.transfer.offset < send.transfer.end) return count + send_unstaged(send);
    }
    const bool has_stopped = send.result != WEFT_OK || send.transfer.offset >= send.transfer.end;
    return lent_.empty() && (has_stopped || writes_ != owes_written) ? count + conclude(send) : count;
}

unsigned Outflow::start_copies(Request& send) {
    unsigned count = 0;
    for (; next_ < send.transfer.end && held_ < most_in_flight; count++) {
        Fragment* fragment =
            take_fragment(peer_, send, {next_, send.transfer.end}, writes_ ? adapter_ : nullptr);
        if (fragment == nullptr) break;
        fragment->copy.begin(*send.payload.gpu());
        send.payload.copy_out(next_, {fragment->bytes, fragment->range.size()}, fragment->copy);
        next_ = fragment->range.end;
        copying_.push_back(*fragment);
        held_++;
    }
    return count;
}

unsigned Outflow::send_copied(Request& send) {
    Transfer& transfer = send.transfer;
    const std::size_t start = transfer.offset;
    while (!copying_.empty() && copying_.front().copy.has_ended() &&
           transfer.offset - start < bytes_per_turn && writes_ == (transfer.method == CopyMethod::sender)) {
        Fragment& fragment = copying_.front();
        if (!fragment.copy.finish()) {
            send.result = WEFT_ERR_DATATYPE;
            while (!copying_.empty()) give_back(copying_);
            return 1;
        }
        const std::size_t size = writes_ ? write(send, fragment) : send_stripe(send, fragment);
        if (size == 0) break;
        if (fragment.moved == fragment.range.begin) note_staged(peer_, fragment, copying_);
        transfer.offset = fragment.moved += size;
        fragment.ticket = peer_.lane->latest_ticket();
        if (fragment.moved == fragment.range.end) lent_.move_to_back(fragment);
    }
    return transfer.offset != start ? 1 : 0;
}

// These two return how many bytes the lane has taken.
std::size_t Outflow::write(Request& send, Fragment& fragment) {
    wire::Destination& destination = send.transfer.destination;
    const std::span bytes(fragment.at(fragment.moved), fragment.range.end - fragment.moved);
    if (key_) {
        const transport::Remote to{destination.address + fragment.moved, *key_};
        return fragment.pin ? peer_.lane->put_pinned(bytes, fragment.pin, to) : peer_.lane->put(bytes, to);
    }
    Payload view = fragment.as_message();
    const std::size_t size =
        rendezvous::write_range(*peer_.lane, view, destination, {fragment.moved, fragment.range.end});
    writes_ = size != 0;
    return size;
}

std::size_t Outflow::send_stripe(Request& send, const Fragment& fragment) {
    transport::Lane& lane = *peer_.lane;
    const std::size_t size = std::min({fragment.range.end - fragment.moved,
                                       send.transfer.destination.longest_stripe_at(fragment.moved),
                                       peer_.lends ? peer_.profile->max_bulk : peer_.profile->max_buffered});
    const transport::Header header{fragment.moved, index_of(send.transfer.remote_id)};
    if (peer_.lends)
        return lane.lend(wire::stripe, header, {}, {fragment.at(fragment.moved), size}) ? size : 0;
    const std::span<std::byte> room = lane.reserve(size);
    if (room.empty()) return 0;
    lane.fill(room, fragment.at(fragment.moved));
    lane.commit(wire::stripe, header, room.size());
    return room.size();
}

// To wait for a fragment could be to wait for ever: the peer may need its own for what this side is sending,
// and have lent them to a receive that needs the same of this side. So one piece is copied straight into the
// lane.
unsigned Outflow::send_unstaged(Request& send) {
    Transfer& transfer = send.transfer;
    if (std::exchange(writes_, false)) return 1;
    const std::span<std::byte> room =
        peer_.lane->reserve(std::min(transfer.end - transfer.offset, peer_.profile->max_buffered));
    if (room.empty()) return 0;
    if (send.payload.pack(transfer.offset, room) == 0) {
        peer_.lane->unreserve();
        send.result = WEFT_ERR_DATATYPE;
        return 1;
    }
    peer_.lane->commit(wire::stripe, {transfer.offset, index_of(transfer.remote_id)}, room.size());
    peer_.counters.gpu_unstaged.count(room.size());
    next_ = transfer.offset += room.size();
    if (transfer.offset == transfer.end) conclude(send);
    return 1;
}

unsigned Outflow::conclude(Request& send) {
    Transfer& transfer = send.transfer;
    if (send.result != WEFT_OK) {
        if (!peer_.send(wire::data, {transfer.remote_id, wire::pack_failed})) return 0;
    } else if (transfer.method == CopyMethod::sender) {
        if (!peer_.send(wire::written, {transfer.remote_id, 0}, wire::Written{transfer.offset})) return 0;
        transfer.method = CopyMethod::staged;
        writes_ = false;
        if (transfer.offset < transfer.end) return 1;
    }
    is_under_way_ = false;
    rendezvous::finish_send(send, send.result);
    return 1;
}

void Outflow::give_back(List<Fragment>& list) {
    peer_.worker.gpu_fragments.give_back(list.pop_front());
    held_--;
}

Outflow::~Outflow() {
    while (!copying_.empty()) give_back(copying_);
    while (!lent_.empty()) give_back(lent_);
}

}  // namespace weft::protocol::gpu
