// rdmacm's steps towards a connection, and the two notes on it.
#include "transport/verbs/line.h"

#include <thread>

namespace weft::transport::verbs {
namespace {

constexpr int resolving_milliseconds = 1000;
constexpr const char* hung_up = "it hung up";

rdma_conn_param connection_parameters() {
    rdma_conn_param parameters{};
    parameters.retry_count = parameters.rnr_retry_count = 7;
    return parameters;
}

}  // namespace

OwnedEvents new_event_channel() { return OwnedEvents(made(rdma_create_event_channel(), "open rdmacm")); }

OwnedId new_id(rdma_event_channel& events) {
    rdma_cm_id* id = nullptr;
    check(rdma_create_id(&events, &id, nullptr, RDMA_PS_TCP), "open rdmacm");
    return OwnedId(id);
}

ManagedLine::ManagedLine(const SocketAddress& server, const Office& office)
    : office_(office), id_(new_id(*events_)) {
    alarm_.emplace(office.events, office.alert);
    watches_.emplace_back(office.events, watchable(events_->fd), office.alert);
    check(rdma_resolve_addr(id_.get(), nullptr, const_cast<sockaddr*>(server.get()), resolving_milliseconds),
          "find an RDMA device that leads there");
}

// It gets events of its own, since it may outlast its listener.
ManagedLine::ManagedLine(OwnedId caller, const Office& office) : office_(office), id_(std::move(caller)) {
    watches_.emplace_back(office.events, watchable(events_->fd), office.alert);
    check(rdma_migrate_id(id_.get(), events_.get()), "take a call from rdmacm");
    try {
        create_queue_pair();
        rdma_conn_param parameters = connection_parameters();
        check(rdma_accept(id_.get(), &parameters), "accept a call from rdmacm");
    } catch (...) {
        destroy_queue_pair();
        throw;
    }
}

void ManagedLine::destroy_queue_pair() {
    if (id_->qp != nullptr) rdma_destroy_qp(id_.get());
}

// rdmacm makes the completion queues, each with a channel.
void ManagedLine::create_queue_pair() {
    ibv_qp_init_attr wanted{nullptr, nullptr, nullptr, nullptr, {2, 1, 1, 1, 0}, IBV_QPT_RC, 1};
    if (rdma_create_qp(id_.get(), nullptr, &wanted) != 0) throw memory::locking_error("create a queue pair");
    region_.reset(made(ibv_reg_mr(id_->pd, pages_.data(), sizeof pages_, int{IBV_ACCESS_LOCAL_WRITE}),
                       "register buffers for RDMA"));
    watches_.emplace_back(office_.events, watchable(id_->recv_cq_channel->fd), office_.alert);
    // A queue pair that fails flushes this receive, so one event tells of either.
    ibv_req_notify_cq(id_->recv_cq, 0);
    ibv_sge whole = part_of(pages_.data(), sizeof(Page), region_->lkey);
    ibv_recv_wr work{0, nullptr, &whole, 1};
    ibv_recv_wr* refused = nullptr;
    check(ibv_post_recv(id_->qp, &work, &refused), "post a receive");
}

void ManagedLine::take(rdma_cm_event_type event) {
    rdma_conn_param parameters = connection_parameters();
    switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return check(rdma_resolve_route(id_.get(), resolving_milliseconds), "find an RDMA route");
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        create_queue_pair();
        return check(rdma_connect(id_.get(), &parameters), "call through rdmacm");
    case RDMA_CM_EVENT_ESTABLISHED: is_established_ = true; return;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR: problem_ = "no RDMA device leads there"; return;
    case RDMA_CM_EVENT_REJECTED: problem_ = "nothing listens there on rdmacm"; return;
    case RDMA_CM_EVENT_ADDR_CHANGE: return;
    default: problem_ = hung_up;
    }
}

void ManagedLine::read_events() {
    for (rdma_cm_event* event = nullptr; rdma_get_cm_event(events_.get(), &event) == 0;) {
        const rdma_cm_event_type kind = event->event;
        rdma_ack_cm_event(event);
        take(kind);
    }
    if (id_->qp == nullptr) return;
    ibv_wc done{};
    for (; ibv_poll_cq(id_->send_cq, 1, &done) > 0; sends_--) {
        if (done.status != IBV_WC_SUCCESS && problem_ == nullptr)
            problem_ = "its host has stopped answering, so it or the network is down";
    }
    if (ibv_poll_cq(id_->recv_cq, 1, &done) <= 0) return;
    if (done.status == IBV_WC_SUCCESS) heard_ = done.byte_len;
    if (done.status != IBV_WC_SUCCESS && problem_ == nullptr) problem_ = hung_up;
}

bool ManagedLine::is_connected() {
    read_events();
    if (problem_ != nullptr) throw Error(WEFT_ERR_UNREACHABLE, problem_);
    return is_established_;
}

bool ManagedLine::post(ibv_wr_opcode opcode, const Note* note) {
    ibv_sge whole{};
    ibv_send_wr work{};
    work.opcode = opcode;
    if (note != nullptr) {
        pages_[1].header = NoteHeader::of(*note);
        std::ranges::copy(note->body, pages_[1].body.begin());
        whole = part_of(&pages_[1], sizeof(NoteHeader) + note->body.size(), region_->lkey);
        work.sg_list = &whole;
        work.num_sge = 1;
    }
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(id_->qp, &work, &refused) != 0) return false;
    sends_++;
    return true;
}

void ManagedLine::say(const Note& request) {
    if (!post(IBV_WR_SEND, &request)) throw HungUp();
    next_probe_ = Clock::now() + office_.patience / 4;
}

// The server may take its time to decide, as long as its adapter answers.
void ManagedLine::watch_host() {
    if (Clock::now() >= next_probe_) {
        if (sends_ == 0) post(IBV_WR_RDMA_WRITE, nullptr);
        next_probe_ = Clock::now() + office_.patience / 4;
    }
    if (alarm_) alarm_->set(next_probe_);
}

std::optional<Note> ManagedLine::hear() {
    read_events();
    if (!heard_ && problem_ != nullptr) throw Error(WEFT_ERR_UNREACHABLE, problem_);
    if (!heard_) {
        watch_host();
        return std::nullopt;
    }
    const auto& [header, body] = pages_[0];
    if (*heard_ != sizeof header + header.length) Note::reject();
    header.check();
    return Note{header.kind, {body.begin(), body.begin() + header.length}};
}

// Nothing sends on once the line is gone, so it waits for the client's adapter, which takes microseconds.
bool ManagedLine::answer(const Note& note) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
    read_events();
    if (problem_ != nullptr || !post(IBV_WR_SEND, &note)) return false;
    for (ibv_wc done{}; Clock::now() < deadline; std::this_thread::yield()) {
        if (ibv_poll_cq(id_->send_cq, 1, &done) > 0) return done.status == IBV_WC_SUCCESS;
    }
    return false;
}

SocketAddress ManagedLine::origin() const {
    return {rdma_get_peer_addr(id_.get()), sizeof(sockaddr_storage)};
}

}  // namespace weft::transport::verbs
