#include <stdlib.h>

#include "run.h"

/* The word for signals has cache lines of its own, also where they are fetched in pairs. */
enum { LINE = 128, MOST_PLACES_BYTES = 32 << 20 };

static bool allocate(Run* run, Memory* memory, size_t size, uint64_t type) {
    if (type == WEFT_PERFTEST_HOST)
        type = run->level == &offload_level ? WEFT_PERFTEST_SHARED : WEFT_PERFTEST_PRIVATE;
    return memory_allocate(run, memory, size, type, 0);
}

/* Knuth's linear congruential generator, whose high bits are its best. Each thread has its own bytes. */
static void fill(const Side* side, const Memory* memory, size_t size) {
    uint64_t state = side->index;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        memory->view[i] = (unsigned char)(state >> 56);
    }
    memory_write(side->run, memory, memory->bytes, size);
}

/* Returns the bytes from the start of the first entry to the end of the last. `vector` may be NULL. */
static size_t lay_out(const Side* side, Shape shape, unsigned char* start, weft_iov_t* vector) {
    const Plan* plan = &side->run->plan;
    const size_t header = side->run->size - side->payload.length;
    size_t end = 0;
    for (size_t i = 0; i < shape.entries; i++) {
        const size_t offset = plan->stride != 0 ? i * plan->stride : end;
        const size_t length =
            shape.datatype != NULL ? plan->lengths[i] - (i == 0 ? header : 0) : side->payload.length;
        if (vector != NULL) vector[i] = (weft_iov_t){start + offset, length};
        end = offset + length;
    }
    return end;
}

static Shape shape_of(const Side* side, bool is_vector) {
    static const weft_datatype_t vector = {.size = sizeof vector, .kind = WEFT_DATATYPE_IOV};
    const size_t entries = side->run->plan.entries;
    return is_vector ? (Shape){&vector, entries, entries} : (Shape){NULL, 1, side->payload.length};
}

static void choose_shapes(Side* side) {
    const Run* run = side->run;
    const Operation operation = run->test->operation;
    bool sends = run_has(run, WEFT_PERFTEST_SEND_VECTOR);
    bool receives = run_has(run, WEFT_PERFTEST_RECEIVE_VECTOR);
    if (run->level == &transport_level)
        sends =
            run->plan.layout == (operation == PACKET ? WEFT_PERFTEST_SHORT_VECTOR : WEFT_PERFTEST_ZERO_COPY);
    /* An access has a datatype only at its origin. */
    if (operation == GET) receives = receives || sends;
    side->payload.sent = shape_of(side, sends && operation != GET);
    side->payload.received = shape_of(side, receives);
}

static Slot* create_slot(Side* side) {
    Run* run = side->run;
    Payload* payload = &side->payload;
    Slot* slot = calloc(1, sizeof *slot + payload->received.entries * sizeof(weft_iov_t));
    if (slot == NULL) {
        run_fail(run, WEFT_ERR_NO_MEMORY, "there is no memory to receive in");
        return NULL;
    }
    slot->side = side;
    slot->next = payload->slots;
    payload->slots = slot;
    const uint64_t type = run->test->operation >= PUT ? run->plan.send_memory : run->plan.receive_memory;
    const size_t size = lay_out(side, payload->received, NULL, NULL) + 1;
    if (!allocate(run, &slot->memory, size, type)) return NULL;
    lay_out(side, payload->received, slot->memory.bytes, slot->vector);
    return slot;
}

static bool create_source(Side* side) {
    Run* run = side->run;
    Payload* payload = &side->payload;
    const size_t extent = lay_out(side, payload->sent, NULL, NULL);
    const size_t size = (extent > run->plan.header ? extent : run->plan.header) + PAYLOAD_SHIFTS;
    payload->vectors = calloc(payload->shifts * payload->sent.entries, sizeof(weft_iov_t));
    if (payload->vectors == NULL)
        return run_fail(run, WEFT_ERR_NO_MEMORY, "there is no memory for the entries");
    if (!allocate(run, &payload->source, size, run->plan.send_memory)) return false;
    fill(side, &payload->source, size);
    for (size_t shift = 0; shift < payload->shifts; shift++)
        lay_out(side, payload->sent, payload->source.bytes + shift,
                payload->vectors + shift * payload->sent.entries);
    return true;
}

static void create_target(Side* side) {
    Run* run = side->run;
    Payload* payload = &side->payload;
    const bool is_read = run->test->operation == GET;
    payload->place_size = (payload->length + (is_read ? PAYLOAD_SHIFTS : 0) + LINE - 1) / LINE * LINE;
    payload->places = 1;
    if (side->verifies && run->test->operation == PUT && !run->is_ping_pong) {
        const size_t most = MOST_PLACES_BYTES / payload->place_size + 1;
        payload->places = side->window < most ? side->window : most;
    }
    const size_t size = payload->places * payload->place_size + LINE;
    Memory* target = &payload->target;
    uint64_t type = run->plan.receive_memory;
    if (type == WEFT_PERFTEST_HOST) type = side->hides_target ? WEFT_PERFTEST_PRIVATE : WEFT_PERFTEST_SHARED;
    const weft_region_params_t params = {sizeof params, side->target_flags | WEFT_REGION_PINNED};
    if (!memory_allocate(run, target, size, type, params.flags)) return;
    if (is_read) fill(side, target, payload->place_size);
    if (target->region == NULL)
        run_check(run, weft_region_register(run->context, target->bytes, size, &params, &target->region));
}

void payload_create(Side* side) {
    const Run* run = side->run;
    Payload* payload = &side->payload;
    *payload = (Payload){.length = run->size - (run->test->operation == PACKET ? LANE_HEADER : 0),
                         .shifts = side->verifies ? PAYLOAD_SHIFTS : 1,
                         .slots_lock = PTHREAD_MUTEX_INITIALIZER};
    choose_shapes(side);
    /* With one worker, any thread may check what arrives. */
    if (run->plan.receive_memory >= WEFT_PERFTEST_CUDA && !cuda_start(side->run)) return;
    if (!create_source(side)) return;
    payload->sink = payload->free_slots = create_slot(side);
    if (payload->sink != NULL && run->test->operation >= PUT) create_target(side);
}

void payload_destroy(Payload* payload) {
    while (payload->slots != NULL) {
        Slot* slot = payload->slots;
        payload->slots = slot->next;
        memory_release(&slot->memory);
        free(slot);
    }
    memory_release(&payload->source);
    memory_release(&payload->target);
    free(payload->vectors);
}

Slot* slot_take(Side* side, uint64_t number) {
    Payload* payload = &side->payload;
    pthread_mutex_lock(&payload->slots_lock);
    Slot* slot = payload->free_slots != NULL ? payload->free_slots : create_slot(side);
    if (slot != NULL) payload->free_slots = slot->next_free;
    pthread_mutex_unlock(&payload->slots_lock);
    if (slot == NULL) return payload->sink;
    slot->number = number;
    return slot;
}

void slot_give_back(Slot* slot) {
    Payload* payload = &slot->side->payload;
    pthread_mutex_lock(&payload->slots_lock);
    slot->next_free = payload->free_slots;
    payload->free_slots = slot;
    pthread_mutex_unlock(&payload->slots_lock);
}
