/* UCX's protocol interface on weft: the objects behind its handles. weft-ucp(7) has the behaviour. */
#ifndef WEFT_UCP_LAYER_H
#define WEFT_UCP_LAYER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <ucp/api/ucp.h>
#pragma GCC visibility pop

#include <weft/weft.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* A member of UCP's parameters, if their mask has its field. */
#define GIVEN(params, field, member, otherwise) \
    ((params)->field_mask & (field) ? (params)->member : (otherwise))

typedef struct ucp_context {
    weft_context_t* context;
    uint64_t features;
    unsigned minor_version; /* of the header that the program was compiled with */
    size_t expected_endpoints;
    size_t request_size; /* the layer's part, which lies before the program's */
    size_t program_size;
    ucp_request_init_callback_t init_request;
    ucp_request_cleanup_callback_t clean_request;
    atomic_size_t shared_regions;
    char name[UCP_ENTITY_NAME_MAX];
} Context;

/* Data that weft holds for the program, which knows it only by its address. */
typedef struct {
    const void* data;
    size_t length;
    weft_handle_t handle;
} Kept;

/* UCP runs callbacks under a worker's lock, and programs count on that. So the lock is the layer's, and to
 * weft a worker's threads are serialized. */
typedef struct ucp_worker {
    weft_worker_t* worker;
    bool is_shared;
    bool is_ending;
    unsigned idle_polls;
    struct Request* spare_requests;
    struct Slab* slabs;
    Context* context;
    pthread_mutex_t lock;
    ucs_thread_mode_t thread_mode;
    struct ucp_ep* endpoints;
    Kept arriving; /* during a handler's call, until that has used it up */
    void* kept;    /* the next three are trees of search.h */
    void* handlers;
    void* channels;
    uint64_t id;
    char name[UCP_ENTITY_NAME_MAX];
} Worker;

typedef struct ucp_ep {
    weft_endpoint_t* endpoint;
    Worker* worker;
    ucp_err_handler_cb_t on_error;
    void* user_data;
    struct ucp_ep* next;
    struct ucp_ep** link;
    struct sockaddr_storage* remote; /* of a client or a server */
    char name[UCP_ENTITY_NAME_MAX];
} Endpoint;

ALWAYS_INLINE void enter(Worker* worker) {
    if (UNLIKELY(worker->is_shared)) pthread_mutex_lock(&worker->lock);
}

ALWAYS_INLINE void leave(Worker* worker) {
    if (UNLIKELY(worker->is_shared)) pthread_mutex_unlock(&worker->lock);
}

static inline void set_name(char* name, const char* given, const void* object) {
    (void)(given != NULL ? snprintf(name, UCP_ENTITY_NAME_MAX, "%s", given)
                         : snprintf(name, UCP_ENTITY_NAME_MAX, "%p", object));
}

/* ---- status.c ---- */

/* It prints the cause, if UCP's status cannot convey that. */
__attribute__((cold)) ucs_status_t translate_error(weft_status_t status);

ALWAYS_INLINE ucs_status_t translate(weft_status_t status) {
    if (LIKELY(status == WEFT_OK)) return UCS_OK;
    return status == WEFT_IN_PROGRESS ? UCS_INPROGRESS : translate_error(status);
}

/* The same for a call inside the worker, which it leaves. */
ALWAYS_INLINE ucs_status_t leave_with(Worker* worker, weft_status_t status) {
    leave(worker);
    return translate(status);
}

/* These print a line, unless it is the same as the last, and return the status. */
__attribute__((cold, format(printf, 2, 3))) ucs_status_t refuse(ucs_status_t status, const char* format, ...);
__attribute__((cold)) ucs_status_t lacks(const char* what);

/* UCS_OK if no other bit is set. */
ucs_status_t only_known(uint64_t bits, uint64_t known, const char* what);

/* ---- settings.c ---- */

/* Gives weft the settings that it shares with UCX. `config` may be NULL. */
ucs_status_t create_context(const ucp_config_t* config, Context* context);

/* ---- transports.c ---- */

/* The value of WEFT_TLS for one of UCX_TLS, and the other way round the name of a transport. */
void translate_transports(const char* list, char* text, size_t size);
const char* ucx_transport(const char* name);

/* ---- memory.c ---- */

/* Gives one of WEFT_MEMORY_*, or 0 for memory of an unknown kind. UCP has the same bits. */
ucs_status_t read_memory_type(const Context* context, unsigned given, uint64_t* type);

/* ---- worker.c ---- */

typedef struct {
    uint32_t magic;
    uint32_t length; /* of weft's bytes, which follow */
    uint64_t id;     /* of a worker */
} Label;

/* UCP passes addresses and keys without a length. The result is from malloc. */
ucs_status_t label(const void* bytes, size_t length, uint64_t id, void** labelled, size_t* size);
ucs_status_t read_label(const void* labelled, Label* head, const void** bytes);

/* ---- endpoint.c. Inside the worker. ---- */

/* That of a reply may be new to the layer. NULL without memory. */
Endpoint* endpoint_of(Worker* worker, weft_endpoint_t* endpoint);
void forget_endpoint(Endpoint* endpoint);

/* ---- kept.c. Inside the worker. ---- */

/* Returns the data's address, or NULL without memory. */
const void* keep(Worker* worker, Kept kept);

/* Its handle is 0 if there is no such data. */
Kept take_kept(Worker* worker, const void* data);

#endif
