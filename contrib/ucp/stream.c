/* Streams. */
#include "request.h"

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void* buffer, size_t count,
                                     const ucp_request_param_t* param) {
    if (flags_of(param) != 0)
        return UCS_STATUS_PTR(only_known(flags_of(param), 0, "a stream's flags for sending"));
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING,
               param->op_attr_mask & UCP_OP_ATTR_FLAG_MULTI_SEND ? WEFT_OP_DEFER : 0) ||
        !describe(&op, buffer, count, false))
        return REFUSAL(op);
    return end(&op, weft_stream_send(ep->endpoint, op.buffer, op.count, &op.params, &op.request->handle));
}

ucs_status_ptr_t ucp_stream_send_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                                    ucp_send_callback_t cb, unsigned flags) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, 0, flags);
    return ucp_stream_send_nbx(ep, buffer, count, &param);
}

/* UCP ends a receive only with a whole element, where weft would end it with any byte. */
ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void* buffer, size_t count, size_t* length,
                                     const ucp_request_param_t* param) {
    const uint32_t flags = flags_of(param);
    if (flags > UCP_STREAM_RECV_FLAG_WAITALL)
        return UCS_STATUS_PTR(only_known(flags, UCP_STREAM_RECV_FLAG_WAITALL, "a stream's flags"));
    if (flags == 0 && count > 1 && (param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) &&
        (param->datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG &&
        param->datatype > ucp_dt_make_contig(1))
        count = 1;
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_LENGTH, 0) || !describe(&op, buffer, count, true))
        return REFUSAL(op);
    if (flags != 0 || (op.params.datatype == NULL && op.request->generic == NULL && op.count > count))
        op.params.flags |= WEFT_OP_WAIT_ALL;
    const weft_status_t status = weft_stream_recv(ep->endpoint, op.buffer, op.count, &op.request->info.length,
                                                  &op.params, &op.request->handle);
    if (status != WEFT_IN_PROGRESS && length != NULL) *length = op.request->info.length;
    return end(&op, status);
}

ucs_status_ptr_t ucp_stream_recv_nb(ucp_ep_h ep, void* buffer, size_t count, ucp_datatype_t datatype,
                                    ucp_stream_recv_callback_t cb, size_t* length, unsigned flags) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, 0, flags);
    return ucp_stream_recv_nbx(ep, buffer, count, length, &param);
}

ucs_status_ptr_t ucp_stream_recv_data_nb(ucp_ep_h ep, size_t* length) {
    Kept kept = {NULL, 0, 0};
    enter(ep->worker);
    const weft_status_t status =
        weft_stream_recv_in_place(ep->endpoint, &kept.data, &kept.length, &kept.handle);
    /* Without a record, the bytes last until the worker's end. */
    if (status == WEFT_OK) keep(ep->worker, kept);
    leave(ep->worker);
    if (status != WEFT_OK) return status == WEFT_NONE ? NULL : UCS_STATUS_PTR(translate(status));
    *length = kept.length;
    return (void*)kept.data;
}

void ucp_stream_data_release(ucp_ep_h ep, void* data) {
    enter(ep->worker);
    leave_with(ep->worker, weft_stream_release(ep->worker->worker, take_kept(ep->worker, data).handle));
}

ssize_t ucp_stream_worker_poll(ucp_worker_h worker, ucp_stream_poll_ep_t* poll_eps, size_t max_eps,
                               unsigned flags) {
    weft_endpoint_t* ready[256];
    size_t count = 0;
    if (flags != 0 || max_eps == 0) return only_known(flags, 0, "ucp_stream_worker_poll's flags");
    enter(worker);
    const weft_status_t status =
        weft_stream_poll(worker->worker, ready, max_eps < LENGTH(ready) ? max_eps : LENGTH(ready), &count);
    ssize_t filled = 0;
    for (size_t i = 0; status == WEFT_OK && i < count; i++) {
        Endpoint* endpoint = endpoint_of(worker, ready[i]);
        if (endpoint != NULL)
            poll_eps[filled++] = (ucp_stream_poll_ep_t){.ep = endpoint, .user_data = endpoint->user_data};
    }
    leave(worker);
    return status >= 0 ? filled : translate(status);
}
