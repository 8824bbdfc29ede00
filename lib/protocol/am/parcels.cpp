// Storing, fetching, receiving and dropping parcels.
#include "protocol/am/parcels.h"

#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::am {
namespace {

using State = Parcel::State;

// What the allocator does not align by itself.
std::size_t slack_for(std::size_t alignment) {
    return alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__ ? alignment : 0;
}

}  // namespace

Parcels::Parcels(Worker& worker, std::size_t alignment)
    : handles(worker.identity.worker), worker_(worker), alignment_(std::max<std::size_t>(alignment, 1)) {}

Parcels::~Parcels() {
    for (Peer& peer : worker_.peers.all) {
        for (const List<Parcel>* list : {&peer.inbox.waiting, &peer.inbox.kept}) {
            for (Parcel* next = list->first(); next != nullptr;)
                free(*std::exchange(next, list->after(*next)));
        }
    }
}

Parcel& Parcels::add(Peer& peer, transport::Header envelope, State state, const std::byte* header,
                     std::size_t length) {
    const wire::Label label{envelope.extra};
    handles.reserve();
    void* memory = worker_.buffers.take(sizeof(Parcel) + label.header_length());
    Parcel& parcel = *std::construct_at(static_cast<Parcel*>(memory),
                                        Parcel{{}, &peer, envelope.word, label, state, false, false, length});
    try {
        if (state == State::announced) parcel.request = &worker_.requests.start({}, Stage::finished, false);
        if (state == State::filling || state == State::whole) allocate_data(parcel);
    } catch (...) {
        free(parcel);
        throw;
    }
    copy_bytes(parcel.header(), header, label.header_length());
    parcel.handle = handles.add(parcel);
    if (peer.inbox.waiting.empty()) inboxes.push_back(peer.inbox);
    peer.inbox.waiting.push_back(parcel);
    if (parcel.data == nullptr) return parcel;
    parcel.charged = BufferCache::capacity_for(length + slack_for(alignment_)) +
                     BufferCache::capacity_for(sizeof(Parcel) + label.header_length());
    worker_.flow_control.charge(parcel.charged);
    worker_.flow_control.note_stored(peer);
    return parcel;
}

void Parcels::hand_over(Parcel& parcel) {
    Inbox& inbox = parcel.peer->inbox;
    inbox.kept.move_to_back(parcel);
    if (inbox.waiting.empty()) inbox.unlink();
    if (inbox.filling == &parcel) inbox.filling = nullptr;
    worker_.flow_control.refund(std::exchange(parcel.charged, 0));
}

void Parcels::fetch(Parcel& parcel) {
    worker_.requests.reserve_id();
    allocate_data(parcel);
    parcel.state = State::fetching;
    parcel.request->payload = {parcel.data, parcel.length};
    rendezvous::accept(*parcel.peer, *parcel.request, parcel.announce, nullptr);
}

// The sender may be writing to the data of one that is being fetched.
void Parcels::drop(Parcel& parcel, Status status) {
    if (std::exchange(parcel.is_dropped, true)) return;
    if (parcel.state == State::filling) free_data(parcel);
    if (parcel.state != State::announced) return;
    parcel.peer->tell(*std::exchange(parcel.request, nullptr), wire::dropped,
                      {parcel.announce.send, static_cast<std::uint32_t>(-status)});
}

void Parcels::drop_unfinished(Peer& peer, Channel channel) {
    for (const List<Parcel>* list : {&peer.inbox.waiting, &peer.inbox.kept}) {
        for (Parcel* parcel = list->first(); parcel != nullptr; parcel = list->after(*parcel)) {
            if (parcel->channel == channel && parcel->state != State::whole && parcel->handle != 0)
                drop(*parcel, WEFT_ERR_PEER_CLOSED);
        }
    }
}

Status Parcels::receive(Parcel& parcel, Payload& payload, const weft_op_params_t& params, Request** request) {
    Status status = WEFT_IN_PROGRESS;
    if (parcel.is_dropped) {
        status = report(WEFT_ERR_CANCELED, "the message's endpoint was closed; receive before closing it");
    } else if (parcel.state == State::whole) {
        status = receive_now(payload, parcel.data, parcel.length);
    } else if (parcel.peer->has_ended()) {
        status = parcel.peer->report_end();
    } else {
        if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
        worker_.requests.reserve_id();
        Request& fetching = worker_.requests.start(params, Stage::matched, request == nullptr);
        fetching.payload = payload;
        fetching.result = parcel.length <= payload.length() ? WEFT_OK : WEFT_ERR_TRUNCATED;
        if (request != nullptr) *request = &fetching;
        rendezvous::accept(*parcel.peer, fetching, parcel.announce, nullptr);
    }
    parcel.is_dropped = true;  // the sender is owed nothing more
    release(parcel, WEFT_OK);
    return status;
}

// The header and the data last for the whole of a handler's call, after which this is called again.
void Parcels::release(Parcel& parcel, Status status) {
    drop(parcel, status);
    if (parcel.handle != 0) handles.remove(std::exchange(parcel.handle, 0));
    if (parcel.is_in_handler) return;
    parcel.unlink();
    free(parcel);
}

void Parcels::allocate_data(Parcel& parcel) {
    parcel.memory = worker_.buffers.take(parcel.length + slack_for(alignment_));
    parcel.data = parcel.memory + (-reinterpret_cast<std::uintptr_t>(parcel.memory) & (alignment_ - 1));
}

void Parcels::free_data(Parcel& parcel) {
    if (parcel.memory != nullptr)
        worker_.buffers.give_back(parcel.memory, parcel.length + slack_for(alignment_));
    parcel.memory = parcel.data = nullptr;
}

void Parcels::free(Parcel& parcel) {
    free_data(parcel);
    if (parcel.request != nullptr) worker_.requests.release(*parcel.request);
    worker_.buffers.give_back(reinterpret_cast<std::byte*>(&parcel),
                              sizeof(Parcel) + parcel.label.header_length());
}

Status receive_now(Payload& payload, const std::byte* data, std::size_t length) {
    if (!payload.unpack(0, data, length)) return report(WEFT_ERR_DATATYPE);
    return length <= payload.length() ? WEFT_OK : report(WEFT_ERR_TRUNCATED);
}

}  // namespace weft::protocol::am
