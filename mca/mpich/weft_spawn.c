/* The processes of other jobs, which spawn, connect and accept bring in. They have only the first VCI. */
#include "weft_netmod.h"

/* MPICH drops a table of processes without notice, and may meet them again. Their routes stay for good. */
typedef struct stranger {
    struct stranger* next;
    MPIDI_WEFT_route_t route;
} stranger_t;

static stranger_t* strangers; /* under MPICH's lock for dynamic processes */

static const MPIDI_WEFT_card_t* card_of(const MPIDI_av_entry_t* peer) {
    return peer->netmod.weft.routes->card;
}

/* Set from the end of a call or an answer until this thread's next step, the swap of the groups' cards. */
static _Thread_local bool is_introducing;

void MPIDI_WEFT_expect_introduction(uint64_t remote_gpid) {
    is_introducing = MPIDIU_GPID_GET_AVTID(remote_gpid) > 0;
}

/* MPICH asks about MPI_COMM_SELF where the answer must be short. But a door opens only while its process
 * makes progress, so the other group's ranks, which may call at any time, get the whole card. */
static int list_cards(MPIR_Comm* comm, int* sizes, char** cards) {
    const MPIDI_WEFT_card_t* door = NULL;
    const bool must_be_short = comm == MPIR_Process.comm_self && !is_introducing;
    is_introducing = false;
    const int result = must_be_short ? MPIDI_WEFT_open_door(&door) : MPI_SUCCESS;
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

/* NULL if memory ran out. */
static MPIDI_WEFT_route_t* route_to(const MPIDI_WEFT_card_t* head, const char* address) {
    for (stranger_t* known = strangers; known != NULL; known = known->next) {
        if (known->route.card->id == head->id) return &known->route;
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

/* The new ones get a table, which grows as they are found. No VCI's lock may be taken here: the holder of one
 * may be waiting for the lock that MPICH holds. */
int MPIDI_WEFT_upids_to_gpids(int size, int* remote_upid_size, char* remote_upids, uint64_t* remote_gpids) {
    const int* sizes = remote_upid_size;
    const char* cards = remote_upids;
    int table = -1;
    for (int i = 0; i < size; cards += sizes[i++]) {
        MPIDI_WEFT_card_t head = {0};
        if ((size_t)sizes[i] >= sizeof head) memcpy(&head, cards, sizeof head);
        if (MPIDI_WEFT_card_size(&head) != (size_t)sizes[i])
            return MPIDI_WEFT_fail(MPI_ERR_PORT, "the port name is damaged, or is not from an MPICH on weft");
        if (find_in_tables(head.id, &remote_gpids[i])) continue;
        MPIDI_WEFT_route_t* route = route_to(&head, cards + sizeof head);
        if (route == NULL) return MPIDI_WEFT_no_memory();
        if (table < 0) {
            MPIDIU_new_avt(size - i, &table);
            MPIDIU_get_av_table(table)->size = 0;
        }
        const int index = MPIDIU_get_av_table(table)->size++;
        MPIDIU_get_av(table, index).netmod.weft.routes = route;
        remote_gpids[i] = MPIDIU_GPID_CREATE(table, index);
    }
    return MPI_SUCCESS;
}

/* A door that has not opened by now has been given up on. */
static void close_route(const MPIDI_WEFT_route_t* route) {
    const bool is_in_vain = route->card->is_door && weft_endpoint_status(route->endpoint) == WEFT_IN_PROGRESS;
    const weft_op_params_t params = {.size = sizeof params, .flags = is_in_vain ? WEFT_OP_FORCE : 0};
    weft_request_t* request = NULL;
    MPIDI_WEFT_wait_at_end(weft_endpoint_close(route->endpoint, &params, &request), &request);
}

void MPIDI_WEFT_leave_other_jobs(void) {
    while (strangers != NULL) {
        stranger_t* stranger = strangers;
        if (stranger->route.endpoint != NULL) close_route(&stranger->route);
        strangers = stranger->next;
        MPL_free(stranger->route.card);
        MPL_free(stranger);
    }
}
