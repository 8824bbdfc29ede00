// The life of a worker's stored active messages: their memory, their handles, and the ways they are used up.
#pragma once

#include "protocol/am/parcel.h"
#include "protocol/handles.h"

namespace weft::protocol::am {

constexpr std::size_t most_alignment = 4 * KiB;

class Parcels {
public:
    Parcels(Worker& worker, std::size_t alignment);
    Parcels(const Parcels&) = delete;
    Parcels& operator=(const Parcels&) = delete;
    ~Parcels();

    bool is_aligned(const std::byte* data) const {
        return (reinterpret_cast<std::uintptr_t>(data) & (alignment_ - 1)) == 0;
    }

    // Adds one to the peer's waiting parcels, with all the memory that its state needs.
    Parcel& add(Peer& peer, transport::Header envelope, Parcel::State state, const std::byte* header,
                std::size_t length);

    // From the waiting ones to the kept ones.
    void hand_over(Parcel& parcel);

    // Has the data of an announced one come to weft's own memory.
    void fetch(Parcel& parcel);

    // Gives the data up. The sender of an announced one completes with the status.
    void drop(Parcel& parcel, Status status);

    // An endpoint has closed.
    void drop_unfinished(Peer& peer, Channel channel);

    // These two use a kept one up.
    Status receive(Parcel& parcel, Payload& payload, const weft_op_params_t& params, Request** request);
    void release(Parcel& parcel, Status status);

    Handles<Parcel> handles;
    List<Inbox> inboxes;  // that have waiting parcels

private:
    void allocate_data(Parcel& parcel);
    void free_data(Parcel& parcel);
    void free(Parcel& parcel);

    Worker& worker_;
    const std::size_t alignment_;
};

// Copies data that is all there.
Status receive_now(Payload& payload, const std::byte* data, std::size_t length);

}  // namespace weft::protocol::am
