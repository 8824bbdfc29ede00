/* Tagged messages. A send may wait for the next progress, which a program has to make for its request anyway.
 */
#include "request.h"

static __attribute__((noinline)) ucs_status_ptr_t send_tagged(Endpoint* ep, const void* buffer, size_t count,
                                                              ucp_tag_t tag, const ucp_request_param_t* param,
                                                              uint64_t flags) {
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, flags) || !describe(&op, buffer, count, false))
        return REFUSAL(op);
    return end(&op,
               weft_tag_send(ep->endpoint, op.buffer, op.count, tag, 0, &op.params, &op.request->handle));
}

/* Most sends are short and end at once, so each first tries to do without a request. Each store counts here,
 * since it waits behind that of the last message. Any failure shows again in the full attempt. */
ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t* param) {
    enum {
        WORTH_TRYING = 16 * 1024,
        HARMLESS = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_DATATYPE |
                   UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_FAST_CMPL | UCP_OP_ATTR_FLAG_MULTI_SEND
    };
    static const weft_op_params_t at_once[] = {
        {.size = sizeof *at_once, .flags = WEFT_OP_IMMEDIATE | WEFT_OP_DEFER},
        {.size = sizeof *at_once, .flags = WEFT_OP_IMMEDIATE}};
    const uint32_t mask = param->op_attr_mask;
    const ucp_datatype_t datatype =
        mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype : ucp_dt_make_contig(1);
    const size_t length = count * (datatype >> UCP_DATATYPE_SHIFT);
    if (LIKELY((mask & ~(HARMLESS | OLDER_CALLBACK)) == 0 &&
               (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG && length < WORTH_TRYING &&
               !ep->worker->is_shared) &&
        weft_tag_send(ep->endpoint, buffer, length, tag, 0,
                      &at_once[(mask & UCP_OP_ATTR_FLAG_FAST_CMPL) != 0], NULL) == WEFT_OK) {
        if (mask & UCP_OP_ATTR_FIELD_REQUEST)
            atomic_store_explicit(&request_of(param->request)->status, UCS_OK, memory_order_relaxed);
        return NULL;
    }
    return send_tagged(ep, buffer, count, tag, param, WEFT_OP_DEFER);
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t* param) {
    return send_tagged(ep, buffer, count, tag, param, WEFT_OP_SYNC);
}

static inline weft_tag_filter_t filter_of(ucp_tag_t tag, ucp_tag_t mask) {
    return (weft_tag_filter_t){tag, mask, 0, UINT32_MAX};
}

/* MPICH 5 loses a receive from any source whose callback runs inside this call, so with a wildcard that waits
 * for progress.
 */
ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t* param) {
    const weft_tag_filter_t filter = filter_of(tag, tag_mask);
    const uint64_t flags =
        ~tag_mask != 0 && (param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) ? WEFT_OP_NOT_IMMEDIATE : 0;
    Operation op;
    if (!begin(&op, worker, param, TELLS_TAG, flags) || !describe(&op, buffer, count, true))
        return REFUSAL(op);
    return end(&op, weft_tag_recv(worker->worker, op.buffer, op.count, &filter, &op.request->info, &op.params,
                                  &op.request->handle));
}

/* A message that stays in matching has no handle, and any pointer says that it is there. */
ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t tag_mask, int remove,
                                   ucp_tag_recv_info_t* info) {
    const weft_tag_filter_t filter = filter_of(tag, tag_mask);
    weft_tag_info_t found;
    weft_message_t* message = (weft_message_t*)worker;
    enter(worker);
    const weft_status_t status = weft_tag_probe(worker->worker, &filter, &found, remove ? &message : NULL);
    leave(worker);
    if (status != WEFT_OK) return NULL;
    *info = (ucp_tag_recv_info_t){found.tag, found.message_length};
    return (ucp_tag_message_h)message;
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void* buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t* param) {
    if ((void*)message == worker)
        return UCS_STATUS_PTR(
            refuse(UCS_ERR_INVALID_PARAM, "ucp_tag_msg_recv needs a message that its probe has removed"));
    Operation op;
    if (!begin(&op, worker, param, TELLS_TAG, 0) || !describe(&op, buffer, count, true)) return REFUSAL(op);
    return end(&op, weft_tag_recv_message(worker->worker, op.buffer, op.count, (weft_message_t*)message,
                                          &op.request->info, &op.params, &op.request->handle));
}

/* ---- The older calls ---- */

ucs_status_ptr_t ucp_tag_send_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                                 ucp_tag_t tag, ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, 0, 0);
    return ucp_tag_send_nbx(ep, buffer, count, tag, &param);
}

ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                                      ucp_tag_t tag, ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, UCP_OP_ATTR_FLAG_NO_IMM_CMPL, 0);
    return ucp_tag_send_sync_nbx(ep, buffer, count, tag, &param);
}

ucs_status_t ucp_tag_send_nbr(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                              ucp_tag_t tag, void* req) {
    ucp_request_param_t param =
        OLDER_PARAMS(NULL, datatype, UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_FAST_CMPL, 0);
    param.request = req;
    ucs_status_ptr_t result = ucp_tag_send_nbx(ep, buffer, count, tag, &param);
    return UCS_PTR_STATUS(result);
}

ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void* buffer, size_t count, ucp_datatype_t datatype,
                                 ucp_tag_t tag, ucp_tag_t tag_mask, ucp_tag_recv_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, UCP_OP_ATTR_FLAG_NO_IMM_CMPL, 0);
    return ucp_tag_recv_nbx(worker, buffer, count, tag, tag_mask, &param);
}

ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void* buffer, size_t count, ucp_datatype_t datatype,
                              ucp_tag_t tag, ucp_tag_t tag_mask, void* req) {
    ucp_request_param_t param =
        OLDER_PARAMS(NULL, datatype, UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_NO_IMM_CMPL, 0);
    param.request = req;
    ucs_status_ptr_t result = ucp_tag_recv_nbx(worker, buffer, count, tag, tag_mask, &param);
    return UCS_PTR_IS_ERR(result) ? UCS_PTR_RAW_STATUS(result) : UCS_OK;
}

ucs_status_ptr_t ucp_tag_msg_recv_nb(ucp_worker_h worker, void* buffer, size_t count, ucp_datatype_t datatype,
                                     ucp_tag_message_h message, ucp_tag_recv_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, datatype, UCP_OP_ATTR_FLAG_NO_IMM_CMPL, 0);
    return ucp_tag_msg_recv_nbx(worker, buffer, count, message, &param);
}
