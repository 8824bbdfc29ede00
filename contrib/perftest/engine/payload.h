/* A side's buffers, and the check of every byte that arrives. */
#ifndef WEFT_PERFTEST_PAYLOAD_H
#define WEFT_PERFTEST_PAYLOAD_H

#include <pthread.h>

#include "memory.h"

struct Side;

/* Verified messages start at different places of the source, so that each differs from the last. The number
 * is a prime, so that no window or ring has the same period. */
enum { PAYLOAD_SHIFTS = 251 };

/* How a message lies in a buffer. */
typedef struct {
    const weft_datatype_t* datatype; /* of a vector, and otherwise NULL */
    size_t entries;                  /* 1 unless it is a vector */
    size_t count;                    /* as weft's calls take it: entries, or bytes */
} Shape;

/* Where a message or a fetched value arrives. */
typedef struct Slot {
    struct Side* side;
    struct Slot* next;
    struct Slot* next_free;
    uint64_t number;
    weft_tag_info_t info;
    Memory memory;
    weft_iov_t vector[];
} Slot;

typedef struct {
    size_t length; /* of a message, without a lane's header */
    uint64_t shifts;
    Shape sent;
    Shape received;
    Memory source;       /* never changes in a verified test, so that any number of sends can share it */
    weft_iov_t* vectors; /* into the source, for each shift */
    Slot* sink;          /* unverified operations all share it */
    Slot* slots;
    Slot* free_slots;
    pthread_mutex_t slots_lock;
    Memory target; /* of the peer's accesses: places for messages, and then a word for signals */
    size_t places;
    size_t place_size;
} Payload;

void payload_create(struct Side* side);
void payload_destroy(Payload* payload);

static inline uint64_t payload_shift(const Payload* payload, uint64_t number) {
    return payload->shifts == 1 ? 0 : number % PAYLOAD_SHIFTS;
}

static inline const weft_iov_t* payload_vector(const Payload* payload, uint64_t number) {
    return payload->vectors + payload_shift(payload, number) * payload->sent.entries;
}

static inline const unsigned char* payload_bytes(const Payload* payload, uint64_t number) {
    return payload->source.bytes + payload_shift(payload, number);
}

static inline const unsigned char* payload_header(const Payload* payload, uint64_t number) {
    return payload->source.view + payload_shift(payload, number);
}

/* These two are what weft's calls take, with the shape's count. */
static inline const void* payload_buffer(const Payload* payload, uint64_t number) {
    return payload->sent.datatype != NULL ? (const void*)payload_vector(payload, number)
                                          : payload_bytes(payload, number);
}

static inline void* slot_buffer(const Payload* payload, Slot* slot) {
    return payload->received.datatype != NULL ? (void*)slot->vector : slot->memory.bytes;
}

/* Verified operations overlap, so each has a slot of its own. Without memory, the run fails and it is the
 * sink. */
Slot* slot_take(struct Side* side, uint64_t number);
void slot_give_back(Slot* slot);

/* ---- verify.c ---- */

/* These two then wipe the bytes, which must never pass for those of a later message. */
void verify_slot(Slot* slot, size_t length);
void verify_place(struct Side* side, uint64_t number, unsigned char* place);

void verify_message(struct Side* side, uint64_t number, const void* data, size_t length);
void verify_header(struct Side* side, uint64_t number, const void* header, size_t length);

/* An atomic's element, of the run's size. */
void verify_element(struct Side* side, const char* what, const void* element, uint64_t expected);

#endif
