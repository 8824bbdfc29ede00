/* The netmod's parts of MPICH's objects. All of MPICH includes this file, weft_impl.h and netmod_inline.h, so
 * none of the three includes weft's header: a new weft then only has to be linked in. */
#ifndef WEFT_PRE_H
#define WEFT_PRE_H

#include <stddef.h>
#include <stdint.h>

/* An MPI buffer. */
typedef struct {
    void* address;
    MPI_Aint count;
    MPI_Datatype type;
} MPIDI_WEFT_buffer_t;

typedef struct {
    union {
        struct weft_request* active;
        struct weft_message* message; /* between a matched probe and its receive */
    };
    uint64_t info[4];             /* a weft_tag_info_t */
    void* packed;                 /* NULL unless the data has gaps */
    MPIDI_WEFT_buffer_t unpacked; /* where a receive's packed bytes go */
} MPIDI_WEFT_request_t;

typedef struct {
    void* packed;
    int handler;
} MPIDI_WEFT_am_request_t;

typedef struct {
    struct MPIDI_WEFT_route* routes; /* one for each VCI; a process of another job has only the first */
} MPIDI_WEFT_addr_t;

typedef struct {
    struct MPIDI_WEFT_window* window;
} MPIDI_WEFT_win_t;

typedef char MPIDI_WEFT_comm_t, MPIDI_WEFT_dt_t, MPIDI_WEFT_op_t, MPIDI_WEFT_part_t; /* unused */

#endif
