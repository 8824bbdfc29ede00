/* Closing endpoints. UCP's close includes a flush, which in weft is a call of its own. */
#include "request.h"

static void on_closed(void* user_data, weft_status_t status) {
    Request* request = user_data;
    if (!request->worker->is_ending) forget_endpoint(request->closing);
    on_completed(request, status == WEFT_OK ? request->flushed : status);
}

static weft_status_t close_endpoint(Request* request, uint64_t flags) {
    const weft_op_params_t params = {
        .size = sizeof params, .flags = flags, .callback = on_closed, .user_data = request};
    request->handle = NULL;
    const weft_status_t status = weft_endpoint_close(request->closing->endpoint, &params, NULL);
    if (status == WEFT_OK) forget_endpoint(request->closing);
    return status == WEFT_OK ? request->flushed : status;
}

static void on_flushed(void* user_data, weft_status_t status) {
    Request* request = user_data;
    if (request->worker->is_ending) return;
    request->flushed = status;
    status = close_endpoint(request, 0);
    if (status != WEFT_IN_PROGRESS) on_completed(request, status);
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    const uint32_t flags = flags_of(param);
    if (flags > UCP_EP_CLOSE_FLAG_FORCE)
        return UCS_STATUS_PTR(only_known(flags, UCP_EP_CLOSE_FLAG_FORCE, "a close's flags"));
    if (flags == 0 && (param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL))
        return UCS_STATUS_PTR(lacks("UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL for a close that is not forced"));
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, 0)) return REFUSAL(op);
    op.request->is_polled = false;
    op.request->closing = ep;
    op.request->handle = NULL;
    op.request->flushed = WEFT_OK;
    ep->on_error = NULL;
    if (flags != 0) return end(&op, close_endpoint(op.request, WEFT_OP_FORCE));
    const weft_op_params_t flush = {.size = sizeof flush, .callback = on_flushed, .user_data = op.request};
    const weft_status_t status = weft_endpoint_flush(ep->endpoint, &flush, NULL);
    /* A peer that has left first, with nothing under way, is the usual end of a job. */
    if (status == WEFT_ERR_ACCESS) op.request->flushed = status;
    return end(&op, status == WEFT_IN_PROGRESS ? status : close_endpoint(op.request, 0));
}

ucs_status_ptr_t ucp_ep_close_nb(ucp_ep_h ep, unsigned mode) {
    const ucp_request_param_t param =
        OLDER_PARAMS(NULL, 0, 0, mode == UCP_EP_CLOSE_MODE_FORCE ? UCP_EP_CLOSE_FLAG_FORCE : 0);
    return ucp_ep_close_nbx(ep, &param);
}

ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep) { return ucp_ep_close_nb(ep, UCP_EP_CLOSE_MODE_FLUSH); }

void ucp_ep_destroy(ucp_ep_h ep) {
    Worker* worker = ep->worker;
    wait_for(worker, ucp_disconnect_nb(ep));
}
