/* The processes of other jobs, for spawn, connect and accept. All of this is on the first VCI. */
#include "weft_netmod.h"

/* MPICH drops a table of processes without notice, and may meet them again. Their routes stay until the end.
 */
typedef struct stranger {
    struct stranger* next;
    MPIDI_WEFT_route_t route;
} stranger_t;

static stranger_t* strangers;

static const MPIDI_WEFT_card_t* card_of(const MPIDI_av_entry_t* peer) {
    return peer->netmod.weft.routes->card;
}

/* MPICH asks about MPI_COMM_SELF where the answer must be short. */
static int list_cards(MPIR_Comm* comm, int* sizes, char** cards) {
    const MPIDI_WEFT_card_t* door = NULL;
    const int result = comm == MPIR_Process.comm_self ? MPIDI_WEFT_open_door(&door) : MPI_SUCCESS;
    if (result != MPI_SUCCESS) return result;
    size_t total = 0;
    for (int rank = 0; rank < comm->local_size; rank++) {
        const MPIDI_WEFT_card_t* card = door != NULL ? door : card_of(MPIDIU_comm_rank_to_av(comm, rank));
        sizes[rank] = (int)MPIDI_WEFT_card_size(card);
        char* longer = MPL_realloc(*cards, total + sizes[rank], MPL_MEM_ADDRESS);
        if (longer == NULL) return MPIDI_WEFT_no_memory();
        *cards = longer;
        memcpy(longer + total, card, sizes[rank]);
        total += sizes[rank];
    }
    return MPI_SUCCESS;
}

int MPIDI_WEFT_get_local_upids(MPIR_Comm* comm, int** local_upid_size, char** local_upids) {
    *local_upids = NULL;
    *local_upid_size = MPL_calloc(comm->local_size, sizeof(int), MPL_MEM_ADDRESS);
    if (*local_upid_size == NULL) return MPIDI_WEFT_no_memory();
    MPIDI_WEFT_lock(0);
    const int result = list_cards(comm, *local_upid_size, local_upids);
    MPIDI_WEFT_unlock(0);
    return result;
}

static bool find_in_tables(uint64_t id, uint64_t* gpid) {
    for (int table = 0; table < MPIDIU_get_n_avts(); table++) {
        for (int index = 0; MPIDIU_get_av_table(table) != NULL && index < MPIDIU_get_avt_size(table);
             index++) {
            if (card_of(&MPIDIU_get_av(table, index))->id != id) continue;
            *gpid = MPIDIU_GPID_CREATE(table, index);
            return true;
        }
    }
    return false;
}

/* NULL if memory ran out. A route that has failed gets another chance. */
static MPIDI_WEFT_route_t* route_to(const MPIDI_WEFT_card_t* head, const char* address) {
    for (stranger_t* known = strangers; known != NULL; known = known->next) {
        weft_endpoint_t* endpoint = known->route.endpoint;
        if (known->route.card->id == head->id &&
            (endpoint == NULL || weft_endpoint_status(endpoint) >= WEFT_OK))
            return &known->route;
    }
    stranger_t* stranger = MPL_malloc(sizeof *stranger, MPL_MEM_ADDRESS);
    MPIDI_WEFT_card_t* card = MPIDI_WEFT_new_card(head->id, head->is_door, address, head->length);
    if (stranger == NULL || card == NULL) {
        MPL_free(stranger);
        MPL_free(card);
        return NULL;
    }
    *stranger = (stranger_t){strangers, {NULL, card}};
    strangers = stranger;
    return &stranger->route;
}

/* The new ones get a table, which grows as they are found. */
static int look_up(int count, const int* sizes, const char* cards, uint64_t* gpids) {
    int table = -1;
    for (int i = 0; i < count; cards += sizes[i++]) {
        MPIDI_WEFT_card_t head = {0};
        if ((size_t)sizes[i] >= sizeof head) memcpy(&head, cards, sizeof head);
        if (MPIDI_WEFT_card_size(&head) != (size_t)sizes[i])
            return MPIDI_WEFT_fail(MPI_ERR_PORT, "the port name is damaged, or is not from an MPICH on weft");
        if (find_in_tables(head.id, &gpids[i])) continue;
        MPIDI_WEFT_route_t* route = route_to(&head, cards + sizeof head);
        if (route == NULL) return MPIDI_WEFT_no_memory();
        if (table < 0) {
            MPIDIU_new_avt(count - i, &table);
            MPIDIU_get_av_table(table)->size = 0;
        }
        const int index = MPIDIU_get_av_table(table)->size++;
        MPIDIU_get_av(table, index).netmod.weft.routes = route;
        gpids[i] = MPIDIU_GPID_CREATE(table, index);
    }
    return MPI_SUCCESS;
}

int MPIDI_WEFT_upids_to_gpids(int size, int* remote_upid_size, char* remote_upids, uint64_t* remote_gpids) {
    MPIDI_WEFT_lock(0);
    const int result = look_up(size, remote_upid_size, remote_upids, remote_gpids);
    MPIDI_WEFT_unlock(0);
    return result;
}

void MPIDI_WEFT_leave_other_jobs(void) {
    while (strangers != NULL) {
        stranger_t* stranger = strangers;
        weft_request_t* request = NULL;
        if (stranger->route.endpoint != NULL)
            MPIDI_WEFT_finish(weft_endpoint_close(stranger->route.endpoint, NULL, &request), &request);
        strangers = stranger->next;
        MPL_free(stranger->route.card);
        MPL_free(stranger);
    }
}

/* ---- The two messages between the leaders: a call, and its answer ---- */

/* Whom this thread has just called. MPICH's arguments do not tell a wait for a call from one for an answer.
 */
static _Thread_local MPIDI_WEFT_route_t* called;

/* With the lock held. Other threads and non-blocking collectives go on meanwhile. */
static int wait_for(weft_status_t status, weft_request_t* request, int timeout) {
    const double start = PMPI_Wtime();
    int result = MPI_SUCCESS;
    while (status == WEFT_IN_PROGRESS) {
        result = MPIDI_WEFT_first_error(result, MPIDI_WEFT_poll_all(0));
        if (result != MPI_SUCCESS || (timeout > 0 && PMPI_Wtime() - start > timeout))
            weft_request_cancel(request);
        status = weft_request_test(request);
    }
    if (status != WEFT_OK && result == MPI_SUCCESS) {
        result = MPIDI_WEFT_fail(MPI_ERR_PORT,
                                 status == WEFT_ERR_CANCELED
                                     ? "the other side did not turn up in time; raise the info key timeout"
                                     : weft_last_error());
    }
    weft_request_free(request);
    return result;
}

int MPIDI_WEFT_dynamic_send(uint64_t remote_gpid, int tag, const void* buf, int size, int timeout) {
    MPIDI_av_entry_t* peer =
        &MPIDIU_get_av(MPIDIU_GPID_GET_AVTID(remote_gpid), MPIDIU_GPID_GET_LPID(remote_gpid));
    const bool is_answer = size == sizeof(MPIR_Context_id_t);
    weft_endpoint_t* endpoint = NULL;
    MPIDI_WEFT_lock(0);
    int result = MPIDI_WEFT_endpoint(peer, 0, &endpoint);
    if (result == MPI_SUCCESS) {
        const int context = is_answer ? MPIDI_WEFT_ACCEPT_CONTEXT : MPIDI_WEFT_CONNECT_CONTEXT;
        weft_request_t* request = NULL;
        const weft_status_t status = weft_tag_send(endpoint, buf, size, MPIDI_WEFT_tag(context, tag),
                                                   (uint32_t)MPIDI_WEFT_state.id, NULL, &request);
        result = wait_for(status, request, timeout);
    }
    MPIDI_WEFT_unlock(0);
    called = result == MPI_SUCCESS && !is_answer ? peer->netmod.weft.routes : NULL;
    return result;
}

int MPIDI_WEFT_dynamic_recv(int tag, void* buf, int size, int timeout) {
    const MPIDI_WEFT_route_t* server = called;
    weft_request_t* request = NULL;
    weft_status_t status = WEFT_OK;
    called = NULL;
    MPIDI_WEFT_lock(0);
    if (server != NULL) {
        const weft_tag_filter_t answer = {MPIDI_WEFT_tag(MPIDI_WEFT_ACCEPT_CONTEXT, tag), UINT64_MAX,
                                          (uint32_t)server->card->id, UINT32_MAX};
        status = weft_tag_recv_from(server->endpoint, buf, size, &answer, NULL, NULL, &request);
    } else {
        const weft_tag_filter_t call = {MPIDI_WEFT_tag(MPIDI_WEFT_CONNECT_CONTEXT, tag), UINT64_MAX, 0, 0};
        status = weft_tag_recv(MPIDI_WEFT_worker(0), buf, size, &call, NULL, NULL, &request);
    }
    const int result = wait_for(status, request, timeout);
    MPIDI_WEFT_unlock(0);
    return result;
}
