/* weft: the transport level, for programs that pick a device and a protocol themselves. weft-transport(7)
 * gives the rules that its calls share. Contexts, statuses and structs with a `size` are as in weft/weft.h.
 */
#ifndef WEFT_TRANSPORT_H
#define WEFT_TRANSPORT_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct weft_interface weft_interface_t; /* an open device */
typedef struct weft_lane weft_lane_t;           /* an endpoint of this level */

/* ---- Memory domains ---- */

/* Devices that treat memory alike. weft_context_query_device lists the devices, each with its domain. */
typedef struct weft_domain_info {
    size_t size;
    const char* transport;
    const char* name;
    uint64_t memory_types; /* WEFT_MEMORY_* that its devices can send from */
    size_t devices;        /* how many there are */
} weft_domain_info_t;

/* Past the last index, WEFT_NONE. */
weft_status_t weft_context_query_domain(weft_context_t* context, size_t index, weft_domain_info_t* info);

/* ---- Interfaces ---- */

#define WEFT_INTERFACE_NO_WAKEUP 0x1U /* it never sleeps, and has no asynchronous handlers */

typedef struct weft_interface_params {
    size_t size;
    uint64_t thread_mode;       /* a weft_thread_mode_t */
    uint64_t flags;             /* WEFT_INTERFACE_* */
    size_t headroom;            /* the caller's bytes in front of a keepable message's data */
    size_t alignment;           /* a power of two that divides the address data + alignment_offset */
    size_t alignment_offset;    /* below the alignment */
    size_t max_send_buffers;    /* 0: the transport's own limit */
    size_t max_receive_buffers; /* 0: as many as WEFT_UNEXPECTED_BUDGET pays for */
} weft_interface_params_t;

/* `device` is an index as in weft_context_query_device. */
weft_status_t weft_interface_open(weft_context_t* context, size_t device,
                                  const weft_interface_params_t* params, weft_interface_t** interface);

/* Cancels what is in progress or pending, and frees the interface's lanes and descriptors. */
void weft_interface_close(weft_interface_t* interface);

typedef struct weft_interface_info {
    size_t size;
    const char* transport;
    const char* device;
    uint64_t capabilities; /* WEFT_DEVICE_* */
    size_t message_ids;    /* ids are below this */
    size_t max_short;      /* bytes, also of a vector */
    size_t max_buffered;   /* bytes */
    size_t max_zero_copy;  /* bytes, with the prefix */
    size_t max_prefix;     /* bytes */
    size_t max_headroom;   /* bytes */
    size_t max_alignment;  /* bytes */
    double latency;        /* estimated, in seconds */
    double overhead;       /* estimated, in seconds per message */
    double bandwidth;      /* estimated, in bytes per second */
} weft_interface_info_t;

weft_status_t weft_interface_query(weft_interface_t* interface, weft_interface_info_t* info);
weft_status_t weft_interface_query_counters(weft_interface_t* interface, weft_counters_t* counters);

/* The bytes that a peer needs to reach this interface. They last as long as the interface. */
weft_status_t weft_interface_address(weft_interface_t* interface, const void** address, size_t* length);

/* Runs handlers, completions and pending queues. Returns 0 if nothing happened. */
unsigned weft_interface_progress(weft_interface_t* interface);

/* These four are as a worker's. */
weft_status_t weft_interface_descriptor(weft_interface_t* interface, int* descriptor);
weft_status_t weft_interface_arm(weft_interface_t* interface);
weft_status_t weft_interface_wait(weft_interface_t* interface, double timeout);
weft_status_t weft_interface_signal(weft_interface_t* interface);

/* ---- Lanes ---- */

typedef struct weft_lane_params {
    size_t size;
    weft_callback_t on_error; /* runs once if the lane fails */
    void* user_data;
} weft_lane_params_t;

/* Never waits: until the lane is connected, its sends give WEFT_ERR_NO_RESOURCE. */
weft_status_t weft_lane_connect(weft_interface_t* interface, const void* address, size_t length,
                                const weft_lane_params_t* params, weft_lane_t** lane);

/* Another lane to the same peer. This is how a program holds on to the peer of a packet. */
weft_status_t weft_lane_clone(weft_lane_t* original, const weft_lane_params_t* params, weft_lane_t** lane);

/* WEFT_IN_PROGRESS while it connects, the error once it has failed, and otherwise WEFT_OK. */
weft_status_t weft_lane_status(weft_lane_t* lane);

weft_status_t weft_lane_query_counters(weft_lane_t* lane, weft_counters_t* counters);

/* Cancels its pending queue, and frees it. What it has taken is still sent, and still completes. */
void weft_lane_close(weft_lane_t* lane);

/* ---- Sending ---- */

#define WEFT_SEND_MORE 0x1U /* the message may wait for others, until the next progress or about 1 ms */

typedef struct weft_send_params {
    size_t size;
    uint64_t flags;           /* WEFT_SEND_* */
    weft_callback_t callback; /* runs once after WEFT_IN_PROGRESS */
    void* user_data;
} weft_send_params_t;

/* Each message has an id, an 8-byte header and a payload, and those of one lane arrive in the order sent.
 * WEFT_ERR_NO_RESOURCE is part of normal operation, and leaves weft_last_error as it was. */
weft_status_t weft_lane_send_short(weft_lane_t* lane, unsigned id, uint64_t header, const void* payload,
                                   size_t length, const weft_send_params_t* params);
weft_status_t weft_lane_send_vector(weft_lane_t* lane, unsigned id, uint64_t header, const weft_iov_t* vector,
                                    size_t count, const weft_send_params_t* params);

/* Calls `pack` once, with offset 0 and room for `length` bytes, and sends what it has packed. With no `pack`,
 * `state` is the payload. */
weft_status_t weft_lane_send_buffered(weft_lane_t* lane, unsigned id, uint64_t header, weft_pack_t pack,
                                      const void* state, size_t length, const weft_send_params_t* params);

/* The prefix is copied, and arrives in front of the payload. After WEFT_IN_PROGRESS the payload is weft's
 * until the callback or a flush. A device without WEFT_DEVICE_ZERO_COPY copies it too. */
weft_status_t weft_lane_send_zero_copy(weft_lane_t* lane, unsigned id, uint64_t header, const void* prefix,
                                       size_t prefix_length, const void* payload, size_t length,
                                       const weft_send_params_t* params);

/* They complete once all that was taken before has completed, and has reached the peer's host. */
weft_status_t weft_lane_flush(weft_lane_t* lane, const weft_send_params_t* params);
weft_status_t weft_interface_flush(weft_interface_t* interface, const weft_send_params_t* params);

/* On each lane, what was taken before takes effect at the peer before what follows. Without a fence, an
 * asynchronous handler may run ahead of synchronous ones. */
weft_status_t weft_lane_fence(weft_lane_t* lane);
weft_status_t weft_interface_fence(weft_interface_t* interface);

/* ---- Remote memory access ---- */

/* Regions, keys and atomics are those of weft/weft.h. An access is sent as a message is, with the same limits
 * on its length, but a get and a zero-copy put have none. A flush also waits until accesses have taken
 * effect, and fails if a target has refused one. A fence orders them too, also against messages. */
weft_status_t weft_lane_put_short(weft_lane_t* lane, const void* payload, size_t length, uint64_t address,
                                  const weft_key_t* key, const weft_send_params_t* params);
weft_status_t weft_lane_put_buffered(weft_lane_t* lane, weft_pack_t pack, const void* state, size_t length,
                                     uint64_t address, const weft_key_t* key,
                                     const weft_send_params_t* params);

/* After WEFT_IN_PROGRESS, the buffers of the rest are weft's until the callback or a flush. So are a vector's
 * entries, and an unpack callback's state. With no `unpack`, `state` is the buffer. */
weft_status_t weft_lane_put_zero_copy(weft_lane_t* lane, const weft_iov_t* vector, size_t count,
                                      uint64_t address, const weft_key_t* key,
                                      const weft_send_params_t* params);
weft_status_t weft_lane_get_short(weft_lane_t* lane, void* buffer, size_t length, uint64_t address,
                                  const weft_key_t* key, const weft_send_params_t* params);
weft_status_t weft_lane_get_buffered(weft_lane_t* lane, weft_unpack_t unpack, void* state, size_t length,
                                     uint64_t address, const weft_key_t* key,
                                     const weft_send_params_t* params);
weft_status_t weft_lane_get_zero_copy(weft_lane_t* lane, const weft_iov_t* vector, size_t count,
                                      uint64_t address, const weft_key_t* key,
                                      const weft_send_params_t* params);
weft_status_t weft_lane_atomic(weft_lane_t* lane, const weft_atomic_t* atomic, void* result, uint64_t address,
                               const weft_key_t* key, const weft_send_params_t* params);

/* As weft_worker_wait_memory. */
weft_status_t weft_interface_wait_memory(weft_interface_t* interface, const void* address, size_t width,
                                         uint64_t value, double timeout);

/* ---- The pending queue ---- */

/* With WEFT_OK it is this entry's turn to send. It stays at the head of its queue if it returns
 * WEFT_ERR_NO_RESOURCE, or WEFT_IN_PROGRESS for another turn. If `status` is an error, it has left. */
typedef weft_status_t (*weft_pending_t)(void* user_data, weft_lane_t* lane, weft_status_t status);

#define WEFT_PENDING_ASYNC 0x1U /* it may run on weft's thread, while the program makes no call */

/* While a lane's queue has entries, only they can send on it. */
weft_status_t weft_lane_enqueue(weft_lane_t* lane, weft_pending_t pending, void* user_data, uint64_t flags);

/* ---- Receiving ---- */

/* It lasts for the call. */
typedef struct weft_packet {
    size_t size; /* as this release has it */
    uint32_t id;
    uint32_t flags; /* WEFT_AM_KEEPABLE */
    uint64_t header;
    void* data; /* only a keepable one may be written to */
    size_t length;
    weft_lane_t* lane; /* to the peer; a received one's is weft's, and lasts as long as the data */
} weft_packet_t;

/* WEFT_IN_PROGRESS keeps the data of a keepable packet, and the headroom, until weft_interface_release. */
typedef weft_status_t (*weft_packet_handler_t)(void* user_data, const weft_packet_t* packet);

#define WEFT_HANDLER_ASYNC 0x100U /* it also runs on weft's thread, while the program makes no call */

/* Takes WEFT_HANDLER_KEEP and WEFT_HANDLER_ASYNC. Replaces the id's handler; NULL removes it. */
weft_status_t weft_interface_set_handler(weft_interface_t* interface, unsigned id,
                                         weft_packet_handler_t handler, const weft_handler_params_t* params);
weft_status_t weft_interface_release(weft_interface_t* interface, void* data);

typedef enum weft_direction { WEFT_SENT = 0, WEFT_RECEIVED = 1 } weft_direction_t;
typedef void (*weft_tracer_t)(void* user_data, weft_direction_t direction, const weft_packet_t* packet);

/* NULL removes it. */
weft_status_t weft_interface_set_tracer(weft_interface_t* interface, weft_tracer_t tracer, void* user_data);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
