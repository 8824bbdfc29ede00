/* Accesses in their general form. The origin's buffers are packed, and each block of the target's type is an
 * access of weft's. The last to end unpacks the results and completes the request. */
#include "weft_request.h"
#include "weft_window.h"

typedef struct {
    MPIDI_WEFT_window_t* window;
    size_t holders; /* the blocks in progress, and the call that starts them */
    int error;
    MPIR_Request* request;
    char* source; /* the two as plain bytes, or NULL */
    char* destination;
    size_t length;
    void* packed_source;
    void* packed_destination;
    MPIDI_WEFT_buffer_t unpacked;
} staged_t;

static void release(staged_t* staged, int error) {
    staged->error = MPIDI_WEFT_first_error(staged->error, error);
    if (--staged->holders != 0) return;
    error = staged->error;
    MPL_free(staged->packed_source);
    if (staged->packed_destination != NULL) {
        const size_t length = error == MPI_SUCCESS ? staged->length : 0;
        error = MPIDI_WEFT_first_error(
            error, MPIDI_WEFT_unpack(&staged->unpacked, staged->packed_destination, length));
    }
    if (staged->request != NULL) {
        staged->request->status.MPI_ERROR = error;
        MPIDI_WEFT_finish_request(staged->request);
    } else {
        staged->window->error = MPIDI_WEFT_first_error(staged->window->error, error);
    }
    staged->window->unfinished--;
    MPL_free(staged);
}

static void block_ended(void* staged, weft_status_t status) {
    if (!MPIDI_WEFT_state.is_ending) release(staged, MPIDI_WEFT_error(status));
}

/* As in a message, the side that is written may be the longer one. */
static int stage(staged_t* staged, const MPIDI_WEFT_work_t* work, size_t remote_length) {
    int result = MPI_SUCCESS;
    staged->length = remote_length;
    if (work->source != NULL) {
        MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(work->source);
        staged->length = MPL_MIN(staged->length, bytes.length);
        result = MPIDI_WEFT_pack(work->source, &bytes, &staged->packed_source);
        staged->source = bytes.address;
    }
    if (work->destination != NULL && result == MPI_SUCCESS) {
        MPIDI_WEFT_bytes_t bytes = MPIDI_WEFT_bytes(work->destination);
        staged->length = MPL_MIN(staged->length, bytes.length);
        staged->unpacked = *work->destination;
        result = MPIDI_WEFT_stage(work->destination, &bytes, &staged->packed_destination);
        staged->destination = bytes.address;
    }
    return result;
}

/* Misaligned elements are the generic code's, also within a type whose others are weft's. It has no way to
 * tell when the staged bytes are free, so this waits. */
static int accumulate_misaligned(MPIR_Win* win, int rank, const MPIDI_WEFT_work_t* work, const char* source,
                                 char* destination, struct iovec block) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    const int count = (int)(block.iov_len / MPIR_Datatype_get_basic_size(work->basic));
    const MPI_Aint offset = (MPI_Aint)((uintptr_t)block.iov_base - window->targets[rank].base);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPIR_Request* request = NULL;
    int result = MPIR_Type_create_hindexed_block_impl(1, count, &offset, work->basic, &type);
    if (result != MPI_SUCCESS) return result;
    __atomic_store_n(&window->has_used_generic, true, __ATOMIC_RELAXED);
    MPIDI_WEFT_unlock(window->vci);
    result = MPIR_Type_commit_impl(&type);
    if (result == MPI_SUCCESS) {
        result = destination == NULL
                     ? MPIDIG_mpi_raccumulate(source, count, work->basic, rank, 0, 1, type, work->op, win,
                                              &request)
                     : MPIDIG_mpi_rget_accumulate(source, count, work->basic, destination, count, work->basic,
                                                  rank, 0, 1, type, work->op, win, &request);
    }
    if (result == MPI_SUCCESS) result = MPID_Wait(request, MPI_STATUS_IGNORE);
    if (request != NULL) MPIR_Request_free(request);
    MPIR_Type_free_impl(&type);
    MPIDI_WEFT_lock(window->vci);
    return result;
}

static int start_block(staged_t* staged, MPIR_Win* win, int rank, const MPIDI_WEFT_work_t* work,
                       size_t offset, struct iovec block) {
    const MPIDI_WEFT_target_t* target = &staged->window->targets[rank];
    const char* source = work->source != NULL ? staged->source + offset : NULL;
    char* destination = work->destination != NULL ? staged->destination + offset : NULL;
    const uint64_t address = (uintptr_t)block.iov_base;
    const weft_op_params_t params = {
        .size = sizeof params, .flags = WEFT_OP_DEFER, .callback = block_ended, .user_data = staged};
    weft_status_t status = WEFT_OK;
    if (work->kind == MPIDI_WEFT_PUT) {
        status = weft_put(target->endpoint, source, block.iov_len, address, target->key, &params, NULL);
    } else if (work->kind == MPIDI_WEFT_GET) {
        status = weft_get(target->endpoint, destination, block.iov_len, address, target->key, &params, NULL);
    } else {
        const size_t width = MPIR_Datatype_get_basic_size(work->basic);
        if (address % width != 0) return accumulate_misaligned(win, rank, work, source, destination, block);
        status = weft_accumulate(target->endpoint, work->atomic.op, work->atomic.element, source, destination,
                                 block.iov_len / width, address, target->key, &params, NULL);
    }
    staged->holders += status == WEFT_IN_PROGRESS;
    return MPIDI_WEFT_error(status);
}

/* All blocks are listed at once, since MPICH would walk the type from its start for each batch. */
static int start_blocks(staged_t* staged, MPIR_Win* win, int rank, const MPIDI_WEFT_work_t* work,
                        const MPIDI_WEFT_buffer_t* remote) {
    const MPI_Aint length = (MPI_Aint)staged->length;
    MPI_Aint count = 0;
    MPI_Aint covered = 0;
    int result = MPIR_Typerep_iov_len(remote->count, remote->type, length, &count);
    if (result != MPI_SUCCESS) return result;
    struct iovec* blocks = MPL_malloc(count * sizeof *blocks, MPL_MEM_RMA);
    if (blocks == NULL) return MPIDI_WEFT_no_memory();
    result = MPIR_Typerep_to_iov(remote->address, remote->count, remote->type, 0, blocks, count, length,
                                 &count, &covered);
    if (result == MPI_SUCCESS && covered != length) result = MPIDI_WEFT_partial_element();
    size_t offset = 0;
    for (MPI_Aint i = 0; i < count && result == MPI_SUCCESS; offset += blocks[i++].iov_len)
        result = start_block(staged, win, rank, work, offset, blocks[i]);
    MPL_free(blocks);
    return result;
}

int MPIDI_WEFT_start_staged(MPIR_Win* win, const MPIDI_WEFT_access_t* access, const MPIDI_WEFT_work_t* work) {
    MPIDI_WEFT_window_t* window = MPIDI_WEFT_window(win);
    staged_t* staged = MPL_malloc(sizeof *staged, MPL_MEM_RMA);
    if (staged == NULL) return MPIDI_WEFT_no_memory();
    *staged = (staged_t){.window = window, .holders = 1};
    if (access->request != NULL) {
        staged->request = *access->request =
            MPIR_Request_create_from_pool(MPIR_REQUEST_KIND__RMA, window->vci, 2);
        if (staged->request == NULL) {
            MPL_free(staged);
            return MPIDI_WEFT_no_request();
        }
    }
    window->unfinished++;

    const MPIDI_WEFT_buffer_t remote = MPIDI_WEFT_remote(&window->targets[access->rank], access);
    const MPIDI_WEFT_bytes_t there = MPIDI_WEFT_bytes(&remote);
    int result = stage(staged, work, there.length);
    if (result == MPI_SUCCESS && staged->length != 0) {
        result = there.is_plain ? start_block(staged, win, access->rank, work, 0,
                                              (struct iovec){there.address, staged->length})
                                : start_blocks(staged, win, access->rank, work, &remote);
    }
    /* Blocks may be under way, so an error comes where theirs would: with the request, or the next flush. */
    release(staged, result);
    return MPI_SUCCESS;
}
