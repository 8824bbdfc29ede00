/* The active messages between a benchmark and its daemon, and between two daemons.
 *
 *   benchmark        daemon          daemon        benchmark
 *       | -- ATTACH --> |               | <-- ATTACH -- |      the exported source and sink
 *       | <- ATTACHED - |               | - ATTACHED -> |      the daemon's address, which the two swap
 *       | -- CONNECT -> |               | <- CONNECT -- |
 *       | --- SEND ---> | --- DATA ---> | <- RECEIVE -- |
 *       | <--- SENT --- |               | - RECEIVED -> |
 *       | <- RECEIPT -- | <- RELAYED -- | <- RECEIPT -- |
 *
 * FAILED may come in place of any answer, with the reason as its data. */
#ifndef WEFT_PERFTEST_OFFLOAD_H
#define WEFT_PERFTEST_OFFLOAD_H

#include <stdint.h>

#define OFFLOAD_PORT "1338"

enum {
    OFFLOAD_RECEIPT,
    OFFLOAD_ATTACH,
    OFFLOAD_ATTACHED,
    OFFLOAD_CONNECT,
    OFFLOAD_SEND,
    OFFLOAD_SENT,
    OFFLOAD_RECEIVE,
    OFFLOAD_RECEIVED,
    OFFLOAD_FAILED,
    OFFLOAD_DATA,
    OFFLOAD_RELAYED,
    OFFLOAD_IDS
};

enum { OFFLOAD_VERSION = 0x77706401 };

/* What `first` and `second` of the header are:
 *
 *   ATTACH     the version; the length of the source's export, after which the data has the sink's
 *   SEND       the offset in the source; the length
 *   RECEIVED   the length
 *   FAILED     1 if the other daemon is lost */
typedef struct {
    uint64_t first;
    uint64_t second;
} OffloadHeader;

_Static_assert(sizeof(OffloadHeader) == 16, "it has no padding");

#endif
