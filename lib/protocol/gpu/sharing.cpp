// Naming, opening and copying shared GPU memory.
#include "protocol/gpu/sharing.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::gpu {

using memory::Allocation;
using memory::Range;
using memory::Type;

// Slots of freed memory are cleared first, so the receiver never has two for one address.
std::optional<bool> Exports::name(const std::byte* bytes, std::size_t length) {
    memory::Gpus& gpus = peer_.worker.context.gpus;
    const Allocation allocation = gpus.look_up(bytes);
    if (!allocation.is_shareable || allocation.gpu == nullptr ||
        !allocation.range.contains(Range::of(bytes, length)))
        return false;
    auto slot = std::ranges::find_if(slots_, [&](const Slot& each) {
        return each.allocation.type != Type::host && each.allocation.id == allocation.id;
    });
    if (slot == slots_.end()) {
        if (!clear_freed()) return std::nullopt;
        const std::optional<memory::ShareHandle> handle = allocation.gpu->share(allocation);
        if (!handle) return false;
        slot = std::ranges::min_element(slots_, {}, &Slot::last_use);
        if (slots_.size() < wire::GpuHandle::slots && (slot == slots_.end() || slot->last_use != 0))
            slot = slots_.emplace(slots_.end());
        if (!peer_.send(
                wire::gpu_handle, {static_cast<std::uint64_t>(slot - slots_.begin()), 0},
                wire::GpuHandle{allocation.range.begin, allocation.range.size(), gpus.token, *handle}))
            return std::nullopt;
        slot->allocation = allocation;
        peer_.worker.sweeper.note_mapping();
    }
    slot->last_use = ++uses_;
    return true;
}

// Returns false if the lane is full.
bool Exports::clear_freed() {
    for (std::size_t index = 0; index < slots_.size(); index++) {
        const Allocation& allocation = slots_[index].allocation;
        if (allocation.type == Type::host || peer_.worker.context.gpus.is_live(allocation)) continue;
        if (!peer_.send(wire::gpu_handle, {index, 0}, wire::GpuHandle{})) return false;
        slots_[index] = {};
    }
    return true;
}

bool Exports::sweep() {
    clear_freed();
    return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.last_use != 0; });
}

void Imports::on_handle(std::uint64_t slot, const wire::GpuHandle& handle) {
    wire::require(slot < wire::GpuHandle::slots && handle.size <= UINT64_MAX - handle.address);
    if (slot >= slots_.size()) slots_.resize(slot + 1);
    slots_[slot] = {handle, nullptr, nullptr};
}

const Imports::Slot* Imports::open(Range range, memory::Gpu& gpu) {
    const auto slot = std::ranges::find_if(slots_, [&](const Slot& each) {
        return Range{each.handle.address, each.handle.address + each.handle.size}.contains(range);
    });
    if (slot == slots_.end()) return nullptr;
    if (slot->gpu != &gpu) {
        slot->bytes = nullptr;
        slot->gpu = nullptr;
        // A process cannot open its own handles, and has no need to.
        if (slot->handle.context == peer_.worker.context.gpus.token) {
            slot->bytes = {memory::Holding(), reinterpret_cast<std::byte*>(slot->handle.address)};
        } else {
            slot->bytes = gpu.open(slot->handle.bytes);
            peer_.counters.gpu_handles_opened += slot->bytes ? 1 : 0;
        }
        slot->gpu = &gpu;
    }
    return slot->bytes ? &*slot : nullptr;
}

bool Imports::begin(Request& receive, memory::Gpu& gpu) {
    const std::uint64_t address = receive.transfer.remote_address;
    const std::size_t length = receive.transfer.length;
    const Slot* slot = length <= UINT64_MAX - address ? open({address, address + length}, gpu) : nullptr;
    if (slot == nullptr) return false;

    Transfer& transfer = *std::ranges::find(transfers_, nullptr, &Transfer::receive);
    transfer.receive = &receive;
    transfer.source = slot->bytes;
    transfer.copy.begin(gpu);
    Payload payload = receive.payload;  // a vector has to start again if the copy fails
    payload.copy_in(0, {slot->bytes.get() + (address - slot->handle.address), length}, transfer.copy);
    under_way_++;
    receive.unlink();
    receive.stage = Stage::getting;
    return true;
}

unsigned Imports::advance() {
    unsigned count = 0;
    for (Transfer& each : transfers_) {
        if (each.receive == nullptr || !each.copy.has_ended()) continue;
        Request& receive = *std::exchange(each.receive, nullptr);
        each.source = nullptr;
        under_way_--;
        count++;
        // Bytes that are not confirmed stay unsettled, so the peer's end fails the receive.
        if (each.copy.finish() && peer_.lane->confirm_read(receive.transfer.length)) {
            peer_.counters.gpu_direct.count(receive.transfer.length);
            receive.transfer.offset = receive.transfer.length;
            receive.transfer.unsettled = 0;
        } else {
            rendezvous::fall_back(peer_, receive.transfer, CopyMethod::staged);
        }
        receive.stage = Stage::answering;
        peer_.pulls.push_front(receive);
    }
    return count;
}

}  // namespace weft::protocol::gpu
