/* Atomics. */
#include "request.h"

static inline uint64_t value_at(const void* bytes, bool is_wide) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (is_wide) return memcpy(&wide, bytes, sizeof wide), wide;
    return memcpy(&narrow, bytes, sizeof narrow), narrow;
}

/* A compare-and-swap finds its new value where its result goes. */
ALWAYS_INLINE ucs_status_ptr_t update(Endpoint* ep, unsigned opcode, uint64_t value, uint64_t address,
                                      ucp_rkey_h rkey, const ucp_request_param_t* param) {
    static const uint8_t ops[] = {[UCP_ATOMIC_OP_ADD] = WEFT_ATOMIC_ADD,
                                  [UCP_ATOMIC_OP_SWAP] = WEFT_ATOMIC_SWAP,
                                  [UCP_ATOMIC_OP_CSWAP] = WEFT_ATOMIC_COMPARE_SWAP,
                                  [UCP_ATOMIC_OP_AND] = WEFT_ATOMIC_AND,
                                  [UCP_ATOMIC_OP_OR] = WEFT_ATOMIC_OR,
                                  [UCP_ATOMIC_OP_XOR] = WEFT_ATOMIC_XOR};
    const uint32_t mask = param->op_attr_mask;
    const bool is_wide = param->datatype == ucp_dt_make_contig(8);
    void* result = mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER ? param->reply_buffer : NULL;
    if (UNLIKELY(opcode >= LENGTH(ops) || (opcode == UCP_ATOMIC_OP_CSWAP && result == NULL) ||
                 (!is_wide && param->datatype != ucp_dt_make_contig(4))))
        return UCS_STATUS_PTR(
            refuse(UCS_ERR_INVALID_PARAM,
                   "an atomic needs a known operation, 4 or 8 bytes, and to compare a reply buffer"));
    const weft_atomic_t atomic = {ops[opcode], is_wide ? WEFT_UINT64 : WEFT_UINT32,
                                  opcode == UCP_ATOMIC_OP_CSWAP ? value_at(result, is_wide) : value, value};
    /* Programs do not free a request that they have not asked for. */
    if (result == NULL && (mask & (UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)) == 0) {
        static const weft_op_params_t deferred = {.size = sizeof deferred, .flags = WEFT_OP_DEFER};
        if (UNLIKELY(mask & ~KNOWN_ATTRIBUTES)) return UCS_STATUS_PTR(check_attributes(mask));
        enter(ep->worker);
        const ucs_status_t status = leave_with(ep->worker, weft_atomic(ep->endpoint, &atomic, NULL, address,
                                                                       (weft_key_t*)rkey, &deferred, NULL));
        return UCS_STATUS_PTR(status == UCS_INPROGRESS ? UCS_OK : status);
    }
    Operation op;
    if (!begin(&op, ep->worker, param, TELLS_NOTHING, 0)) return REFUSAL(op);
    return end(&op, weft_atomic(ep->endpoint, &atomic, result, address, (weft_key_t*)rkey, &op.params,
                                &op.request->handle));
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void* buffer, size_t count,
                                   uint64_t remote_addr, ucp_rkey_h rkey, const ucp_request_param_t* param) {
    if (UNLIKELY(count != 1 || (param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) == 0))
        return UCS_STATUS_PTR(refuse(UCS_ERR_INVALID_PARAM, "an atomic needs a datatype, and a count of 1"));
    return update(ep, opcode, value_at(buffer, param->datatype == ucp_dt_make_contig(8)), remote_addr, rkey,
                  param);
}

/* ---- The older calls. Those that fetch number their operations as the newer one does. ---- */

ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value, void* result,
                                     size_t op_size, uint64_t remote_addr, ucp_rkey_h rkey,
                                     ucp_send_callback_t cb) {
    ucp_request_param_t param =
        OLDER_PARAMS(cb, ucp_dt_make_contig(op_size), UCP_OP_ATTR_FIELD_REPLY_BUFFER, 0);
    param.reply_buffer = result;
    return update(ep, opcode, value, remote_addr, rkey, &param);
}

ucs_status_t ucp_atomic_post(ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value, size_t op_size,
                             uint64_t remote_addr, ucp_rkey_h rkey) {
    const unsigned newer = opcode == UCP_ATOMIC_POST_OP_ADD
                               ? UCP_ATOMIC_OP_ADD
                               : opcode - UCP_ATOMIC_POST_OP_AND + UCP_ATOMIC_OP_AND;
    const ucp_request_param_t param = {.datatype = ucp_dt_make_contig(op_size)};
    return UCS_PTR_RAW_STATUS(update(ep, newer, value, remote_addr, rkey, &param));
}

static ucs_status_t fetch(Endpoint* ep, ucp_atomic_fetch_op_t opcode, uint64_t value, void* result,
                          size_t size, uint64_t address, ucp_rkey_h rkey) {
    return wait_for(ep->worker, ucp_atomic_fetch_nb(ep, opcode, value, result, size, address, rkey, NULL));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define BLOCKING_ATOMICS(bits, type)                                                                  \
    ucs_status_t ucp_atomic_add##bits(ucp_ep_h ep, type add, uint64_t remote_addr, ucp_rkey_h rkey) { \
        return ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, add, sizeof add, remote_addr, rkey);       \
    }                                                                                                 \
    ucs_status_t ucp_atomic_fadd##bits(ucp_ep_h ep, type add, uint64_t remote_addr, ucp_rkey_h rkey,  \
                                       type* result) {                                                \
        return fetch(ep, UCP_ATOMIC_FETCH_OP_FADD, add, result, sizeof add, remote_addr, rkey);       \
    }                                                                                                 \
    ucs_status_t ucp_atomic_swap##bits(ucp_ep_h ep, type swap, uint64_t remote_addr, ucp_rkey_h rkey, \
                                       type* result) {                                                \
        return fetch(ep, UCP_ATOMIC_FETCH_OP_SWAP, swap, result, sizeof swap, remote_addr, rkey);     \
    }                                                                                                 \
    ucs_status_t ucp_atomic_cswap##bits(ucp_ep_h ep, type compare, type swap, uint64_t remote_addr,   \
                                        ucp_rkey_h rkey, type* result) {                              \
        *result = swap;                                                                               \
        return fetch(ep, UCP_ATOMIC_FETCH_OP_CSWAP, compare, result, sizeof swap, remote_addr, rkey); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

BLOCKING_ATOMICS(32, uint32_t)
BLOCKING_ATOMICS(64, uint64_t)
