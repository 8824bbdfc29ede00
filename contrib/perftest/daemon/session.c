#include "session.h"

#include <stdlib.h>
#include <string.h>

#include "../offload.h"

static void answer(Session* session, uint16_t id, uint64_t first, const void* data, size_t length) {
    const OffloadHeader header = {.first = first};
    if (!session->is_over &&
        weft_am_send(session->benchmark, id, &header, sizeof header, data, length, NULL, NULL) < 0)
        session->is_over = true;
}

static bool fail(Session* session, bool peer_is_lost, const char* reason) {
    if (session->has_failed) return false;
    session->has_failed = true;
    strncat(session->reason, reason, sizeof session->reason - 1);
    answer(session, OFFLOAD_FAILED, peer_is_lost, session->reason, strlen(session->reason));
    return false;
}

static bool check(Session* session, weft_status_t status) {
    if (status >= 0 || session->is_over) return status >= 0;
    const bool peer_is_lost = session->peer != NULL && weft_endpoint_status(session->peer) < 0;
    return fail(session, peer_is_lost, weft_last_error());
}

static void on_peer_error(void* session, weft_status_t status) { check(session, status); }

static void on_hang_up(void* session, weft_status_t status) {
    (void)status;
    ((Session*)session)->is_over = true;
}

static bool import(Session* session, Import* memory, const char* exported, size_t length) {
    weft_region_info_t info = {.size = sizeof info};
    if (!check(session, weft_region_import(session->context, exported, length, NULL, &memory->region)) ||
        !check(session, weft_region_query(memory->region, &info)))
        return false;
    memory->bytes = info.address;
    memory->length = info.length;
    return true;
}

static bool attach(Session* session, OffloadHeader header, const char* data, size_t length) {
    const void* address = NULL;
    size_t address_length = 0;
    if (header.first != OFFLOAD_VERSION || header.second > length || session->source.region != NULL)
        return false;
    if (import(session, &session->source, data, header.second) &&
        import(session, &session->sink, data + header.second, length - header.second) &&
        check(session, weft_worker_address(session->worker, &address, &address_length)))
        answer(session, OFFLOAD_ATTACHED, 0, address, address_length);
    return true;
}

static bool connect_peer(Session* session, const void* address, size_t length) {
    const weft_endpoint_params_t params = {
        .size = sizeof params, .name = "the other daemon", .on_error = on_peer_error, .user_data = session};
    if (session->peer != NULL) return false;
    check(session, weft_endpoint_create(session->worker, address, length, &params, &session->peer));
    return true;
}

static void on_sent(void* session, weft_status_t status) {
    if (check(session, status)) answer(session, OFFLOAD_SENT, 0, NULL, 0);
}

static bool send_data(Session* session, uint64_t offset, uint64_t length) {
    const weft_op_params_t params = {.size = sizeof params, .callback = on_sent, .user_data = session};
    const Import* source = &session->source;
    if (session->peer == NULL || offset >= source->length || length > source->length - offset) return false;
    session->bytes_sent += length;
    const weft_status_t status =
        weft_am_send(session->peer, OFFLOAD_DATA, NULL, 0, source->bytes + offset, length, &params, NULL);
    if (status != WEFT_IN_PROGRESS) on_sent(session, status);
    return true;
}

static void on_received(void* user_data, weft_status_t status) {
    Arrival* arrival = user_data;
    if (check(arrival->session, status)) {
        arrival->session->bytes_received += arrival->length;
        answer(arrival->session, OFFLOAD_RECEIVED, arrival->length, NULL, 0);
    }
    free(arrival);
}

static void receive_data(Session* session) {
    Arrival* arrival = session->first_arrival;
    if (arrival == NULL || session->wanted == 0) return;
    session->first_arrival = arrival->next;
    session->wanted--;
    const weft_op_params_t params = {.size = sizeof params, .callback = on_received, .user_data = arrival};
    const weft_status_t status = weft_am_recv(session->worker, arrival->handle, session->sink.bytes,
                                              session->sink.length, &params, NULL);
    if (status != WEFT_IN_PROGRESS) on_received(arrival, status);
}

static weft_status_t on_data(void* user_data, const weft_am_message_t* message) {
    Session* session = user_data;
    Arrival* arrival = malloc(sizeof *arrival);
    if (arrival == NULL) {
        fail(session, false, "it has no memory left");
        return WEFT_ERR_NO_MEMORY;
    }
    *arrival = (Arrival){.session = session, .handle = message->handle, .length = message->length};
    *(session->first_arrival == NULL ? &session->first_arrival : &session->last_arrival->next) = arrival;
    session->last_arrival = arrival;
    /* A receive that is wanted has found the queue empty, so it takes this very message. */
    const bool is_wanted = session->wanted > 0;
    receive_data(session);
    return is_wanted ? WEFT_OK : WEFT_IN_PROGRESS;
}

/* False if the order makes no sense. */
static bool obey(Session* session, const weft_am_message_t* message) {
    OffloadHeader header = {0};
    if (message->header_length == sizeof header) memcpy(&header, message->header, sizeof header);
    switch (message->id) {
    case OFFLOAD_ATTACH: return attach(session, header, message->data, message->length);
    case OFFLOAD_CONNECT: return connect_peer(session, message->data, message->length);
    case OFFLOAD_SEND: return send_data(session, header.first, header.second);
    case OFFLOAD_RECEIVE:
        session->wanted++;
        receive_data(session);
        return true;
    case OFFLOAD_RECEIPT:
        if (session->peer != NULL)
            check(session, weft_am_send(session->peer, OFFLOAD_RELAYED, NULL, 0, NULL, 0, NULL, NULL));
        return session->peer != NULL;
    case OFFLOAD_RELAYED: answer(session, OFFLOAD_RECEIPT, 0, NULL, 0); return true;
    default: return false;
    }
}

static weft_status_t on_order(void* user_data, const weft_am_message_t* message) {
    Session* session = user_data;
    if (!session->has_failed && !obey(session, message))
        fail(session, false, "it cannot follow the benchmark; use both from one release of weft");
    return WEFT_OK;
}

static bool open_worker(Session* session) {
    const weft_handler_params_t whole = {
        .size = sizeof whole, .flags = WEFT_HANDLER_WHOLE, .user_data = session};
    const weft_handler_params_t keep = {
        .size = sizeof keep, .flags = WEFT_HANDLER_KEEP, .user_data = session};
    weft_status_t status = weft_worker_create(session->context, NULL, &session->worker);
    for (uint16_t id = 0; id < OFFLOAD_IDS && status == WEFT_OK; id++) {
        status = id == OFFLOAD_DATA ? weft_am_set_handler(session->worker, id, on_data, &keep)
                                    : weft_am_set_handler(session->worker, id, on_order, &whole);
    }
    return status == WEFT_OK;
}

Session* session_create(weft_context_t* context, weft_caller_t* caller) {
    Session* session = calloc(1, sizeof *session);
    const weft_endpoint_params_t params = {
        .size = sizeof params, .name = "the benchmark", .on_error = on_hang_up, .user_data = session};
    if (session != NULL) session->context = context;
    if (session == NULL || !open_worker(session)) {
        weft_caller_reject(caller);
    } else if (weft_caller_accept(caller, session->worker, &params, &session->benchmark) == WEFT_OK) {
        return session;
    }
    if (session != NULL) session_destroy(session);
    return NULL;
}

void session_destroy(Session* session) {
    session->is_over = true;
    weft_worker_destroy(session->worker);
    weft_region_destroy(session->source.region);
    weft_region_destroy(session->sink.region);
    while (session->first_arrival != NULL) {
        Arrival* arrival = session->first_arrival;
        session->first_arrival = arrival->next;
        free(arrival);
    }
    free(session);
}
