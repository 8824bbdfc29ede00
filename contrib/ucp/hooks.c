/* These take the place of libucm's, which would patch the program's allocator. weft learns of unmapped memory
 * from the kernel, so every event counts as handled. */
#include "layer.h"

EXPORTED void ucm_set_external_event(int events) { (void)events; }

EXPORTED void ucm_vm_munmap(void* address, size_t length) {
    (void)address;
    (void)length;
}

EXPORTED ucs_status_t ucm_test_events(int events) {
    (void)events;
    return UCS_OK;
}

EXPORTED ucs_status_t ucm_test_external_events(int events) { return ucm_test_events(events); }
