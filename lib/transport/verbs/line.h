// One end of a connection through rdmacm.
#pragma once

#include <rdma/rdma_cma.h>

#include <list>

#include "transport/connection_manager.h"
#include "transport/verbs/handles.h"

namespace weft::transport::verbs {

using OwnedId = Owned<rdma_cm_id, rdma_destroy_id>;
using OwnedEvents = Owned<rdma_event_channel, rdma_destroy_event_channel>;

OwnedEvents new_event_channel();
OwnedId new_id(rdma_event_channel& events);

class ManagedLine final : public Line {
public:
    // A client's, and a server's for the id of a connect request.
    ManagedLine(const SocketAddress& server, const Office& office);
    ManagedLine(OwnedId caller, const Office& office);
    ~ManagedLine() override { destroy_queue_pair(); }

    bool is_connected() override;
    void say(const Note& request) override;
    std::optional<Note> hear() override;
    void withdraw() override { rdma_disconnect(id_.get()); }
    bool answer(const Note& note) override;
    SocketAddress origin() const override;

    // From here on it belongs to no worker.
    void leave_office() {
        watches_.clear();
        alarm_.reset();
    }

private:
    struct Page {
        NoteHeader header;
        std::array<std::byte, NoteHeader::longest_body> body;
    };

    void read_events();
    void take(rdma_cm_event_type event);
    void create_queue_pair();
    void destroy_queue_pair();
    bool post(ibv_wr_opcode opcode, const Note* note);
    void watch_host();

    const Office office_;
    std::array<Page, 2> pages_{};  // one for each way
    OwnedEvents events_ = new_event_channel();
    OwnedId id_;
    Owned<ibv_mr, ibv_dereg_mr> region_;
    std::list<Watch> watches_;
    std::optional<Alarm> alarm_;  // a client's
    Clock::time_point next_probe_ = never;
    unsigned sends_ = 0;  // that have not completed
    bool is_established_ = false;
    const char* problem_ = nullptr;
    std::optional<std::size_t> heard_;
};

}  // namespace weft::transport::verbs
