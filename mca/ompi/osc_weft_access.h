/* An access is one MPI call's work at one target. It becomes a piece, one weft call, for each block there. */
#ifndef OSC_WEFT_ACCESS_H
#define OSC_WEFT_ACCESS_H

#include "osc_weft_blocks.h"

#include "ompi/request/request.h"

#pragma GCC visibility push(hidden)

/* An access has one only if the program asks for it, or if there is a temporary buffer to see to. */
typedef struct {
    ompi_request_t super;
    weft_op_params_t params;
    int32_t pieces; /* in progress, and one more until all have been started */
    int32_t result;
    bool is_hidden;
    mca_osc_weft_peer_t* peer;
    char* staging;
    mca_osc_weft_buffer_t unpack_to; /* from the start of `staging`, unless its type is NULL */
    size_t unpack_length;
} mca_osc_weft_request_t;

typedef struct {
    mca_osc_weft_module_t* module;
    mca_osc_weft_peer_t* peer;
    mca_osc_weft_buffer_t target;
    mca_osc_weft_request_t* request;
} mca_osc_weft_access_t;

typedef enum { MCA_OSC_WEFT_PUT, MCA_OSC_WEFT_GET, MCA_OSC_WEFT_ATOMICS } mca_osc_weft_kind_t;

typedef struct {
    mca_osc_weft_kind_t kind;
    uint64_t address;
    size_t length;
    const char* source; /* NULL where the kind or the op has none */
    char* destination;
    weft_atomic_t atomic; /* its operand and comparand count only for a compare-and-swap */
    size_t width;
} mca_osc_weft_piece_t;

/* What an accumulate does to packed data. */
typedef struct {
    ompi_op_t* op;
    ompi_datatype_t* basic; /* NULL if the elements differ in type */
    const char* operands;   /* NULL for MPI_NO_OP */
    const char* compare;    /* unless NULL, the op applies only if the target holds this */
    char* results;          /* may be NULL */
    size_t length;
} mca_osc_weft_update_t;

extern const weft_op_params_t mca_osc_weft_deferred;

/* For the short paths: a predefined type without gaps, an open epoch, and a range inside a window that is not
 * dynamic. Whatever else there is, errors too, is left to the general path. */
static inline __attribute__((always_inline)) bool mca_osc_weft_is_simple(const mca_osc_weft_peer_t* peer,
                                                                         ptrdiff_t displacement, size_t count,
                                                                         const ompi_datatype_t* type,
                                                                         uint64_t* address) {
    const size_t length = count * type->super.size;
    uint64_t offset = 0;
    if ((type->super.flags & OPAL_DATATYPE_FLAG_PREDEFINED) == 0 ||
        mca_osc_weft_epoch(peer) < MCA_OSC_WEFT_ACTIVE ||
        __builtin_mul_overflow((uint64_t)displacement, (uint64_t)peer->unit, &offset) ||
        offset >= peer->size || length - 1 >= peer->size - offset)
        return false;
    *address = peer->base + offset;
    return true;
}

/* Either may be NULL. */
static inline bool mca_osc_weft_is_on_gpu(const void* first, const void* second) {
    return mca_common_weft_is_on_gpu(mca_osc_weft.gpu_detector, first) ||
           mca_common_weft_is_on_gpu(mca_osc_weft.gpu_detector, second);
}

/* osc_weft_access.c */
int mca_osc_weft_delayed_or_failed(mca_osc_weft_peer_t* peer, weft_status_t status);

/* Every piece's status goes through here. */
static inline int mca_osc_weft_started(mca_osc_weft_peer_t* peer, weft_status_t status) {
    return OPAL_LIKELY(status == WEFT_OK) ? MPI_SUCCESS : mca_osc_weft_delayed_or_failed(peer, status);
}

/* Checks the epoch and the range. Whatever it gives, mca_osc_weft_end follows with the same handle, which may
 * be NULL. */
int mca_osc_weft_begin(mca_osc_weft_access_t* access, ompi_win_t* win, int rank, ptrdiff_t displacement,
                       int count, ompi_datatype_t* type, ompi_request_t** handle);
int mca_osc_weft_start_piece(const mca_osc_weft_access_t* access, mca_osc_weft_piece_t piece);

/* osc_weft_request.c */
mca_osc_weft_request_t* mca_osc_weft_new_request(mca_osc_weft_peer_t* peer, ompi_win_t* win);
int mca_osc_weft_end(mca_osc_weft_access_t* access, int result, ompi_request_t** handle);

/* Gives the access a buffer that lasts until its end, once and before its first piece. With `unpack_to`, the
 * first `unpack_length` bytes go there then. */
int mca_osc_weft_stage(mca_osc_weft_access_t* access, size_t size, const mca_osc_weft_buffer_t* unpack_to,
                       size_t unpack_length);

/* osc_weft_update_locked.c. Completes before it returns. */
int mca_osc_weft_update_under_lock(const mca_osc_weft_access_t* access, const mca_osc_weft_buffer_t* target,
                                   const mca_osc_weft_update_t* update);

/* osc_weft_transfer.c */
int mca_osc_weft_move(const mca_osc_weft_access_t* access, mca_osc_weft_kind_t kind,
                      const mca_osc_weft_buffer_t* local, size_t length);
int mca_osc_weft_put(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                     ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win);
int mca_osc_weft_get(void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                     ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win);
int mca_osc_weft_rput(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                      ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win,
                      ompi_request_t** handle);
int mca_osc_weft_rget(void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                      ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win,
                      ompi_request_t** handle);

/* osc_weft_accumulate.c */
int mca_osc_weft_accumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                            ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                            ompi_win_t* win);
int mca_osc_weft_get_accumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type,
                                void* result, int result_count, ompi_datatype_t* result_type, int rank,
                                ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                                ompi_win_t* win);
int mca_osc_weft_raccumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                             ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                             ompi_win_t* win, ompi_request_t** handle);
int mca_osc_weft_rget_accumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type,
                                 void* result, int result_count, ompi_datatype_t* result_type, int rank,
                                 ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                                 ompi_win_t* win, ompi_request_t** handle);
int mca_osc_weft_fetch_and_op(const void* origin, void* result, ompi_datatype_t* type, int rank,
                              ptrdiff_t displacement, ompi_op_t* op, ompi_win_t* win);
int mca_osc_weft_compare_and_swap(const void* origin, const void* compare, void* result,
                                  ompi_datatype_t* type, int rank, ptrdiff_t displacement, ompi_win_t* win);

/* osc_weft_update.c */
__attribute__((cold)) int mca_osc_weft_refuse_gpu_operand(void);

/* `result` and `compare` may be NULL. */
int mca_osc_weft_update(mca_osc_weft_access_t* access, ompi_op_t* op, const mca_osc_weft_buffer_t* origin,
                        const void* compare, const mca_osc_weft_buffer_t* result);

#pragma GCC visibility pop

#endif
