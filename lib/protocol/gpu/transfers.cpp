// The choice of a way for GPU memory.
#include "protocol/gpu/transfers.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::gpu {

using rendezvous::Rdma;

Transfers& Transfers::of(Peer& peer) {
    if (!peer.gpu) peer.gpu = std::make_unique<Transfers>(peer);
    return *peer.gpu;
}

bool Transfers::shares() const {
    return (peer_.profile->memory_types & transport::cuda_memory) != 0 && !peer_.profile->does_rdma();
}

std::optional<std::uint64_t> Transfers::address_to_announce(const Payload& payload) {
    bool is_reachable = payload.is_one_run() && peer_.has_rdma;
    if (payload.is_one_run() && shares()) {
        const std::optional<bool> is_named = exports.name(payload.bytes(), payload.length());
        if (!is_named) return std::nullopt;
        is_reachable = *is_named;
    }
    return wire::Announce::on_gpu | (is_reachable ? reinterpret_cast<std::uint64_t>(payload.bytes()) : 0);
}

// A GPU copies to host memory at its full speed only if that is page-locked, and only then beside the caller.
bool Transfers::begin(Request& receive) {
    if (!imports.has_room()) return false;
    Transfer& transfer = receive.transfer;
    const Payload& payload = receive.payload;
    Context& context = peer_.worker.context;
    const std::optional<CopyMethod> pinned = context.settings.pinned_method();
    const std::uint64_t announced = transfer.remote_address;
    const bool is_from_gpu = (announced & wire::Announce::on_gpu) != 0;
    transfer.remote_address &= ~wire::Announce::on_gpu;
    try {
        memory::Gpu* gpu = payload.gpu();
        if (gpu == nullptr && payload.is_contiguous()) gpu = context.gpus.detect(payload.bytes()).gpu;
        if (pinned == CopyMethod::staged)
            transfer.method = CopyMethod::staged;
        else if (is_from_gpu && gpu != nullptr && pinned != CopyMethod::sender && shares() &&
                 imports.begin(receive, *gpu))
            transfer.method = CopyMethod::mapped;
        else
            transfer.method =
                payload.is_on_gpu() ? begin_into_gpu(receive, is_from_gpu) : begin_into_host(receive);
    } catch (const std::bad_alloc&) {
        transfer.remote_address = announced;
        throw;
    }
    rendezvous::log_method(peer_, transfer);
    if (receive.stage == Stage::matched)
        receive.stage = transfer.method == CopyMethod::receiver ? Stage::pulling : Stage::answering;
    return true;
}

// The sender never writes there: an adapter's write to a GPU may land after the message that tells of it.
CopyMethod Transfers::begin_into_gpu(Request& receive, bool is_from_gpu) {
    const Transfer& transfer = receive.transfer;
    if (peer_.worker.context.settings.pinned_method() == CopyMethod::sender) return CopyMethod::staged;
    if (!peer_.has_rdma) {
        if (is_from_gpu || transfer.remote_address <= wire::Announce::scattered ||
            !peer_.lane->can_read_peer())
            return CopyMethod::staged;
        inflow.begin_reading({});
        return CopyMethod::receiver;
    }
    peer_.wiring.open_rails();
    Rdma& rdma = Rdma::of(peer_);
    if (receive.payload.is_one_run() && rdma.begin_get(receive)) {
        peer_.counters.gpu_direct.count(transfer.length);
        return CopyMethod::receiver;
    }
    const memory::AdapterKeys keys = rdma.take_keys(transfer.remote_id, Rdma::Way::get);
    const wireup::Rails rails = peer_.wiring.rdma_rails(&keys);
    if (rails.count == 0) return CopyMethod::staged;
    inflow.begin_reading(
        {rails.lanes[0], rails.adapters[0], keys.find(rails.lanes[0]->peer_adapter()).value_or(0)});
    return CopyMethod::receiver;
}

CopyMethod Transfers::begin_into_host(Request& receive) {
    if (!peer_.has_rdma) {
        const bool is_near = peer_.profile->has(transport::can::copy_directly);
        return is_near && receive.payload.has_long_runs() ? CopyMethod::sender : CopyMethod::staged;
    }
    if (!Rdma::suits(peer_, receive.payload)) return CopyMethod::staged;
    const CopyMethod method = Rdma::of(peer_).choose(receive);
    if (method != CopyMethod::receiver) return method;
    peer_.rdma->begin_get(receive);
    peer_.counters.gpu_direct.count(receive.transfer.length);
    return method;
}

transport::Then Transfers::on_handle(Peer& peer, transport::Header header, const std::byte* payload,
                                     std::size_t size) {
    of(peer).imports.on_handle(header.word, wire::read<wire::GpuHandle>(payload, size));
    return transport::Then::go_on;
}

}  // namespace weft::protocol::gpu
