/* Puts, gets, fences and flushes. An access of no bytes may have any address, and no key. */
#include "request.h"

static const weft_op_params_t deferred = {.size = sizeof deferred, .flags = WEFT_OP_DEFER};
static const ucp_request_param_t no_params;

ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey) {
    if (UNLIKELY(length == 0)) return UCS_OK;
    enter(ep->worker);
    return leave_with(
        ep->worker, weft_put(ep->endpoint, buffer, length, remote_addr, (weft_key_t*)rkey, &deferred, NULL));
}

ucs_status_t ucp_get_nbi(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    if (UNLIKELY(length == 0)) return UCS_OK;
    enter(ep->worker);
    return leave_with(
        ep->worker, weft_get(ep->endpoint, buffer, length, remote_addr, (weft_key_t*)rkey, &deferred, NULL));
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void* buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t* param) {
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, WEFT_OP_DEFER) || !describe(&op, buffer, count, false))
        return REFUSAL(op);
    if (UNLIKELY(op.count == 0)) return end(&op, WEFT_OK);
    return end(&op, weft_put(ep->endpoint, op.buffer, op.count, remote_addr, (weft_key_t*)rkey, &op.params,
                             &op.request->handle));
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, WEFT_OP_DEFER) || !describe(&op, buffer, count, true))
        return REFUSAL(op);
    if (UNLIKELY(op.count == 0)) return end(&op, WEFT_OK);
    return end(&op, weft_get(ep->endpoint, op.buffer, op.count, remote_addr, (weft_key_t*)rkey, &op.params,
                             &op.request->handle));
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker) {
    enter(worker);
    return leave_with(worker, weft_worker_fence(worker->worker));
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, WEFT_OP_WITH_MESSAGES)) return REFUSAL(op);
    return end(&op, weft_endpoint_flush(ep->endpoint, &op.params, &op.request->handle));
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t* param) {
    Operation op;
    if (!begin(&op, worker, param, TELLS_NOTHING, WEFT_OP_WITH_MESSAGES)) return REFUSAL(op);
    return end(&op, weft_worker_flush(worker->worker, &op.params, &op.request->handle));
}

/* ---- The older calls ---- */

ucs_status_ptr_t ucp_put_nb(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr,
                            ucp_rkey_h rkey, ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, ucp_dt_make_contig(1), 0, 0);
    return ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &param);
}

ucs_status_ptr_t ucp_get_nb(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey,
                            ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, ucp_dt_make_contig(1), 0, 0);
    return ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &param);
}

ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h ep, unsigned flags, ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, 0, 0, flags);
    return ucp_ep_flush_nbx(ep, &param);
}

ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, unsigned flags, ucp_send_callback_t cb) {
    const ucp_request_param_t param = OLDER_PARAMS(cb, 0, 0, flags);
    return ucp_worker_flush_nbx(worker, &param);
}

ucs_status_t ucp_put(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    return wait_for(ep->worker, ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &no_params));
}

ucs_status_t ucp_get(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    return wait_for(ep->worker, ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &no_params));
}

ucs_status_t ucp_ep_flush(ucp_ep_h ep) { return wait_for(ep->worker, ucp_ep_flush_nbx(ep, &no_params)); }
ucs_status_t ucp_worker_flush(ucp_worker_h worker) {
    return wait_for(worker, ucp_worker_flush_nbx(worker, &no_params));
}
