/* The lock behind MPI_Win_lock, for Open MPI and MPICH alike. Its owner makes no call. */
#ifndef MCA_COMMON_WEFT_LOCK_H
#define MCA_COMMON_WEFT_LOCK_H

#include <stdbool.h>
#include <weft/weft.h>

#pragma GCC visibility push(hidden)

/* It lies in a region, and is free when it is all zero. */
typedef struct {
    uint64_t holders;
    uint64_t next_ticket;
    uint64_t served_ticket;
} __attribute__((aligned(64))) mca_common_weft_lock_t;

/* Where a lock is, and how to wait for it. */
typedef struct {
    weft_endpoint_t* endpoint;
    const weft_key_t* key;
    uint64_t address;
    void (*poll)(void* state); /* one turn of a wait loop */
    void* state;
} mca_common_weft_lock_site_t;

weft_status_t mca_common_weft_acquire(const mca_common_weft_lock_site_t* site, bool exclusive);

/* The holder flushes its accesses before, and the endpoint once more before the region ends. */
weft_status_t mca_common_weft_release(const mca_common_weft_lock_site_t* site, bool exclusive);

#pragma GCC visibility pop

#endif
