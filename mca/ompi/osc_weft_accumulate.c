/* The accumulate calls, and their short path: one weft call for an aligned array of a type that weft has. */
#include "osc_weft_access.h"
#include "osc_weft_elements.h"

typedef struct {
    mca_osc_weft_peer_t* peer;
    uint64_t address;
    weft_atomic_t atomic;
} route_t;

static inline __attribute__((always_inline)) bool find_short_route(route_t* route, ompi_win_t* win, int rank,
                                                                   ptrdiff_t displacement, int count,
                                                                   const ompi_datatype_t* type,
                                                                   const ompi_op_t* op) {
    *route = (route_t){.peer = &mca_osc_weft_module(win)->peers[rank]};
    return mca_osc_weft_is_simple(route->peer, displacement, count, type, &route->address) && op != NULL &&
           mca_osc_weft_translate(op, type, &route->atomic) && (route->address & (type->super.size - 1)) == 0;
}

static inline __attribute__((always_inline)) int take_short_route(route_t* route, const void* origin,
                                                                  void* result, int count,
                                                                  const ompi_datatype_t* type) {
    mca_osc_weft_peer_t* peer = route->peer;
    if (route->atomic.op == WEFT_ATOMIC_READ) origin = NULL;
    if (count != 1) {
        return mca_osc_weft_started(
            peer, weft_accumulate(peer->endpoint, route->atomic.op, route->atomic.element, origin, result,
                                  count, route->address, peer->key, &mca_osc_weft_deferred, NULL));
    }
    if (mca_osc_weft_is_on_gpu(origin, NULL)) return mca_osc_weft_refuse_gpu_operand();
    if (origin != NULL) route->atomic.operand = mca_common_weft_bits(origin, type->super.size);
    return mca_osc_weft_started(peer, weft_atomic(peer->endpoint, &route->atomic, result, route->address,
                                                  peer->key, &mca_osc_weft_deferred, NULL));
}

__attribute__((noinline)) int mca_osc_weft_raccumulate(const void* origin, int origin_count,
                                                       ompi_datatype_t* origin_type, int rank,
                                                       ptrdiff_t displacement, int count,
                                                       ompi_datatype_t* type, ompi_op_t* op, ompi_win_t* win,
                                                       ompi_request_t** handle) {
    const mca_osc_weft_buffer_t operands = {(uintptr_t)origin, origin_count, origin_type};
    mca_osc_weft_access_t access;
    int outcome = mca_osc_weft_begin(&access, win, rank, displacement, count, type, handle);
    if (outcome == MPI_SUCCESS) outcome = mca_osc_weft_update(&access, op, &operands, NULL, NULL);
    return mca_osc_weft_end(&access, outcome, handle);
}

__attribute__((noinline)) int mca_osc_weft_rget_accumulate(const void* origin, int origin_count,
                                                           ompi_datatype_t* origin_type, void* result,
                                                           int result_count, ompi_datatype_t* result_type,
                                                           int rank, ptrdiff_t displacement, int count,
                                                           ompi_datatype_t* type, ompi_op_t* op,
                                                           ompi_win_t* win, ompi_request_t** handle) {
    /* Open MPI checks the other two buffers. */
    if (result_count < 0) return MPI_ERR_COUNT;
    if (result_type == NULL || result_type == MPI_DATATYPE_NULL || !ompi_datatype_is_committed(result_type))
        return MPI_ERR_TYPE;
    const mca_osc_weft_buffer_t operands = {(uintptr_t)origin, origin_count, origin_type};
    const mca_osc_weft_buffer_t results = {(uintptr_t)result, result_count, result_type};
    mca_osc_weft_access_t access;
    int outcome = mca_osc_weft_begin(&access, win, rank, displacement, count, type, handle);
    if (outcome == MPI_SUCCESS) outcome = mca_osc_weft_update(&access, op, &operands, NULL, &results);
    return mca_osc_weft_end(&access, outcome, handle);
}

int mca_osc_weft_accumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                            ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                            ompi_win_t* win) {
    route_t route;
    if (OPAL_LIKELY(origin_type == type && origin_count == count &&
                    find_short_route(&route, win, rank, displacement, count, type, op)))
        return take_short_route(&route, origin, NULL, count, type);
    return mca_osc_weft_raccumulate(origin, origin_count, origin_type, rank, displacement, count, type, op,
                                    win, NULL);
}

int mca_osc_weft_get_accumulate(const void* origin, int origin_count, ompi_datatype_t* origin_type,
                                void* result, int result_count, ompi_datatype_t* result_type, int rank,
                                ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_op_t* op,
                                ompi_win_t* win) {
    route_t route;
    if (OPAL_LIKELY((op == MPI_NO_OP || (origin_type == type && origin_count == count)) &&
                    result_type == type && result_count == count &&
                    find_short_route(&route, win, rank, displacement, count, type, op)))
        return take_short_route(&route, origin, result, count, type);
    return mca_osc_weft_rget_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                                        rank, displacement, count, type, op, win, NULL);
}

int mca_osc_weft_fetch_and_op(const void* origin, void* result, ompi_datatype_t* type, int rank,
                              ptrdiff_t displacement, ompi_op_t* op, ompi_win_t* win) {
    route_t route;
    if (OPAL_LIKELY(find_short_route(&route, win, rank, displacement, 1, type, op)))
        return take_short_route(&route, origin, result, 1, type);
    return mca_osc_weft_rget_accumulate(origin, 1, type, result, 1, type, rank, displacement, 1, type, op,
                                        win, NULL);
}

int mca_osc_weft_compare_and_swap(const void* origin, const void* compare, void* result,
                                  ompi_datatype_t* type, int rank, ptrdiff_t displacement, ompi_win_t* win) {
    route_t route;
    if (OPAL_LIKELY(find_short_route(&route, win, rank, displacement, 1, type, MPI_REPLACE))) {
        if (mca_osc_weft_is_on_gpu(compare, NULL)) return mca_osc_weft_refuse_gpu_operand();
        route.atomic.op = WEFT_ATOMIC_COMPARE_SWAP;
        route.atomic.compare = mca_common_weft_bits(compare, type->super.size);
        return take_short_route(&route, origin, result, 1, type);
    }
    const mca_osc_weft_buffer_t operand = {(uintptr_t)origin, 1, type};
    const mca_osc_weft_buffer_t earlier = {(uintptr_t)result, 1, type};
    if (!ompi_datatype_is_predefined(type) || !mca_osc_weft_is_plain(&operand)) return MPI_ERR_TYPE;
    mca_osc_weft_access_t access;
    int outcome = mca_osc_weft_begin(&access, win, rank, displacement, 1, type, NULL);
    if (outcome == MPI_SUCCESS)
        outcome = mca_osc_weft_update(&access, MPI_REPLACE, &operand, compare, &earlier);
    return mca_osc_weft_end(&access, outcome, NULL);
}
