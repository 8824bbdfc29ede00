/* Active messages. UCP's sender asks for a reply endpoint and weft's receiver does, so each of UCP's ids has
 * two of weft's. */
#include <search.h>

#include "request.h"

enum {
    IDS = 1 << 15,
    SEND_FLAG_COPY_HEADER = 1 << 3
}; /* the flag is of later releases; weft always does that */

typedef struct {
    unsigned id;
    Worker* worker;
    ucp_am_recv_callback_t callback;
    ucp_am_callback_t older_callback;
    void* argument;
} Handler;

static int by_id(const void* first, const void* second) {
    return (int)((const Handler*)first)->id - (int)((const Handler*)second)->id;
}

static ucs_status_t call_handler(const Handler* handler, const weft_am_message_t* message, void* data,
                                 Endpoint* reply) {
    const bool is_keepable = (message->flags & WEFT_AM_KEEPABLE) != 0;
    if (handler->older_callback != NULL)
        return handler->older_callback(handler->argument, data, message->length, reply,
                                       is_keepable ? UCP_CB_PARAM_FLAG_DATA : 0);
    const uint64_t kind = message->flags & WEFT_AM_RENDEZVOUS ? UCP_AM_RECV_ATTR_FLAG_RNDV
                          : is_keepable                       ? UCP_AM_RECV_ATTR_FLAG_DATA
                                                              : 0;
    const ucp_am_recv_param_t param = {kind | (reply != NULL ? UCP_AM_RECV_ATTR_FIELD_REPLY_EP : 0), reply};
    return handler->callback(handler->argument, message->header, message->header_length, data,
                             message->length, &param);
}

static weft_status_t to_sender(ucs_status_t status) {
    switch (status) {
    case UCS_OK: return WEFT_OK;
    case UCS_ERR_CANCELED: return WEFT_ERR_CANCELED;
    case UCS_ERR_INVALID_PARAM: return WEFT_ERR_INVALID_ARGUMENT;
    case UCS_ERR_MESSAGE_TRUNCATED: return WEFT_ERR_TRUNCATED;
    case UCS_ERR_NO_MEMORY: return WEFT_ERR_NO_MEMORY;
    case UCS_ERR_UNSUPPORTED: return WEFT_ERR_UNSUPPORTED;
    default: return WEFT_ERR_REJECTED;
    }
}

/* Most data is gone when its handler returns, and so gets a record only then. */
static weft_status_t on_message(void* user_data, const weft_am_message_t* message) {
    const Handler* handler = user_data;
    Worker* worker = handler->worker;
    Endpoint* reply = message->reply != NULL ? endpoint_of(worker, message->reply) : NULL;
    const bool needs_address =
        (message->flags & WEFT_AM_KEEPABLE) && (message->data == NULL || message->length == 0);
    const void* data =
        needs_address ? keep(worker, (Kept){NULL, message->length, message->handle}) : message->data;
    if ((needs_address && data == NULL) || (message->reply != NULL && reply == NULL))
        return WEFT_ERR_NO_MEMORY;
    if (!needs_address) worker->arriving = (Kept){data, message->length, message->handle};

    const ucs_status_t status = call_handler(handler, message, (void*)data, reply);
    if (status == UCS_INPROGRESS && needs_address) return WEFT_IN_PROGRESS;
    const Kept unused = take_kept(worker, data);
    if (status != UCS_INPROGRESS) return to_sender(status);
    if (unused.handle != 0 && (message->flags & WEFT_AM_KEEPABLE)) keep(worker, unused);
    return WEFT_IN_PROGRESS;
}

static ucs_status_t set_handler(Handler wanted, uint32_t flags) {
    Worker* worker = wanted.worker;
    if (wanted.id >= IDS) return lacks("ids of active messages from 32768 on");
    const ucs_status_t known =
        only_known(flags, UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA, "a handler's flags");
    Handler* fresh = known == UCS_OK ? malloc(sizeof *fresh) : NULL;
    if (fresh == NULL) return known != UCS_OK ? known : UCS_ERR_NO_MEMORY;
    *fresh = wanted;
    enter(worker);
    Handler** node = tsearch(fresh, &worker->handlers, by_id);
    if (node == NULL || *node != fresh) free(fresh);
    if (node == NULL) return leave(worker), UCS_ERR_NO_MEMORY;
    **node = wanted;

    const weft_am_handler_t function =
        wanted.callback != NULL || wanted.older_callback != NULL ? on_message : NULL;
    weft_handler_params_t params = {sizeof params,
                                    (flags & UCP_AM_FLAG_PERSISTENT_DATA ? WEFT_HANDLER_KEEP : 0) |
                                        (wanted.older_callback != NULL ? WEFT_HANDLER_WHOLE : 0),
                                    *node};
    weft_status_t status = weft_am_set_handler(worker->worker, 2 * wanted.id, function, &params);
    params.flags |= WEFT_HANDLER_REPLY;
    if (status == WEFT_OK) status = weft_am_set_handler(worker->worker, 2 * wanted.id + 1, function, &params);
    return leave_with(worker, status);
}

ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker, const ucp_am_handler_param_t* param) {
    const uint64_t needed = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB;
    if ((param->field_mask & needed) != needed)
        return refuse(UCS_ERR_INVALID_PARAM, "a handler needs an id and a callback");
    const ucs_status_t known = only_known(param->field_mask, 2 * UCP_AM_HANDLER_PARAM_FIELD_ARG - 1,
                                          "ucp_am_handler_param_t's fields");
    if (known != UCS_OK) return known;
    return set_handler((Handler){param->id, worker, param->cb, NULL,
                                 GIVEN(param, UCP_AM_HANDLER_PARAM_FIELD_ARG, arg, NULL)},
                       GIVEN(param, UCP_AM_HANDLER_PARAM_FIELD_FLAGS, flags, 0));
}

ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id, ucp_am_callback_t cb, void* arg,
                                       uint32_t flags) {
    return set_handler((Handler){id, worker, NULL, cb, arg}, flags);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void* header, size_t header_length,
                                 const void* buffer, size_t count, const ucp_request_param_t* param) {
    const uint32_t flags = flags_of(param);
    if (UNLIKELY(id >= IDS)) return UCS_STATUS_PTR(lacks("ids of active messages from 32768 on"));
    if (UNLIKELY(flags >= 2 * SEND_FLAG_COPY_HEADER))
        return UCS_STATUS_PTR(only_known(flags, 2 * SEND_FLAG_COPY_HEADER - 1, "an active message's flags"));
    const uint64_t demand = (flags & UCP_AM_SEND_FLAG_EAGER ? WEFT_OP_EAGER : 0) |
                            (flags & UCP_AM_SEND_FLAG_RNDV ? WEFT_OP_RENDEZVOUS : 0);
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, WEFT_OP_DEFER | demand) ||
        !describe(&op, buffer, count, false))
        return REFUSAL(op);
    return end(&op, weft_am_send(ep->endpoint, 2 * id + (flags & UCP_AM_SEND_FLAG_REPLY ? 1 : 0), header,
                                 header_length, op.buffer, op.count, &op.params, &op.request->handle));
}

ucs_status_ptr_t ucp_am_send_nb(ucp_ep_h ep, uint16_t id, const void* buffer, size_t count,
                                ucp_datatype_t datatype, ucp_send_callback_t cb, unsigned flags) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, 0, flags);
    return ucp_am_send_nbx(ep, id, NULL, 0, buffer, count, &param);
}

/* It uses the descriptor up, also if it fails. */
ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void* data_desc, void* buffer, size_t count,
                                      const ucp_request_param_t* param) {
    Operation op;
    if (!begin(&op, worker, param, TELLS_LENGTH, 0) || !describe(&op, buffer, count, true)) {
        ucp_am_data_release(worker, data_desc);
        return REFUSAL(op);
    }
    const Kept kept = take_kept(worker, data_desc);
    op.request->info.length = op.params.datatype != NULL || kept.length < op.count ? kept.length : op.count;
    const weft_status_t status =
        weft_am_recv(worker->worker, kept.handle, op.buffer, op.count, &op.params, &op.request->handle);
    enter(worker);
    ucs_status_ptr_t result = end(&op, status);
    if (status < 0) weft_am_release(worker->worker, kept.handle, WEFT_ERR_REJECTED);
    leave(worker);
    return result;
}

void ucp_am_data_release(ucp_worker_h worker, void* data) {
    enter(worker);
    leave_with(worker, weft_am_release(worker->worker, take_kept(worker, data).handle, WEFT_OK));
}
