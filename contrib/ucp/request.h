/* A request lies before the address that the program knows it by, and weft's own lies before that. An
 * operation is begin, describe if it has a buffer, one call of weft, and end. */
#ifndef WEFT_UCP_REQUEST_H
#define WEFT_UCP_REQUEST_H

#include "layer.h"

/* In place of a flag of UCP's: the callback is one of the calls that end in _nb, without user data. */
#define OLDER_CALLBACK (UINT32_C(1) << 31)

#define KNOWN_ATTRIBUTES                                                                                   \
    ((2 * UCP_OP_ATTR_FIELD_MEMH - 1) | (2 * UCP_OP_ATTR_FLAG_MULTI_SEND - UCP_OP_ATTR_FLAG_NO_IMM_CMPL) | \
     OLDER_CALLBACK)

static inline ucs_status_t check_attributes(uint32_t mask) {
    return only_known(mask, KNOWN_ATTRIBUTES, "ucp_request_param_t's mask");
}

/* What a callback is told beside the status. */
typedef enum { TELLS_NOTHING, TELLS_TAG, TELLS_LENGTH } Tells;

typedef struct {
    ucp_generic_dt_ops_t ops;
    void* context;
} Generic;

typedef struct Request {
    weft_request_t* handle;
    Worker* worker;
    void (*callback)(void);
    void* user_data;
    const Generic* generic;
    _Atomic ucs_status_t status;
    uint8_t tells;
    bool has_older_callback;
    bool unpacks;
    bool is_pooled;
    bool
        is_polled; /* nothing is to be done at its end, so weft has no callback for it and keeps its status */
    bool is_held;  /* by the program */
    bool is_busy;  /* until its callback has returned */
    weft_tag_info_t info; /* its length counts for all kinds of receive */
    union {
        struct Request* next_spare;
        Endpoint* closing;
        void* state; /* of a generic datatype */
    };
    union {
        void* packed;          /* of a generic datatype */
        weft_status_t flushed; /* of a close */
    };
} Request;

typedef struct {
    Request* request;
    const ucp_request_param_t* given;
    weft_op_params_t params;
    void* buffer;
    size_t count;
    ucs_status_t refusal;
} Operation;

ALWAYS_INLINE Request* request_of(void* handle) { return (Request*)handle - 1; }

size_t request_size(void);
__attribute__((cold)) Request* add_requests(Worker* worker);
void free_requests(Worker* worker);

/* weft's callback for each request. */
void on_completed(void* user_data, weft_status_t result);

__attribute__((cold)) ucs_status_t read_rare_params(Operation* operation);
ucs_status_t read_datatype(Operation* operation, bool receives);
ucs_status_t finish_generic(Request* request, ucs_status_t status);
ucs_status_ptr_t end_at_once(Request* request, const ucp_request_param_t* given, weft_status_t result);

ALWAYS_INLINE void spare(Request* request) {
    if (!request->is_pooled) return;
    request->next_spare = request->worker->spare_requests;
    request->worker->spare_requests = request;
}

ALWAYS_INLINE bool give_up(Operation* operation, Worker* worker, ucs_status_t status) {
    if (operation->request != NULL) {
        operation->request->status = status;
        spare(operation->request);
    }
    operation->refusal = status;
    leave(worker);
    return false;
}

/* It enters the worker. After false, from this or from describe, the call returns REFUSAL. */
ALWAYS_INLINE bool begin(Operation* operation, Worker* worker, const ucp_request_param_t* given, Tells tells,
                         uint64_t flags) {
    enum {
        USUAL = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_REPLY_BUFFER |
                UCP_OP_ATTR_FIELD_RECV_INFO | UCP_OP_ATTR_FIELD_MEMH | UCP_OP_ATTR_FLAG_NO_IMM_CMPL |
                UCP_OP_ATTR_FLAG_FAST_CMPL | UCP_OP_ATTR_FLAG_MULTI_SEND
    };
    const uint32_t mask = given->op_attr_mask;
    enter(worker);
    Request* request = operation->request = worker->spare_requests;
    if (mask & UCP_OP_ATTR_FIELD_REQUEST) {
        request = operation->request = request_of(given->request);
        request->worker = worker;
        request->is_pooled = false;
    } else if (LIKELY(request != NULL)) {
        worker->spare_requests = request->next_spare;
    } else {
        request = operation->request = add_requests(worker);
        if (request == NULL) return give_up(operation, worker, UCS_ERR_NO_MEMORY);
    }
    request->generic = NULL;
    request->tells = tells;
    request->is_polled =
        (mask & (UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK)) == UCP_OP_ATTR_FIELD_REQUEST;
    operation->given = given;
    operation->params = (weft_op_params_t){
        .size = sizeof operation->params,
        .flags = mask & UCP_OP_ATTR_FLAG_FAST_CMPL ? flags & ~(uint64_t)WEFT_OP_DEFER : flags,
        .callback = request->is_polled ? NULL : on_completed,
        .user_data = request,
        .request_memory = (char*)(request + 1) - worker->context->request_size};
    if (LIKELY((mask & ~(USUAL | OLDER_CALLBACK)) == 0)) return true;
    const ucs_status_t status = read_rare_params(operation);
    return status == UCS_OK || give_up(operation, worker, status);
}

#define REFUSAL(operation) UCS_STATUS_PTR((operation).refusal)

ALWAYS_INLINE bool describe(Operation* operation, const void* buffer, size_t count, bool receives) {
    const ucp_request_param_t* given = operation->given;
    operation->buffer = (void*)buffer;
    operation->count = count;
    if ((given->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) == 0) return true;
    if (LIKELY((given->datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG)) {
        operation->count *= given->datatype >> UCP_DATATYPE_SHIFT;
        return true;
    }
    const ucs_status_t status = read_datatype(operation, receives);
    return status == UCS_OK || give_up(operation, operation->request->worker, status);
}

/* No callback runs before the worker is left, so what most operations never need is filled in only now. */
ALWAYS_INLINE void hand_out(Request* request, const ucp_request_param_t* given) {
    const uint32_t mask = given->op_attr_mask;
    request->callback = mask & UCP_OP_ATTR_FIELD_CALLBACK ? (void (*)(void))given->cb.send : NULL;
    request->user_data = mask & UCP_OP_ATTR_FIELD_USER_DATA ? given->user_data : NULL;
    request->has_older_callback = (mask & OLDER_CALLBACK) != 0;
    request->is_held = request->is_busy = true;
    atomic_store_explicit(&request->status, UCS_INPROGRESS, memory_order_relaxed);
}

/* It leaves the worker. */
ALWAYS_INLINE ucs_status_ptr_t end(const Operation* operation, weft_status_t status) {
    Request* request = operation->request;
    Worker* worker = request->worker;
    ucs_status_ptr_t result = request + 1;
    if (status == WEFT_IN_PROGRESS) {
        hand_out(request, operation->given);
    } else if (LIKELY(status == WEFT_OK && request->tells == TELLS_NOTHING && request->generic == NULL &&
                      (operation->given->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) == 0)) {
        atomic_store_explicit(&request->status, UCS_OK, memory_order_relaxed);
        spare(request);
        result = NULL;
    } else {
        result = end_at_once(request, operation->given, status);
    }
    leave(worker);
    return result;
}

/* The parameters of a call that ends in _nb. */
ALWAYS_INLINE ucp_request_param_t older_params(void (*callback)(void), ucp_datatype_t datatype, uint32_t mask,
                                               uint32_t flags) {
    return (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_DATATYPE |
                                                 UCP_OP_ATTR_FIELD_FLAGS | OLDER_CALLBACK | mask,
                                 .flags = flags,
                                 .cb.send = (ucp_send_nbx_callback_t)callback,
                                 .datatype = datatype};
}
#define OLDER_PARAMS(callback, datatype, mask, flags) \
    older_params((void (*)(void))(callback), datatype, mask, flags)

ALWAYS_INLINE uint32_t flags_of(const ucp_request_param_t* given) {
    return given->op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS ? given->flags : 0;
}

/* Makes progress until that result of a call is complete, and frees it. */
ucs_status_t wait_for(Worker* worker, ucs_status_ptr_t result);

#endif
