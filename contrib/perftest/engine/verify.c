/* Compares what has arrived with this side's own source, which is the same as the peer's. */
#include <inttypes.h>
#include <string.h>

#include "run.h"

static bool same_length(Side* side, uint64_t number, size_t actual, size_t expected) {
    return actual == expected ||
           run_fail(side->run, WEFT_ERR_PROTOCOL, "message %" PRIu64 " has %zu bytes in place of %zu", number,
                    actual, expected);
}

/* Both vectors have `length` bytes. The first lies in `memory`, if that is not NULL, and the second in the
 * source. */
static void compare(Side* side, uint64_t number, const Memory* memory, const weft_iov_t* actual,
                    const weft_iov_t* expected, size_t length) {
    size_t in_actual = 0;
    size_t in_expected = 0;
    for (size_t done = 0; done < length;) {
        for (; in_actual == actual->length; actual++) in_actual = 0;
        for (; in_expected == expected->length; expected++) in_expected = 0;
        const unsigned char* found = (const unsigned char*)actual->base + in_actual;
        const unsigned char* wanted = memory_view(&side->payload.source, expected->base) + in_expected;
        size_t part = actual->length - in_actual;
        if (part > expected->length - in_expected) part = expected->length - in_expected;
        if (memory != NULL) found = memory_read(side->run, memory, found, part);
        if (memcmp(found, wanted, part) != 0) {
            size_t at = 0;
            while (at + 1 < part && found[at] == wanted[at]) at++;
            run_fail(side->run, WEFT_ERR_PROTOCOL,
                     "byte %zu of message %" PRIu64 " is 0x%02x in place of 0x%02x", done + at, number,
                     found[at], wanted[at]);
            return;
        }
        in_actual += part;
        in_expected += part;
        done += part;
    }
}

void verify_message(Side* side, uint64_t number, const void* data, size_t length) {
    const weft_iov_t actual = {(void*)data, length};
    if (same_length(side, number, length, side->payload.length))
        compare(side, number, NULL, &actual, payload_vector(&side->payload, number), length);
}

void verify_header(Side* side, uint64_t number, const void* header, size_t length) {
    const weft_iov_t actual = {(void*)header, length};
    const weft_iov_t expected = {(void*)payload_bytes(&side->payload, number), length};
    if (same_length(side, number, length, side->run->plan.header))
        compare(side, number, NULL, &actual, &expected, length);
}

static void wipe(Run* run, const Memory* memory, void* place, size_t size) {
    memset(memory_view(memory, place), 0, size);
    memory_write(run, memory, place, size);
}

void verify_place(Side* side, uint64_t number, unsigned char* place) {
    const Payload* payload = &side->payload;
    verify_message(side, number, memory_read(side->run, &payload->target, place, payload->length),
                   payload->length);
    wipe(side->run, &payload->target, place, payload->length);
}

void verify_slot(Slot* slot, size_t length) {
    const Payload* payload = &slot->side->payload;
    if (same_length(slot->side, slot->number, length, payload->length))
        compare(slot->side, slot->number, &slot->memory, slot->vector, payload_vector(payload, slot->number),
                length);
    for (size_t i = 0; i < payload->received.entries; i++)
        wipe(slot->side->run, &slot->memory, slot->vector[i].base, slot->vector[i].length);
}

void verify_element(Side* side, const char* what, const void* element, uint64_t expected) {
    const bool is_wide = side->run->size == sizeof(uint64_t);
    const uint64_t actual = is_wide ? *(const uint64_t*)element : *(const uint32_t*)element;
    if (!is_wide) expected = (uint32_t)expected;
    if (actual != expected)
        run_fail(side->run, WEFT_ERR_PROTOCOL, "%s is %" PRIu64 " in place of %" PRIu64, what, actual,
                 expected);
}
