/* Puts and gets. */
#include "osc_weft_access.h"

static size_t least(size_t first, size_t second) { return first < second ? first : second; }

int mca_osc_weft_move(const mca_osc_weft_access_t* access, mca_osc_weft_kind_t kind,
                      const mca_osc_weft_buffer_t* local, size_t length) {
    mca_osc_weft_blocks_t here;
    mca_osc_weft_blocks_t there;
    mca_osc_weft_open_blocks(&here, local);
    mca_osc_weft_open_blocks(&there, &access->target);
    int result = MPI_SUCCESS;
    while (length != 0 && result == MPI_SUCCESS) {
        const size_t part = least(length, least(here.length, there.length));
        char* data = (char*)(uintptr_t)here.address;
        const mca_osc_weft_piece_t piece = {.kind = kind,
                                            .address = there.address,
                                            .length = part,
                                            .source = data,
                                            .destination = data,
                                            .width = 1};
        result = part != 0 ? mca_osc_weft_start_piece(access, piece) : MPI_ERR_TYPE;
        mca_osc_weft_advance(&here, part);
        mca_osc_weft_advance(&there, part);
        length -= part;
    }
    mca_osc_weft_close_blocks(&here);
    mca_osc_weft_close_blocks(&there);
    return result;
}

/* Copying a small block costs less than a piece for it. The first block stands for all. */
static bool is_worth_staging(const mca_osc_weft_buffer_t* origin) {
    enum { SMALL_BLOCK = 2048 };
    if (mca_osc_weft_is_plain(origin)) return false;
    mca_osc_weft_blocks_t blocks;
    mca_osc_weft_open_blocks(&blocks, origin);
    const bool is_small = blocks.length < SMALL_BLOCK;
    mca_osc_weft_close_blocks(&blocks);
    return is_small;
}

static int transfer(mca_osc_weft_access_t* access, mca_osc_weft_kind_t kind,
                    const mca_osc_weft_buffer_t* origin) {
    const bool is_put = kind == MCA_OSC_WEFT_PUT;
    const size_t length = mca_osc_weft_length(is_put ? origin : &access->target);
    if (length > mca_osc_weft_length(is_put ? &access->target : origin)) return MPI_ERR_TRUNCATE;
    if (length == 0) return MPI_SUCCESS;
    if (!is_worth_staging(origin)) return mca_osc_weft_move(access, kind, origin, length);

    int result = mca_osc_weft_stage(access, length, is_put ? NULL : origin, length);
    if (result == MPI_SUCCESS && is_put) result = mca_osc_weft_pack(origin, access->request->staging, length);
    if (result != MPI_SUCCESS) return result;
    const mca_osc_weft_buffer_t staged = mca_osc_weft_bytes(access->request->staging, length);
    return mca_osc_weft_move(access, kind, &staged, length);
}

__attribute__((noinline)) int mca_osc_weft_rput(const void* origin, int origin_count,
                                                ompi_datatype_t* origin_type, int rank,
                                                ptrdiff_t displacement, int count, ompi_datatype_t* type,
                                                ompi_win_t* win, ompi_request_t** handle) {
    const mca_osc_weft_buffer_t source = {(uintptr_t)origin, origin_count, origin_type};
    mca_osc_weft_access_t access;
    int result = mca_osc_weft_begin(&access, win, rank, displacement, count, type, handle);
    if (result == MPI_SUCCESS) result = transfer(&access, MCA_OSC_WEFT_PUT, &source);
    return mca_osc_weft_end(&access, result, handle);
}

__attribute__((noinline)) int mca_osc_weft_rget(void* origin, int origin_count, ompi_datatype_t* origin_type,
                                                int rank, ptrdiff_t displacement, int count,
                                                ompi_datatype_t* type, ompi_win_t* win,
                                                ompi_request_t** handle) {
    const mca_osc_weft_buffer_t destination = {(uintptr_t)origin, origin_count, origin_type};
    mca_osc_weft_access_t access;
    int result = mca_osc_weft_begin(&access, win, rank, displacement, count, type, handle);
    if (result == MPI_SUCCESS) result = transfer(&access, MCA_OSC_WEFT_GET, &destination);
    return mca_osc_weft_end(&access, result, handle);
}

int mca_osc_weft_put(const void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                     ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win) {
    mca_osc_weft_peer_t* peer = &mca_osc_weft_module(win)->peers[rank];
    uint64_t address = 0;
    if (OPAL_UNLIKELY(origin_type != type || origin_count != count ||
                      !mca_osc_weft_is_simple(peer, displacement, count, type, &address)))
        return mca_osc_weft_rput(origin, origin_count, origin_type, rank, displacement, count, type, win,
                                 NULL);
    const size_t length = count * type->super.size;
    if (OPAL_UNLIKELY(peer->is_self) && !mca_osc_weft_is_on_gpu(origin, (void*)(uintptr_t)address)) {
        memmove((void*)(uintptr_t)address, origin, length);
        return MPI_SUCCESS;
    }
    return mca_osc_weft_started(
        peer, weft_put(peer->endpoint, origin, length, address, peer->key, &mca_osc_weft_deferred, NULL));
}

int mca_osc_weft_get(void* origin, int origin_count, ompi_datatype_t* origin_type, int rank,
                     ptrdiff_t displacement, int count, ompi_datatype_t* type, ompi_win_t* win) {
    mca_osc_weft_peer_t* peer = &mca_osc_weft_module(win)->peers[rank];
    uint64_t address = 0;
    if (OPAL_UNLIKELY(origin_type != type || origin_count != count ||
                      !mca_osc_weft_is_simple(peer, displacement, count, type, &address)))
        return mca_osc_weft_rget(origin, origin_count, origin_type, rank, displacement, count, type, win,
                                 NULL);
    const size_t length = count * type->super.size;
    if (OPAL_UNLIKELY(peer->is_self) && !mca_osc_weft_is_on_gpu(origin, (void*)(uintptr_t)address)) {
        memmove(origin, (void*)(uintptr_t)address, length);
        return MPI_SUCCESS;
    }
    return mca_osc_weft_started(
        peer, weft_get(peer->endpoint, origin, length, address, peer->key, &mca_osc_weft_deferred, NULL));
}
