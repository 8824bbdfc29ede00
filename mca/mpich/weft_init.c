/* The netmod's start and end. */
#include "weft_netmod.h"

#include <sys/random.h>

#include "common_weft_params.h"

MPIDI_WEFT_state_t MPIDI_WEFT_state;

int MPIDI_WEFT_init_local(int* tag_bits) {
    MPIDI_WEFT_state_t* state = &MPIDI_WEFT_state;
    *tag_bits = MPIR_TAG_BITS_DEFAULT;
    *state = (MPIDI_WEFT_state_t){.request_words = mca_common_weft_request_words()};
    if (getentropy(&state->id, sizeof state->id) != 0) return MPIDI_WEFT_fail(MPI_ERR_OTHER, strerror(errno));

    const bool may_sleep =
        mca_common_weft_can_afford_wakeup((rlim_t)MPIR_Process.local_size * MPIDI_global.n_vcis);
    const weft_context_params_t job = {.size = sizeof job, .expected_endpoints = MPIR_Process.size};
    const weft_worker_params_t params = {.size = sizeof params,
                                         .thread_mode = WEFT_THREAD_SERIALIZED,
                                         .flags = may_sleep ? 0 : WEFT_WORKER_NO_WAKEUP};
    int result = MPIDI_WEFT_error(weft_context_create(&job, &state->context));
    if (result == MPI_SUCCESS) state->gpu_detector = mca_common_weft_gpu_detector(state->context);
    for (int vci = 0; vci < MPIDI_global.n_vcis && result == MPI_SUCCESS; vci++) {
        result = MPIDI_WEFT_error(weft_worker_create(state->context, &params, &state->channels[vci].worker));
        if (result == MPI_SUCCESS) result = MPIDI_WEFT_install_handlers(vci);
    }
    return result;
}

int MPIDI_WEFT_init_world(void) { return MPIDI_WEFT_meet_first_workers(); }

int MPIDI_WEFT_post_init(void) {
    return MPIDI_global.n_vcis > 1 ? MPIDI_WEFT_meet_other_workers() : MPI_SUCCESS;
}

void MPIDI_WEFT_wait_at_end(weft_status_t status, weft_request_t** request) {
    if (status != WEFT_IN_PROGRESS) return;
    while (weft_request_test(*request) == WEFT_IN_PROGRESS) {
        for (int vci = 0; vci < MPIDI_global.n_vcis; vci++)
            weft_worker_progress_or_yield(MPIDI_WEFT_worker(vci));
    }
    weft_request_free(*request);
}

/* On an endpoint of its own: closing it delivers the message, and waits for no send that the program has left
 * unmatched. */
static void tell(int rank, uint64_t tag) {
    const MPIDI_WEFT_card_t* card = MPIDIU_get_av(0, rank).netmod.weft.routes->card;
    weft_endpoint_t* endpoint = NULL;
    weft_request_t* request = NULL;
    if (weft_endpoint_create(MPIDI_WEFT_worker(0), card->address, card->length, NULL, &endpoint) != WEFT_OK)
        return;
    weft_tag_send(endpoint, NULL, 0, tag, 0, NULL, NULL);
    MPIDI_WEFT_wait_at_end(weft_endpoint_close(endpoint, NULL, &request), &request);
}

static weft_status_t listen_to(int rank, uint64_t tag, weft_request_t** request) {
    const weft_tag_filter_t filter = {.tag = tag, .tag_mask = UINT64_MAX};
    weft_endpoint_t* endpoint = NULL;
    if (MPIDI_WEFT_endpoint(&MPIDIU_get_av(0, rank), 0, &endpoint) != MPI_SUCCESS)
        return WEFT_ERR_UNREACHABLE;
    return weft_tag_recv_from(endpoint, NULL, 0, &filter, NULL, NULL, request);
}

/* Others may still need this rank's progress, which the launcher's barrier would not make. The receive comes
 * first, since a send to a rank that is past its budget waits for its match. */
static void wait_for_all_ranks(void) {
    const int64_t size = MPIR_Process.size;
    for (int64_t distance = 1; distance < size; distance *= 2) {
        const uint64_t tag = MPIDI_WEFT_tag(MPIDI_WEFT_END_CONTEXT, (int)distance);
        weft_request_t* request = NULL;
        const weft_status_t status =
            listen_to((int)((MPIR_Process.rank + size - distance) % size), tag, &request);
        tell((int)((MPIR_Process.rank + distance) % size), tag);
        MPIDI_WEFT_wait_at_end(status, &request);
    }
}

int MPIDI_WEFT_mpi_finalize_hook(void) {
    /* A program that only made sessions may never have met the others. */
    if (MPIDI_global.is_initialized) wait_for_all_ranks();
    MPIDI_WEFT_leave_other_jobs();
    MPIDI_WEFT_close_door();
    MPIDI_WEFT_state.is_ending = true;
    for (int vci = 0; vci < MPIDI_global.n_vcis; vci++) weft_worker_destroy(MPIDI_WEFT_worker(vci));
    weft_context_destroy(MPIDI_WEFT_state.context);
    MPIDI_WEFT_forget_world();
    return MPI_SUCCESS;
}
