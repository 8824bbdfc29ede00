// The receiver's choice of a method, from what the two buffers and the lane allow, the settings, and timing.
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::rendezvous {
namespace {

namespace can = transport::can;

const char* name_of(CopyMethod method) { return copy_method_names[static_cast<std::size_t>(method)]; }

CopyMethod best_method(Peer& peer, Request& receive) {
    Transfer& transfer = receive.transfer;
    const std::optional<CopyMethod> pinned = peer.worker.context.settings.pinned_method();
    if (transfer.remote_address == 0 || pinned == CopyMethod::staged) return CopyMethod::staged;
    if (peer.has_rdma)
        return Rdma::suits(peer, receive.payload) ? Rdma::of(peer).choose(receive) : CopyMethod::staged;
    // One copy and no system call.
    if (pinned.value_or(CopyMethod::mapped) == CopyMethod::mapped && peer.profile->has(can::map_memory) &&
        peer.blocks.find(transfer.remote_address, transfer.length) != nullptr) {
        peer.worker.sweeper.note_mapping();
        return CopyMethod::mapped;
    }
    if (!receive.payload.has_long_runs() || !peer.profile->has(can::copy_directly) ||
        (!pinned && (transfer.length < MethodChoice::least_length || peer.needs_short_steps())))
        return CopyMethod::staged;
    if (pinned == CopyMethod::sender || transfer.remote_address == wire::Announce::scattered ||
        !peer.lane->can_read_peer())
        return CopyMethod::sender;
    if (!peer.profile->has(can::share_copy) || !receive.payload.is_contiguous()) return CopyMethod::receiver;
    if (pinned) return pinned == CopyMethod::both ? CopyMethod::both : CopyMethod::receiver;
    if (!peer.method_choice) peer.method_choice = std::make_unique<MethodChoice>();
    transfer.start = Clock::now();
    return begin_timing(peer, transfer.length, std::nullopt, transfer.start);
}

}  // namespace

void choose_method(Peer& peer, Request& receive) {
    receive.transfer.method = best_method(peer, receive);
    log_method(peer, receive.transfer);
}

void log_method(const Peer& peer, const Transfer& transfer) {
    peer.worker.context.log.write(LogLevel::debug, "%zu bytes from %s, copy method %s", transfer.length,
                                  peer.name.c_str(), name_of(transfer.method));
}

void fall_back(Peer& peer, Transfer& transfer, CopyMethod method) {
    transfer.method = method;
    peer.worker.context.log.write(LogLevel::debug, "%zu bytes from %s go on at %zu, copy method %s",
                                  transfer.length, peer.name.c_str(), transfer.offset, name_of(method));
}

CopyMethod begin_timing(Peer& peer, std::size_t length, std::optional<CopyMethod> given,
                        Clock::time_point now) {
    const bool crossed = std::exchange(peer.sent_while_receiving, false);
    const Traffic traffic = crossed || peer.large_sends != 0 ? Traffic::exchange : Traffic::one_way;
    const CopyMethod method = peer.method_choice->begin(length, traffic, given, now);
    peer.advise_eager(peer.method_choice->worth_sending_eagerly());
    return method;
}

}  // namespace weft::protocol::rendezvous
