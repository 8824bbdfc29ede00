/* weft: the protocol level. weft(7) gives the rules that all calls share, and each function has a page
 * of its own.
 *
 * A struct whose first member is `size` grows at its end in later releases. Set `size` to the struct's
 * sizeof and leave what you do not need at zero, which is every member's default. NULL in place of such
 * a struct of parameters means all defaults. */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#include <stddef.h>
#include <stdint.h>

#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct weft_context weft_context_t;
typedef struct weft_worker weft_worker_t;
typedef struct weft_endpoint weft_endpoint_t;
typedef struct weft_request weft_request_t;
typedef struct weft_message weft_message_t;
typedef struct weft_listener weft_listener_t;
typedef struct weft_caller weft_caller_t;
typedef struct weft_region weft_region_t;
typedef struct weft_key weft_key_t;

struct sockaddr;

/* ---- Outcomes ---- */

/* Errors are negative. Later releases may add some. */
typedef enum weft_status {
    WEFT_OK = 0,          /* done; no callback runs */
    WEFT_IN_PROGRESS = 1, /* started; exactly one completion follows */
    WEFT_NONE = 2,        /* a query found nothing */

    WEFT_ERR_INVALID_ARGUMENT = -1,
    WEFT_ERR_UNSUPPORTED = -2, /* the program asks for something that this release lacks */
    WEFT_ERR_SETTING = -3,
    WEFT_ERR_NO_MEMORY = -4,
    WEFT_ERR_LIMIT = -5, /* a limit on the process, such as its number of descriptors */
    WEFT_ERR_SYSTEM = -6,
    WEFT_ERR_UNREACHABLE = -7,
    WEFT_ERR_PEER_CLOSED = -8, /* the peer destroyed its worker, or closed its end */
    WEFT_ERR_PEER_FAILED = -9,
    WEFT_ERR_PROTOCOL = -10, /* the peer sent something invalid */
    WEFT_ERR_TRUNCATED = -11,
    WEFT_ERR_CANCELED = -12,
    WEFT_ERR_DATATYPE = -13,    /* a pack or unpack callback failed, or a GPU's copy */
    WEFT_ERR_WOULD_BLOCK = -14, /* only with WEFT_OP_IMMEDIATE */
    WEFT_ERR_REJECTED = -15,    /* a server turned the connection down */
    WEFT_ERR_ADDRESS = -16,     /* a socket address is in use, or is not this host's */
    WEFT_ERR_NO_HANDLER = -17,  /* the receiver has none for the message's id */
    WEFT_ERR_NO_RESOURCE = -18, /* transport level: nothing was done; try again after some progress */
    WEFT_ERR_ACCESS = -19       /* outside a key's bounds or rights, or its region is gone */
} weft_status_t;

const char* weft_status_string(weft_status_t status);

/* The cause of the calling thread's latest error, and its remedy. */
const char* weft_last_error(void);

const char* weft_version(void);
const char* weft_build_info(void);

/* ---- Contexts ---- */

typedef struct weft_context_params {
    size_t size;
    /* "NAME=value" strings that end with NULL. They override the site file and the environment. */
    const char* const* settings;
    /* How many peers a worker will talk to, if known. Some transports suit only small jobs. */
    size_t expected_endpoints;
} weft_context_params_t;

weft_status_t weft_context_create(const weft_context_params_t* params, weft_context_t** context);
void weft_context_destroy(weft_context_t* context);

/* The strings in the next three structs last as long as the context. */
typedef struct weft_setting_info {
    size_t size;
    const char* name;
    const char* value;
    const char* default_value;
    const char* syntax;
    const char* help;
} weft_setting_info_t;

/* Kinds of memory. weft-gpu(7) has the rules for the last two. */
#define WEFT_MEMORY_HOST 0x1U
#define WEFT_MEMORY_CUDA 0x2U
#define WEFT_MEMORY_CUDA_MANAGED 0x4U

#define WEFT_DEVICE_MESSAGES 0x1U    /* active messages, short and buffered */
#define WEFT_DEVICE_DIRECT_COPY 0x2U /* a CPU copies between the two sides' buffers in one step */
#define WEFT_DEVICE_SHARED_COPY 0x4U /* the two sides can split such a copy between them */
#define WEFT_DEVICE_ZERO_COPY 0x8U   /* long messages leave from and arrive in the caller's memory */
#define WEFT_DEVICE_RDMA 0x10U       /* the adapter reaches regions with WEFT_REGION_PINNED */

typedef struct weft_device_info {
    size_t size;
    const char* transport;
    const char* name;
    uint64_t capabilities;       /* WEFT_DEVICE_* */
    size_t max_short;            /* bytes */
    size_t max_buffered;         /* bytes */
    size_t rendezvous_threshold; /* messages of this many bytes or more may wait for their receive */
    double latency;              /* estimated, in seconds */
    double overhead;             /* estimated, in seconds per message */
    double bandwidth;            /* estimated, in bytes per second */
    int32_t numa_node;           /* that the device is attached to, or -1 */
    uint32_t numa_distance;      /* from the thread that created the context: 10 is local, 0 unknown */
    size_t domain;               /* the index of its memory domain; see weft/transport.h */
    uint64_t memory_types;       /* WEFT_MEMORY_* that large messages may leave and reach without staging */
} weft_device_info_t;

typedef struct weft_host_info {
    size_t size;
    const char* cpu_model;
    uint32_t packages;
    uint32_t cores;
    uint32_t numa_nodes;
    int32_t home_node; /* the NUMA node that the calling thread is bound to, or -1 */
} weft_host_info_t;

/* Past the last index, these two return WEFT_NONE. */
weft_status_t weft_context_query_setting(weft_context_t* context, size_t index, weft_setting_info_t* info);
weft_status_t weft_context_query_device(weft_context_t* context, size_t index, weft_device_info_t* info);
weft_status_t weft_context_query_host(weft_context_t* context, weft_host_info_t* info);

typedef struct weft_memory_info {
    size_t size;
    uint64_t type; /* one of WEFT_MEMORY_* */
    int64_t gpu;   /* its ordinal, or -1 for host memory */
    void* address; /* of the allocation on a GPU, or else NULL */
    size_t length;
    uint64_t detected_types; /* all that this context may ever give as the type */
} weft_memory_info_t;

/* What an operation would take the address for. */
weft_status_t weft_context_query_memory(weft_context_t* context, const void* address,
                                        weft_memory_info_t* info);

/* For a host with memory hooks of its own: the range has other pages, so what weft has registered of it for
 * earlier transfers must not be used again. */
weft_status_t weft_context_invalidate(weft_context_t* context, const void* address, size_t length);

/* ---- Workers ---- */

typedef enum weft_thread_mode {
    WEFT_THREAD_SINGLE = 0,     /* one thread uses the worker */
    WEFT_THREAD_SERIALIZED = 1, /* any thread, one at a time */
    WEFT_THREAD_MULTI = 2       /* any thread at any time */
} weft_thread_mode_t;

#define WEFT_WORKER_NO_WAKEUP 0x1U /* the worker never sleeps, which saves each local peer a descriptor */

typedef struct weft_worker_params {
    size_t size;
    uint64_t thread_mode; /* a weft_thread_mode_t */
    uint64_t flags;       /* WEFT_WORKER_* */
    size_t am_alignment;  /* of the data that handlers get: a power of two, up to max_am_alignment */
} weft_worker_params_t;

weft_status_t weft_worker_create(weft_context_t* context, const weft_worker_params_t* params,
                                 weft_worker_t** worker);

/* Cancels what is in progress, and frees the worker's endpoints, requests and messages. */
void weft_worker_destroy(weft_worker_t* worker);

/* The bytes that a peer needs to reach this worker. They last as long as the worker. */
weft_status_t weft_worker_address(weft_worker_t* worker, const void** address, size_t* length);

typedef struct weft_worker_info {
    size_t size;
    size_t max_am_header;    /* bytes */
    size_t max_am_alignment; /* bytes */
} weft_worker_info_t;

weft_status_t weft_worker_query(weft_worker_t* worker, weft_worker_info_t* info);

/* Both move communication on, run handlers and completion callbacks, and return 0 if nothing happened. The
 * second is for wait loops: it gives the CPU away when the worker stays idle. */
unsigned weft_worker_progress(weft_worker_t* worker);
unsigned weft_worker_progress_or_yield(weft_worker_t* worker);

/* Writes what the worker is waiting for, as weft_endpoint_describe writes its text. */
weft_status_t weft_worker_describe_pending(weft_worker_t* worker, char* text, size_t size, size_t* length);

/* ---- Counters ---- */

/* What one of the context's devices has carried for a worker, weft's own messages included. */
typedef struct weft_traffic_info {
    size_t size;
    const char* transport;
    const char* device;
    uint64_t bytes_sent;
    uint64_t bytes_received;
} weft_traffic_info_t;

/* `index` is as in weft_context_query_device. */
weft_status_t weft_worker_query_traffic(weft_worker_t* worker, size_t index, weft_traffic_info_t* info);

/* The program's messages, and the bytes of their payloads. */
typedef struct weft_tally {
    uint64_t messages;
    uint64_t bytes;
} weft_tally_t;

typedef struct weft_counters {
    size_t size;
    const char* transport; /* a lane's or an interface's; NULL for a worker */
    const char* device;
    uint64_t bytes_sent; /* as in weft_traffic_info_t */
    uint64_t bytes_received;
    weft_tally_t sent_short;
    weft_tally_t sent_buffered;
    weft_tally_t sent_zero_copy;
    weft_tally_t sent_rendezvous;
    weft_tally_t received_eager;
    weft_tally_t received_rendezvous;
    weft_tally_t unexpected;     /* of the received ones: no receive or handler was there for them */
    uint64_t retries;            /* the times that a lane could not take a message */
    weft_tally_t gpu_direct;     /* received ones, from or into GPU memory, that this side did not stage */
    weft_tally_t gpu_staged;     /* fragments of large ones, in either direction */
    weft_tally_t gpu_overlapped; /* those of them that were on the wire during the copy of another */
    weft_tally_t gpu_unstaged;   /* pieces that found the pool empty, and were copied one at a time */
    uint64_t gpu_handles_opened; /* allocations of peers on this host */
} weft_counters_t;

weft_status_t weft_worker_query_counters(weft_worker_t* worker, weft_counters_t* counters);

/* The lanes to the endpoint's peer, the one for messages first. WEFT_NONE past the last. */
weft_status_t weft_endpoint_query_counters(weft_endpoint_t* endpoint, size_t lane, weft_counters_t* counters);

/* ---- Wake-up ---- */

/* A descriptor for poll or epoll. It belongs to the worker. */
weft_status_t weft_worker_descriptor(weft_worker_t* worker, int* descriptor);

/* WEFT_OK: the descriptor becomes readable once progress has something to do. WEFT_IN_PROGRESS: do not
 * sleep; make progress, and arm again. */
weft_status_t weft_worker_arm(weft_worker_t* worker);

/* Arms and sleeps, for at most `timeout` seconds unless that is negative. WEFT_NONE if the time ran out. */
weft_status_t weft_worker_wait(weft_worker_t* worker, double timeout);

/* Ends the current or the next sleep. Any thread may call it in any thread mode, and a signal handler too. */
weft_status_t weft_worker_signal(weft_worker_t* worker);

/* ---- Datatypes ---- */

typedef struct weft_iov {
    void* base;
    size_t length;
} weft_iov_t;

/* Packs up to `*length` bytes, and stores how many in `*length`. */
typedef weft_status_t (*weft_pack_t)(void* state, size_t offset, void* destination, size_t* length);
typedef weft_status_t (*weft_unpack_t)(void* state, size_t offset, const void* source, size_t length);

/* What an operation's `buffer` and `count` are. */
typedef enum weft_datatype_kind {
    WEFT_DATATYPE_CONTIGUOUS = 0, /* bytes, and their number */
    WEFT_DATATYPE_IOV = 1,        /* an array of weft_iov_t, and its number of entries */
    WEFT_DATATYPE_GENERIC = 2     /* the callbacks' state, and the number of packed bytes */
} weft_datatype_kind_t;

typedef struct weft_datatype {
    size_t size;
    uint64_t kind; /* a weft_datatype_kind_t */
    weft_pack_t pack;
    weft_unpack_t unpack;
} weft_datatype_t;

/* ---- Operations and requests ---- */

typedef void (*weft_callback_t)(void* user_data, weft_status_t status);

#define WEFT_OP_SYNC 0x1U      /* a send completes only once a receive has matched it */
#define WEFT_OP_IMMEDIATE 0x2U /* finish now, or do nothing: WEFT_ERR_WOULD_BLOCK, always for a long send */
#define WEFT_OP_DEFER 0x4U     /* a send may wait for others, until the next progress or about 1 ms */
#define WEFT_OP_FORCE 0x8U     /* a close cancels the endpoint's sends, and does not wait */

#define WEFT_OP_NOT_IMMEDIATE 0x10U /* never WEFT_OK: a success always comes as a completion */
#define WEFT_OP_EAGER 0x20U         /* an active message reaches its handler with its data */
#define WEFT_OP_RENDEZVOUS 0x40U    /* an active message's data waits until the receiver asks for it */
#define WEFT_OP_WAIT_ALL 0x80U      /* a stream receive completes only once its buffer is full */

/* At most one of these names the buffer's kind of memory. Without any, weft detects it. */
#define WEFT_OP_HOST_MEMORY 0x100U
#define WEFT_OP_CUDA_MEMORY 0x200U
#define WEFT_OP_CUDA_MANAGED_MEMORY 0x400U

#define WEFT_OP_WITH_MESSAGES 0x800U /* a flush also waits until earlier messages have left */

typedef struct weft_op_params {
    size_t size;
    uint64_t flags;                  /* WEFT_OP_* */
    const weft_datatype_t* datatype; /* NULL: contiguous */
    weft_callback_t callback;
    void* user_data;
    void* request_memory; /* weft_request_size() bytes, aligned to 8; NULL: weft provides them */
} weft_op_params_t;

/* An operation's last argument receives its request on WEFT_IN_PROGRESS, and NULL otherwise. Pass NULL
 * there to have weft free the request at its completion. */

size_t weft_request_size(void);
weft_status_t weft_request_test(weft_request_t* request);
weft_status_t weft_request_wait(weft_request_t* request);
void weft_request_cancel(weft_request_t* request);
void weft_request_free(weft_request_t* request);

/* Takes back a tagged receive that nothing has matched, and frees its request: no completion follows. For any
 * other request it does nothing, and returns WEFT_NONE. */
weft_status_t weft_request_withdraw(weft_request_t* request);

/* ---- Endpoints ---- */

typedef struct weft_endpoint_params {
    size_t size;
    const char* name; /* what error messages call the peer */
    /* Runs once if the endpoint fails. An endpoint that has it connects at once, not at its first use. */
    weft_callback_t on_error;
    void* user_data;
    /* Below 2^32. For streams and replies, the endpoint pairs with the peer's one that has the same channel.
     * Clients and servers pair by themselves, and leave it at 0. */
    uint64_t channel;
} weft_endpoint_params_t;

weft_status_t weft_endpoint_create(weft_worker_t* worker, const void* address, size_t length,
                                   const weft_endpoint_params_t* params, weft_endpoint_t** endpoint);

/* WEFT_IN_PROGRESS while it connects, the error once it has failed, and otherwise WEFT_OK. */
weft_status_t weft_endpoint_status(weft_endpoint_t* endpoint);

/* Replaces the two from its parameters, which an endpoint that weft has made for replies lacks. */
weft_status_t weft_endpoint_watch(weft_endpoint_t* endpoint, weft_callback_t on_error, void* user_data);
void* weft_endpoint_user_data(weft_endpoint_t* endpoint);

/* Writes the endpoint's lanes and protocols for a person to read, cut to `size` bytes with the final 0.
 * Unless it is NULL, `length` receives the length of the whole text. */
weft_status_t weft_endpoint_describe(weft_endpoint_t* endpoint, char* text, size_t size, size_t* length);

/* Completes, and frees the endpoint, once its sends have completed and have reached the peer's host. */
weft_status_t weft_endpoint_close(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                                  weft_request_t** request);

/* ---- Clients and servers ---- */

/* The caller is the program's until it accepts or rejects it, in this call or later. */
typedef void (*weft_caller_callback_t)(void* user_data, weft_caller_t* caller);

typedef struct weft_listener_params {
    size_t size;
    weft_caller_callback_t on_caller; /* required */
    void* user_data;
} weft_listener_params_t;

weft_status_t weft_listener_create(weft_worker_t* worker, const struct sockaddr* address, size_t length,
                                   const weft_listener_params_t* params, weft_listener_t** listener);
void weft_listener_destroy(weft_listener_t* listener);

/* The addresses last as long as the listener and the caller. */
weft_status_t weft_listener_address(weft_listener_t* listener, const struct sockaddr** address,
                                    size_t* length);
weft_status_t weft_caller_address(weft_caller_t* caller, const struct sockaddr** address, size_t* length);

/* Both free the caller, whatever the outcome. Any worker may accept it. */
weft_status_t weft_caller_accept(weft_caller_t* caller, weft_worker_t* worker,
                                 const weft_endpoint_params_t* params, weft_endpoint_t** endpoint);
void weft_caller_reject(weft_caller_t* caller);

/* An endpoint to a listener. Its sends wait until the server has accepted it. */
weft_status_t weft_endpoint_connect(weft_worker_t* worker, const struct sockaddr* address, size_t length,
                                    const weft_endpoint_params_t* params, weft_endpoint_t** endpoint);

/* ---- Tagged messages ---- */

/* A message matches if its tag and its source equal these in every bit that the masks set. */
typedef struct weft_tag_filter {
    uint64_t tag;
    uint64_t tag_mask;
    uint32_t source;
    uint32_t source_mask;
} weft_tag_filter_t;

typedef struct weft_tag_info {
    uint64_t tag;
    uint32_t source;
    uint32_t reserved;
    size_t length;         /* the bytes that the buffer takes; a probe gives message_length */
    size_t message_length; /* the bytes that were sent */
} weft_tag_info_t;

weft_status_t weft_tag_send(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t tag,
                            uint32_t source, const weft_op_params_t* params, weft_request_t** request);

/* `info` may be NULL; otherwise it must last until the receive completes. */
weft_status_t weft_tag_recv(weft_worker_t* worker, void* buffer, size_t count,
                            const weft_tag_filter_t* filter, weft_tag_info_t* info,
                            const weft_op_params_t* params, weft_request_t** request);

/* The same on the endpoint's worker. The filter alone decides what matches, but a receive that nothing has
 * matched fails with the endpoint. */
weft_status_t weft_tag_recv_from(weft_endpoint_t* endpoint, void* buffer, size_t count,
                                 const weft_tag_filter_t* filter, weft_tag_info_t* info,
                                 const weft_op_params_t* params, weft_request_t** request);

/* Looks for a message that has arrived, without making progress; WEFT_NONE if there is none. With
 * `message` given, takes it out of matching, for weft_tag_recv_message. */
weft_status_t weft_tag_probe(weft_worker_t* worker, const weft_tag_filter_t* filter, weft_tag_info_t* info,
                             weft_message_t** message);

weft_status_t weft_tag_recv_message(weft_worker_t* worker, void* buffer, size_t count,
                                    weft_message_t* message, weft_tag_info_t* info,
                                    const weft_op_params_t* params, weft_request_t** request);

/* ---- Active messages ---- */

/* Names data that weft holds for the program. It is never 0, and one that is used up gives an error. */
typedef uint64_t weft_handle_t;

#define WEFT_AM_KEEPABLE 0x1U   /* the handler may return WEFT_IN_PROGRESS */
#define WEFT_AM_RENDEZVOUS 0x2U /* the data is still at the sender, and weft_am_recv fetches it */

/* It lasts for the handler's call, as does the header. */
typedef struct weft_am_message {
    size_t size; /* as this release has it */
    uint32_t id;
    uint32_t flags; /* WEFT_AM_* */
    const void* header;
    size_t header_length;
    const void* data; /* NULL for a rendezvous */
    size_t length;
    weft_handle_t handle;
    weft_endpoint_t* reply; /* with WEFT_HANDLER_REPLY */
} weft_am_message_t;

/* WEFT_IN_PROGRESS keeps the data and the handle, until weft_am_recv or weft_am_release. Any other status
 * drops them, and completes the sender of a rendezvous. A handler may call anything, but cannot wait. */
typedef weft_status_t (*weft_am_handler_t)(void* user_data, const weft_am_message_t* message);

#define WEFT_HANDLER_KEEP 0x1U  /* every message is keepable, which may cost a copy */
#define WEFT_HANDLER_REPLY 0x2U /* every message comes with an endpoint to its sender */
#define WEFT_HANDLER_WHOLE 0x4U /* every message comes with its data: weft fetches a rendezvous first */

typedef struct weft_handler_params {
    size_t size;
    uint64_t flags; /* WEFT_HANDLER_* */
    void* user_data;
} weft_handler_params_t;

/* Replaces the id's handler. NULL removes it. */
weft_status_t weft_am_set_handler(weft_worker_t* worker, uint16_t id, weft_am_handler_t handler,
                                  const weft_handler_params_t* params);

/* The header may be reused as soon as the call returns. */
weft_status_t weft_am_send(weft_endpoint_t* endpoint, uint16_t id, const void* header, size_t header_length,
                           const void* buffer, size_t count, const weft_op_params_t* params,
                           weft_request_t** request);

/* Both use the handle up, in its handler or later. `status` completes the sender of a rendezvous. */
weft_status_t weft_am_recv(weft_worker_t* worker, weft_handle_t handle, void* buffer, size_t count,
                           const weft_op_params_t* params, weft_request_t** request);
weft_status_t weft_am_release(weft_worker_t* worker, weft_handle_t handle, weft_status_t status);

/* ---- Streams ---- */

weft_status_t weft_stream_send(weft_endpoint_t* endpoint, const void* buffer, size_t count,
                               const weft_op_params_t* params, weft_request_t** request);

/* Takes what is there, at least one byte. `length` receives how many, also on an error. It may be NULL;
 * otherwise it must last until the receive completes. */
weft_status_t weft_stream_recv(weft_endpoint_t* endpoint, void* buffer, size_t count, size_t* length,
                               const weft_op_params_t* params, weft_request_t** request);

/* Takes the next bytes where they lie, without making progress; WEFT_NONE if there are none. They last until
 * weft_stream_release, also if the endpoint closes. */
weft_status_t weft_stream_recv_in_place(weft_endpoint_t* endpoint, const void** data, size_t* length,
                                        weft_handle_t* handle);
weft_status_t weft_stream_release(weft_worker_t* worker, weft_handle_t handle);

/* Gives up to `capacity` endpoints whose streams hold bytes, in turn, without making progress. WEFT_NONE if
 * there is none. */
weft_status_t weft_stream_poll(weft_worker_t* worker, weft_endpoint_t** endpoints, size_t capacity,
                               size_t* count);

/* ---- Memory regions and remote keys ---- */

/* What the holders of a region's key may not do. */
#define WEFT_REGION_NO_GET 0x1U
#define WEFT_REGION_NO_PUT 0x2U
#define WEFT_REGION_NO_ATOMICS 0x4U /* nor accumulates, nor signals */

/* The range to register may have holes, which the key's holders must keep out of. */
#define WEFT_REGION_SPARSE 0x8U

/* Atomics and accumulates take a lock. An accumulate of several elements is then many times faster, but not
 * atomic against the program's own CPU atomics. */
#define WEFT_REGION_LOCKED 0x10U

/* RDMA adapters carry out puts and gets without the owner's CPU. The memory must keep its pages, and an
 * access with a stale key ends its connection. */
#define WEFT_REGION_PINNED 0x20U

/* The same, and one adapter carries out all atomics, which are then not atomic against the CPU's. */
#define WEFT_REGION_ADAPTER_ATOMICS 0x40U

/* The memory is a GPU's, and takes no atomics. Registering detects that; allocating uses the calling thread's
 * CUDA context. */
#define WEFT_REGION_CUDA 0x80U
#define WEFT_REGION_CUDA_MANAGED 0x100U

typedef struct weft_region_params {
    size_t size;
    uint64_t flags; /* WEFT_REGION_* */
} weft_region_params_t;

/* Each of the context's workers and interfaces serves the region from now on, also while the program
 * computes. Any thread may call the functions of this section at any time. */
weft_status_t weft_region_register(weft_context_t* context, void* address, size_t length,
                                   const weft_region_params_t* params, weft_region_t** region);

/* Zeroed whole pages, which the other processes of the host can map. */
weft_status_t weft_region_allocate(weft_context_t* context, size_t length, const weft_region_params_t* params,
                                   weft_region_t** region);

/* The same at `address`, which starts a page, in place of whatever is mapped there. */
weft_status_t weft_region_allocate_at(weft_context_t* context, void* address, size_t length,
                                      const weft_region_params_t* params, weft_region_t** region);

/* After it weft touches the memory no more, and the region's keys are stale. */
void weft_region_destroy(weft_region_t* region);

typedef struct weft_region_info {
    size_t size;
    void* address;
    size_t length;
    uint64_t flags;   /* WEFT_REGION_* */
    size_t page_size; /* of memory that weft has mapped, or else 0 */
} weft_region_info_t;

weft_status_t weft_region_query(weft_region_t* region, weft_region_info_t* info);

/* The bytes for weft_key_unpack. They last as long as the region, and their number may differ between
 * regions. */
weft_status_t weft_region_pack_key(weft_region_t* region, const void** packed, size_t* length);

/* The bytes with which another process of the host maps an allocated region, as a region of its own. */
weft_status_t weft_region_export(weft_region_t* region, const void** exported, size_t* length);
weft_status_t weft_region_import(weft_context_t* context, const void* exported, size_t length,
                                 const weft_region_params_t* params, weft_region_t** region);

/* The key works on each of the context's endpoints and lanes that lead to the region's context. */
weft_status_t weft_key_unpack(weft_context_t* context, const void* packed, size_t length, weft_key_t** key);

/* Operations that are in progress do not need it. */
void weft_key_destroy(weft_key_t* key);

typedef struct weft_key_info {
    size_t size;
    uint64_t address; /* of the region, in its own process */
    size_t length;
    uint64_t flags; /* WEFT_REGION_* */
    void* pointer;  /* to the region's first byte if it is mapped here, or else NULL. It lasts as the key. */
} weft_key_info_t;

weft_status_t weft_key_query(const weft_key_t* key, weft_key_info_t* info);

/* ---- Remote memory access ---- */

/* `address` is in the region's own process. An operation completes once its buffers are the caller's again;
 * only a flush tells that it has taken effect. weft-rma(7) has the rules. */
weft_status_t weft_put(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t address,
                       const weft_key_t* key, const weft_op_params_t* params, weft_request_t** request);
weft_status_t weft_get(weft_endpoint_t* endpoint, void* buffer, size_t count, uint64_t address,
                       const weft_key_t* key, const weft_op_params_t* params, weft_request_t** request);

typedef enum weft_element {
    WEFT_UINT64 = 0,
    WEFT_INT64 = 1,
    WEFT_UINT32 = 2,
    WEFT_INT32 = 3,
    WEFT_UINT16 = 4,
    WEFT_INT16 = 5,
    WEFT_UINT8 = 6,
    WEFT_INT8 = 7,
    WEFT_DOUBLE = 8,
    WEFT_FLOAT = 9
} weft_element_t;

typedef enum weft_atomic_op {
    WEFT_ATOMIC_ADD = 0, /* integers wrap */
    WEFT_ATOMIC_SWAP = 1,
    WEFT_ATOMIC_COMPARE_SWAP = 2, /* compares bits; not for accumulates */
    WEFT_ATOMIC_READ = 3,         /* has no operand */
    WEFT_ATOMIC_MIN = 4,
    WEFT_ATOMIC_MAX = 5,
    WEFT_ATOMIC_MULTIPLY = 6,
    WEFT_ATOMIC_AND = 7, /* from here on for integers only */
    WEFT_ATOMIC_OR = 8,
    WEFT_ATOMIC_XOR = 9,
    WEFT_ATOMIC_LOGICAL_AND = 10, /* these three give 0 or 1 */
    WEFT_ATOMIC_LOGICAL_OR = 11,
    WEFT_ATOMIC_LOGICAL_XOR = 12
} weft_atomic_op_t;

/* A narrower element is the low bits of a value, and a floating-point one is given by its bits. */
typedef struct weft_atomic {
    uint32_t op;      /* a weft_atomic_op_t */
    uint32_t element; /* a weft_element_t */
    uint64_t operand;
    uint64_t compare; /* a compare-and-swap stores the operand if it finds this */
} weft_atomic_t;

/* `address` is a multiple of the element's size. Unless it is NULL, `result` receives the element's earlier
 * value, and must last until the operation completes. `atomic` may be reused as soon as the call returns. */
weft_status_t weft_atomic(weft_endpoint_t* endpoint, const weft_atomic_t* atomic, void* result,
                          uint64_t address, const weft_key_t* key, const weft_op_params_t* params,
                          weft_request_t** request);

/* An atomic on each of `count` elements. `results` may be NULL. */
weft_status_t weft_accumulate(weft_endpoint_t* endpoint, weft_atomic_op_t op, weft_element_t element,
                              const void* operands, void* results, size_t count, uint64_t address,
                              const weft_key_t* key, const weft_op_params_t* params,
                              weft_request_t** request);

typedef struct weft_signal {
    weft_atomic_t atomic;
    uint64_t address;
    const weft_key_t* key;
} weft_signal_t;

/* A put, and then an atomic that takes effect only once all of the put has. `signal` may be reused as soon as
 * the call returns. */
weft_status_t weft_put_signal(weft_endpoint_t* endpoint, const void* buffer, size_t count, uint64_t address,
                              const weft_key_t* key, const weft_signal_t* signal,
                              const weft_op_params_t* params, weft_request_t** request);

/* At each peer, the accesses that were started before take effect ahead of the accesses and messages that
 * follow. Neither waits. */
weft_status_t weft_endpoint_fence(weft_endpoint_t* endpoint);
weft_status_t weft_worker_fence(weft_worker_t* worker);

/* They complete once all accesses that were started before have completed and taken effect, and fail if
 * one has failed that could not say so itself. */
weft_status_t weft_endpoint_flush(weft_endpoint_t* endpoint, const weft_op_params_t* params,
                                  weft_request_t** request);
weft_status_t weft_worker_flush(weft_worker_t* worker, const weft_op_params_t* params,
                                weft_request_t** request);

/* Makes progress until the integer of `width` bytes at `address` differs from `value`, for at most `timeout`
 * seconds unless that is negative. WEFT_NONE if the time ran out. */
weft_status_t weft_worker_wait_memory(weft_worker_t* worker, const void* address, size_t width,
                                      uint64_t value, double timeout);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
