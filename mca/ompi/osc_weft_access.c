/* The general path of an access: its checks, and its pieces. */
#include "osc_weft_access.h"
#include "osc_weft_dynamic.h"

const weft_op_params_t mca_osc_weft_deferred = {.size = sizeof mca_osc_weft_deferred, .flags = WEFT_OP_DEFER};

/* weft takes memory for each access that has to wait, and a program may start millions in one epoch. */
int mca_osc_weft_delayed_or_failed(mca_osc_weft_peer_t* peer, weft_status_t status) {
    enum { DELAYS_PER_PROGRESS = 256, MOST_DELAYS = 8192 };
    if (status != WEFT_IN_PROGRESS) return mca_common_weft_error(status);
    /* Delay hides no latency here, and programs that try a call on their own rank free its buffers early. */
    if (peer->is_self) return mca_osc_weft_drain(peer);
    const uint32_t delayed = OPAL_THREAD_ADD_FETCH32(&peer->delayed, 1);
    const uint32_t waiting = delayed - __atomic_load_n(&peer->flushed, __ATOMIC_RELAXED);
    if (OPAL_LIKELY(waiting % DELAYS_PER_PROGRESS != 0)) return MPI_SUCCESS;
    if (waiting >= MOST_DELAYS) return mca_osc_weft_drain(peer);
    weft_worker_progress(mca_osc_weft.worker);
    return MPI_SUCCESS;
}

/* Both a type's lower bound and its extent may be negative. */
static bool fits(const mca_osc_weft_peer_t* peer, ptrdiff_t displacement, int count,
                 const opal_datatype_t* type) {
    ptrdiff_t offset = 0;
    ptrdiff_t to_last = 0;
    ptrdiff_t first = 0;
    ptrdiff_t end = 0;
    return !__builtin_mul_overflow(displacement, peer->unit, &offset) &&
           !__builtin_mul_overflow(count - 1, type->ub - type->lb, &to_last) &&
           !__builtin_add_overflow(offset, type->true_lb, &first) &&
           !__builtin_add_overflow(offset, type->true_ub, &end) &&
           !__builtin_add_overflow(to_last < 0 ? first : end, to_last, to_last < 0 ? &first : &end) &&
           first >= 0 && (uint64_t)end <= peer->size;
}

int mca_osc_weft_begin(mca_osc_weft_access_t* access, ompi_win_t* win, int rank, ptrdiff_t displacement,
                       int count, ompi_datatype_t* type, ompi_request_t** handle) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    mca_osc_weft_peer_t* peer = &module->peers[rank];
    *access = (mca_osc_weft_access_t){module, peer, {displacement, count, type}, NULL};
    if (mca_osc_weft_epoch(peer) < MCA_OSC_WEFT_ACTIVE) {
        const int result = mca_osc_weft_open_peer(module, rank);
        if (result != MPI_SUCCESS) return result;
    }
    if (!module->is_dynamic) {
        if (mca_osc_weft_length(&access->target) != 0 && !fits(peer, displacement, count, &type->super))
            return MPI_ERR_RMA_RANGE;
        access->target.address = peer->base + (uint64_t)displacement * peer->unit;
    }
    if (handle == NULL) return MPI_SUCCESS;
    access->request = mca_osc_weft_new_request(peer, win);
    return access->request != NULL ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

static weft_status_t copy(void* destination, const void* source, size_t length) {
    memmove(destination, source, length);
    return WEFT_OK;
}

static weft_status_t call_weft(const mca_osc_weft_peer_t* peer, const mca_osc_weft_piece_t* piece,
                               size_t length, const weft_key_t* key, const weft_op_params_t* params) {
    void* own = (void*)(uintptr_t)piece->address;
    switch (piece->kind) {
    case MCA_OSC_WEFT_PUT:
        if (peer->is_self && !mca_osc_weft_is_on_gpu(own, piece->source))
            return copy(own, piece->source, length);
        return weft_put(peer->endpoint, piece->source, length, piece->address, key, params, NULL);
    case MCA_OSC_WEFT_GET:
        if (peer->is_self && !mca_osc_weft_is_on_gpu(own, piece->destination))
            return copy(piece->destination, own, length);
        return weft_get(peer->endpoint, piece->destination, length, piece->address, key, params, NULL);
    default:
        if (piece->atomic.op == WEFT_ATOMIC_COMPARE_SWAP)
            return weft_atomic(peer->endpoint, &piece->atomic, piece->destination, piece->address, key,
                               params, NULL);
        return weft_accumulate(peer->endpoint, piece->atomic.op, piece->atomic.element, piece->source,
                               piece->destination, length / piece->width, piece->address, key, params, NULL);
    }
}

static weft_status_t start(const mca_osc_weft_access_t* access, const mca_osc_weft_piece_t* piece,
                           size_t length, const weft_key_t* key) {
    mca_osc_weft_request_t* request = access->request;
    if (request == NULL) return call_weft(access->peer, piece, length, key, &mca_osc_weft_deferred);
    /* Another thread may run the callback before the call returns. */
    OPAL_THREAD_ADD_FETCH32(&request->pieces, 1);
    const weft_status_t status = call_weft(access->peer, piece, length, key, &request->params);
    if (status != WEFT_IN_PROGRESS) OPAL_THREAD_ADD_FETCH32(&request->pieces, -1);
    return status;
}

/* A block of a dynamic window may run from one attachment into the next. */
static int start_in_attachments(const mca_osc_weft_access_t* access, mca_osc_weft_piece_t* piece) {
    mca_osc_weft_module_t* module = access->module;
    int result = MPI_SUCCESS;
    while (piece->length != 0 && result == MPI_SUCCESS) {
        size_t length = piece->length;
        const weft_key_t* key = NULL;
        OPAL_THREAD_LOCK(&module->cache_mutex);
        result = mca_osc_weft_find_attachment(module, access->peer, piece->address, &length, &key);
        if (result == MPI_SUCCESS && length % piece->width != 0) result = MPI_ERR_RMA_RANGE;
        const weft_status_t status = result == MPI_SUCCESS ? start(access, piece, length, key) : WEFT_OK;
        OPAL_THREAD_UNLOCK(&module->cache_mutex);
        result = mca_osc_weft_first_error(result, mca_osc_weft_started(access->peer, status));
        piece->address += length;
        piece->length -= length;
        const bool is_copy = piece->kind != MCA_OSC_WEFT_ATOMICS;
        if (is_copy || piece->source != NULL) piece->source += length;
        if (is_copy || piece->destination != NULL) piece->destination += length;
    }
    return result;
}

int mca_osc_weft_start_piece(const mca_osc_weft_access_t* access, mca_osc_weft_piece_t piece) {
    if (access->module->is_dynamic) return start_in_attachments(access, &piece);
    return mca_osc_weft_started(access->peer, start(access, &piece, piece.length, access->peer->key));
}
