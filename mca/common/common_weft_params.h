/* How a rank sets up its requests, workers and regions, for Open MPI and MPICH alike. */
#ifndef MCA_COMMON_WEFT_PARAMS_H
#define MCA_COMMON_WEFT_PARAMS_H

#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <weft/weft.h>

/* The length of an array of uint64_t that holds a request. */
static inline size_t mca_common_weft_request_words(void) {
    return (weft_request_size() + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static inline rlim_t mca_common_weft_most_descriptors(void) {
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

/* weft's helper thread sleeps while it serves a busy rank's windows. Waking it takes a second descriptor for
 * each local peer of each worker; where those are scarce, it polls. */
static inline bool mca_common_weft_can_afford_wakeup(rlim_t local_peers) {
    enum { DESCRIPTORS_PER_PEER_WITH_MARGIN = 8 };
    return local_peers * DESCRIPTORS_PER_PEER_WITH_MARGIN <= mca_common_weft_most_descriptors();
}

/* Each shareable region holds a descriptor, and connections need them more. */
static inline bool mca_common_weft_can_spare_a_descriptor(rlim_t shareable_regions) {
    enum { WINDOWS_SHARE = 4 };
    return shareable_regions < mca_common_weft_most_descriptors() / WINDOWS_SHARE;
}

/* A region's flag. Pinning makes each page resident, which gains nothing where shared memory joins all. */
static inline uint64_t mca_common_weft_pinning(weft_context_t* context, bool job_spans_hosts) {
    weft_device_info_t device = {.size = sizeof device};
    for (size_t index = 0; !job_spans_hosts && weft_context_query_device(context, index, &device) == WEFT_OK;
         index++) {
        if (strcmp(device.transport, "shm") == 0) return 0;
    }
    return WEFT_REGION_PINNED;
}

/* MPI's accumulates need not be atomic against the CPU's, so a lock can make the long ones fast. A small
 * window holds counters and locks, which under contention do better without. A window from MPI_BOTTOM exposes
 * all memory, and so is sparse. */
static inline weft_region_params_t mca_common_weft_window_params(size_t length, bool is_sparse,
                                                                 uint64_t pinning) {
    enum { SMALL_WINDOW = 1024 };
    const uint64_t flags =
        (length > SMALL_WINDOW ? WEFT_REGION_LOCKED : 0) | (is_sparse ? WEFT_REGION_SPARSE : pinning);
    return (weft_region_params_t){sizeof(weft_region_params_t), flags};
}

#endif
