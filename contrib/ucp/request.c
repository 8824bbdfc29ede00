/* The life of requests: their memory, their completion, and the program's calls on them. */
#include <stdalign.h>

#include "request.h"

size_t request_size(void) {
    return (weft_request_size() + sizeof(Request) + alignof(max_align_t) - 1) / alignof(max_align_t) *
           alignof(max_align_t);
}

/* Requests lie side by side, since a long queue of receives is walked in their order. */
enum { LINE = 64, REQUESTS_PER_SLAB = 64 };

typedef struct Slab {
    struct Slab* next;
    alignas(LINE) char bytes[];
} Slab;

static size_t stride_of(const Context* context) {
    return (context->request_size + context->program_size + LINE - 1) / LINE * LINE;
}

static Request* request_in(Slab* slab, const Context* context, size_t index) {
    return request_of(slab->bytes + index * stride_of(context) + context->request_size);
}

/* The program's bytes are initialised once, and keep what it leaves in them. */
Request* add_requests(Worker* worker) {
    const Context* context = worker->context;
    const size_t size = sizeof(Slab) + REQUESTS_PER_SLAB * stride_of(context);
    Slab* slab = aligned_alloc(LINE, size);
    if (slab == NULL) return NULL;
    memset(slab, 0, size);
    slab->next = worker->slabs;
    worker->slabs = slab;
    for (size_t index = REQUESTS_PER_SLAB; index-- > 0;) {
        Request* request = request_in(slab, context, index);
        request->worker = worker;
        request->is_pooled = true;
        if (context->init_request != NULL) context->init_request(request + 1);
        if (index != 0) spare(request);
    }
    return request_in(slab, context, 0);
}

void free_requests(Worker* worker) {
    const Context* context = worker->context;
    while (worker->slabs != NULL) {
        Slab* slab = worker->slabs;
        worker->slabs = slab->next;
        for (size_t index = 0; index < REQUESTS_PER_SLAB && context->clean_request != NULL; index++) {
            Request* request = request_in(slab, context, index);
            if (!request->is_held) context->clean_request(request + 1);
        }
        free(slab);
    }
}

/* weft detects all kinds of memory but the host's by itself. */
ucs_status_t read_rare_params(Operation* operation) {
    const ucp_request_param_t* given = operation->given;
    const uint32_t mask = given->op_attr_mask;
    if (mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)
        operation->params.flags = (operation->params.flags & ~(uint64_t)WEFT_OP_DEFER) | WEFT_OP_IMMEDIATE;
    if (mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) {
        uint64_t type = 0;
        const ucs_status_t status =
            read_memory_type(operation->request->worker->context, given->memory_type, &type);
        if (status != UCS_OK) return status;
        if (type == WEFT_MEMORY_HOST) operation->params.flags |= WEFT_OP_HOST_MEMORY;
    }
    return check_attributes(mask);
}

static inline ucp_tag_recv_info_t tag_info(const Request* request) {
    return (ucp_tag_recv_info_t){request->info.tag, request->info.length};
}

static inline void call_back(const Request* request, void (*callback)(void), void* handle,
                             ucs_status_t status) {
    ucp_tag_recv_info_t info = tag_info(request);
    if (request->tells == TELLS_TAG) {
        request->has_older_callback
            ? ((ucp_tag_recv_callback_t)callback)(handle, status, &info)
            : ((ucp_tag_recv_nbx_callback_t)callback)(handle, status, &info, request->user_data);
    } else if (request->tells == TELLS_NOTHING) {
        request->has_older_callback ? ((ucp_send_callback_t)callback)(handle, status)
                                    : ((ucp_send_nbx_callback_t)callback)(handle, status, request->user_data);
    } else {
        request->has_older_callback
            ? ((ucp_stream_recv_callback_t)callback)(handle, status, info.length)
            : ((ucp_stream_recv_nbx_callback_t)callback)(handle, status, info.length, request->user_data);
    }
}

/* Once its status is there, a request in the program's memory may be gone. So a callback gets its details
 * from a copy. */
static inline void complete(Request* request, ucs_status_t status) {
    if (UNLIKELY(!request->is_pooled)) {
        const Request copy = {.callback = request->callback,
                              .user_data = request->user_data,
                              .tells = request->tells,
                              .has_older_callback = request->has_older_callback,
                              .info = request->info};
        atomic_store_explicit(&request->status, status,
                              memory_order_release); /* pairs with ucp_request_check_status */
        if (copy.callback != NULL) call_back(&copy, copy.callback, request + 1, status);
        return;
    }
    atomic_store_explicit(&request->status, status, memory_order_release);
    if (request->callback != NULL) call_back(request, request->callback, request + 1, status);
    request->is_busy = false;
    if (!request->is_held) spare(request);
}

/* A worker's end tells the program nothing, whose own objects may be gone. */
void on_completed(void* user_data, weft_status_t result) {
    Request* request = user_data;
    if (UNLIKELY(request->worker->is_ending)) {
        if (request->generic != NULL) free(request->packed);
        return;
    }
    ucs_status_t status = translate(result);
    if (UNLIKELY(request->generic != NULL)) status = finish_generic(request, status);
    complete(request, status);
}

/* A truncated receive has taken its message, and so it completes like any other. */
ucs_status_ptr_t end_at_once(Request* request, const ucp_request_param_t* given, weft_status_t result) {
    const uint32_t mask = given->op_attr_mask;
    ucs_status_t status = translate(result);
    if (request->generic != NULL) status = finish_generic(request, status);
    if ((mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) && (status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED)) {
        hand_out(request, given);
        complete(request, status);
        return request + 1;
    }
    if ((mask & UCP_OP_ATTR_FIELD_RECV_INFO) && request->tells == TELLS_TAG)
        *given->recv_info.tag_info = tag_info(request);
    if ((mask & UCP_OP_ATTR_FIELD_RECV_INFO) && request->tells == TELLS_LENGTH)
        *given->recv_info.length = request->info.length;
    atomic_store_explicit(&request->status, status, memory_order_relaxed);
    spare(request);
    return UCS_STATUS_PTR(status);
}

ucs_status_t ucp_request_check_status(void* request) {
    const Request* own = request_of(request);
    const ucs_status_t status = atomic_load_explicit(&own->status, memory_order_acquire);
    return status == UCS_INPROGRESS && own->is_polled ? translate(weft_request_test(own->handle)) : status;
}

int ucp_request_is_completed(void* request) { return ucp_request_check_status(request) != UCS_INPROGRESS; }

ucs_status_t ucp_request_test(void* request, ucp_tag_recv_info_t* info) {
    const ucs_status_t status = ucp_request_check_status(request);
    if (status != UCS_INPROGRESS && request_of(request)->tells == TELLS_TAG)
        *info = tag_info(request_of(request));
    return status;
}

ucs_status_t ucp_tag_recv_request_test(void* request, ucp_tag_recv_info_t* info) {
    return ucp_request_test(request, info);
}

ucs_status_t ucp_stream_recv_request_test(void* request, size_t* length_p) {
    const ucs_status_t status = ucp_request_check_status(request);
    if (status != UCS_INPROGRESS) *length_p = request_of(request)->info.length;
    return status;
}

ucs_status_t ucp_request_query(void* request, ucp_request_attr_t* attr) {
    const uint64_t text = UCP_REQUEST_ATTR_FIELD_INFO_STRING | UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE;
    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_STATUS) attr->status = ucp_request_check_status(request);
    if ((attr->field_mask & text) == text && attr->debug_string_size != 0) *attr->debug_string = '\0';
    return only_known(attr->field_mask, text | UCP_REQUEST_ATTR_FIELD_STATUS, "ucp_request_attr_t's fields");
}

ALWAYS_INLINE void let_go(Request* request, bool keeps_callback) {
    Worker* worker = request->worker;
    enter(worker);
    if (!keeps_callback) request->callback = NULL;
    if (request->is_held && !request->is_busy) spare(request);
    request->is_held = false;
    leave(worker);
}

void ucp_request_free(void* request) { let_go(request_of(request), false); }
void ucp_request_release(void* request) { let_go(request_of(request), true); }

/* MPICH takes a receive that is not canceled when this returns for one that has matched. */
void ucp_request_cancel(ucp_worker_h worker, void* request) {
    Request* own = request_of(request);
    enter(worker);
    if (ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (weft_request_withdraw(own->handle) == WEFT_OK) {
            own->info = (weft_tag_info_t){0};
            on_completed(own, WEFT_ERR_CANCELED);
        } else {
            weft_request_cancel(own->handle);
        }
    }
    leave(worker);
}

ucs_status_t wait_for(Worker* worker, ucs_status_ptr_t result) {
    if (!UCS_PTR_IS_PTR(result)) return UCS_PTR_RAW_STATUS(result);
    while (!ucp_request_is_completed(result)) ucp_worker_progress(worker);
    const ucs_status_t status = ucp_request_check_status(result);
    ucp_request_free(result);
    return status;
}
