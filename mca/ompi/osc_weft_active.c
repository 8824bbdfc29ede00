/* Active-target epochs. A post is an empty message on the window's communicator, and a completion is an
 * atomic on the target's count, which MPI_Win_test can read at no cost. */
#include "osc_weft.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/pml/pml.h"

enum { POST_TAG = 1 };

int mca_osc_weft_barrier(const mca_osc_weft_module_t* module) {
    return module->comm->c_coll->coll_barrier(module->comm, module->comm->c_coll->coll_barrier_module);
}

int mca_osc_weft_fence(int assertions, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    OPAL_THREAD_LOCK(&module->mutex);
    const mca_osc_weft_mode_t mode = module->mode;
    const bool allowed = mode <= MCA_OSC_WEFT_FENCE && !module->posted;
    OPAL_THREAD_UNLOCK(&module->mutex);
    if (!allowed) return MPI_ERR_RMA_SYNC;

    /* Also after an error, the others must not be left waiting. */
    int result = mode == MCA_OSC_WEFT_FENCE ? mca_osc_weft_settle_all(module) : MPI_SUCCESS;
    result = mca_osc_weft_first_error(result, mca_osc_weft_barrier(module));

    OPAL_THREAD_LOCK(&module->mutex);
    if (mode == MCA_OSC_WEFT_FENCE) mca_osc_weft_close_peers(module);
    module->fenced = (assertions & MPI_MODE_NOSUCCEED) == 0;
    OPAL_THREAD_UNLOCK(&module->mutex);
    return result;
}

/* The window's ranks for the members of a group. The caller frees them, also after an error. */
static int translate(const mca_osc_weft_module_t* module, ompi_group_t* group, int** ranks) {
    const int members = ompi_group_size(group);
    *ranks = calloc(2 * (size_t)members + 1, sizeof **ranks);
    if (*ranks == NULL) return MPI_ERR_NO_MEM;
    int* places = *ranks + members;
    for (int i = 0; i < members; i++) places[i] = i;
    int result = ompi_group_translate_ranks(group, members, places, module->comm->c_local_group, *ranks);
    for (int i = 0; i < members && result == MPI_SUCCESS; i++) {
        if ((*ranks)[i] == MPI_UNDEFINED) result = MPI_ERR_GROUP;
    }
    return result;
}

/* Needs the module's mutex. */
static int open_targets(mca_osc_weft_module_t* module, const int* ranks, int count) {
    if (module->mode != MCA_OSC_WEFT_NO_ACCESS) return MPI_ERR_RMA_SYNC;
    for (int i = 0; i < count; i++) {
        const int result = mca_osc_weft_connect(module, ranks[i]);
        if (result != MPI_SUCCESS) return result;
    }
    for (int i = 0; i < count; i++) mca_osc_weft_set_epoch(&module->peers[ranks[i]], MCA_OSC_WEFT_ACTIVE);
    module->mode = MCA_OSC_WEFT_START;
    return MPI_SUCCESS;
}

int mca_osc_weft_start(ompi_group_t* group, int assertions, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    const int count = ompi_group_size(group);
    int* ranks = NULL;
    int result = translate(module, group, &ranks);
    if (result == MPI_SUCCESS)
        OPAL_THREAD_SCOPED_LOCK(&module->mutex, result = open_targets(module, ranks, count));
    for (int i = 0; i < count && result == MPI_SUCCESS && (assertions & MPI_MODE_NOCHECK) == 0; i++)
        result = MCA_PML_CALL(recv(NULL, 0, MPI_BYTE, ranks[i], POST_TAG, module->comm, MPI_STATUS_IGNORE));
    free(ranks);
    return result;
}

static int announce_completion(const mca_osc_weft_peer_t* peer) {
    static const weft_atomic_t one_more = {WEFT_ATOMIC_ADD, WEFT_UINT64, 1, 0};
    const uint64_t address = peer->state + offsetof(mca_osc_weft_state_t, completions);
    weft_status_t status = weft_endpoint_fence(peer->endpoint);
    if (status >= WEFT_OK)
        status = weft_atomic(peer->endpoint, &one_more, NULL, address, peer->state_key, NULL, NULL);
    return mca_osc_weft_error(status);
}

int mca_osc_weft_complete(ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    if (mca_osc_weft_mode(module) != MCA_OSC_WEFT_START) return MPI_ERR_RMA_SYNC;
    int result = MPI_SUCCESS;
    for (int i = 0, used = mca_osc_weft_used_count(module); i < used; i++) {
        const mca_osc_weft_peer_t* peer = &module->peers[module->used[i]];
        if (mca_osc_weft_epoch(peer) == MCA_OSC_WEFT_ACTIVE)
            result = mca_osc_weft_first_error(result, announce_completion(peer));
    }
    result = mca_osc_weft_first_error(result, mca_osc_weft_settle_all(module));
    OPAL_THREAD_SCOPED_LOCK(&module->mutex, mca_osc_weft_close_peers(module));
    return result;
}

/* Needs the module's mutex. No origin can complete its next epoch before the next post, so one count that
 * only grows serves all epochs. */
static int expect_origins(mca_osc_weft_module_t* module, int count) {
    if (module->posted || module->mode == MCA_OSC_WEFT_FENCE) return MPI_ERR_RMA_SYNC;
    module->posted = true;
    module->expected_completions += count;
    return MPI_SUCCESS;
}

static int announce_post(mca_osc_weft_module_t* module, int rank) {
    ompi_request_t* request = NULL;
    const int result = MCA_PML_CALL(
        isend(NULL, 0, MPI_BYTE, rank, POST_TAG, MCA_PML_BASE_SEND_STANDARD, module->comm, &request));
    return result == MPI_SUCCESS ? ompi_request_free(&request) : result;
}

int mca_osc_weft_post(ompi_group_t* group, int assertions, ompi_win_t* win) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    const int count = ompi_group_size(group);
    int* ranks = NULL;
    int result = translate(module, group, &ranks);
    if (result == MPI_SUCCESS)
        OPAL_THREAD_SCOPED_LOCK(&module->mutex, result = expect_origins(module, count));
    for (int i = 0; i < count && result == MPI_SUCCESS && (assertions & MPI_MODE_NOCHECK) == 0; i++)
        result = announce_post(module, ranks[i]);
    free(ranks);
    return result;
}

static int end_exposure_if_done(mca_osc_weft_module_t* module, int* done) {
    OPAL_THREAD_LOCK(&module->mutex);
    const int result = module->posted ? MPI_SUCCESS : MPI_ERR_RMA_SYNC;
    /* Pairs with the atomic of announce_completion. */
    *done = __atomic_load_n(&module->state->completions, __ATOMIC_ACQUIRE) >= module->expected_completions;
    if (*done) module->posted = false;
    OPAL_THREAD_UNLOCK(&module->mutex);
    return result;
}

int mca_osc_weft_wait_for_origins(ompi_win_t* win) {
    for (unsigned polls = 0;; mca_osc_weft_poll(&polls)) {
        int done = 0;
        const int result = end_exposure_if_done(mca_osc_weft_module(win), &done);
        if (done || result != MPI_SUCCESS) return result;
    }
}

int mca_osc_weft_test(ompi_win_t* win, int* done) {
    opal_progress();
    return end_exposure_if_done(mca_osc_weft_module(win), done);
}
