/* The ranks of this job: their cards are exchanged at the start, and a route opens at its first use. */
#include "weft_netmod.h"

#include "mpidu_bc.h"

static MPIDI_WEFT_route_t* world; /* by rank, and then by VCI */

MPIDI_WEFT_card_t* MPIDI_WEFT_new_card(uint64_t id, bool is_door, const void* address, size_t length) {
    MPIDI_WEFT_card_t* card = MPL_malloc(sizeof *card + length, MPL_MEM_ADDRESS);
    if (card == NULL) return NULL;
    *card = (MPIDI_WEFT_card_t){id, (uint32_t)length, is_door};
    memcpy(card->address, address, length);
    return card;
}

/* `slot` has MPID_MAX_BC_SIZE bytes. */
static int write_card(int vci, MPIDI_WEFT_card_t* slot) {
    const void* address = NULL;
    size_t length = 0;
    const weft_status_t status = weft_worker_address(MPIDI_WEFT_worker(vci), &address, &length);
    if (status != WEFT_OK) return MPIDI_WEFT_error(status);
    if (sizeof *slot + length > MPID_MAX_BC_SIZE)
        return MPIDI_WEFT_fail(MPI_ERR_OTHER,
                               "the address is too long for MPICH; name fewer in WEFT_NET_DEVICES");
    *slot = (MPIDI_WEFT_card_t){MPIDI_WEFT_state.id, (uint32_t)length, false};
    memcpy(slot->address, address, length);
    return MPI_SUCCESS;
}

static int read_cards(int vci, const char* table, size_t stride) {
    for (size_t rank = 0; rank < (size_t)MPIR_Process.size; rank++) {
        const MPIDI_WEFT_card_t* card = (const MPIDI_WEFT_card_t*)(table + rank * stride);
        MPIDI_WEFT_route_t* route = &world[rank * MPIDI_global.n_vcis + vci];
        route->card = MPIDI_WEFT_new_card(card->id, false, card->address, card->length);
        if (route->card == NULL) return MPIDI_WEFT_no_memory();
    }
    return MPI_SUCCESS;
}

int MPIDI_WEFT_meet_first_workers(void) {
    world = MPL_calloc((size_t)MPIR_Process.size * MPIDI_global.n_vcis, sizeof *world, MPL_MEM_ADDRESS);
    if (world == NULL) return MPIDI_WEFT_no_memory();
    for (size_t rank = 0; rank < (size_t)MPIR_Process.size; rank++)
        MPIDIU_get_av(0, rank).netmod.weft.routes = &world[rank * MPIDI_global.n_vcis];

    uint64_t slot[MPID_MAX_BC_SIZE / sizeof(uint64_t)];
    MPIDI_WEFT_card_t* card = (MPIDI_WEFT_card_t*)slot;
    void* table = NULL;
    int stride = 0;
    int result = write_card(0, card);
    if (result != MPI_SUCCESS) return result;
    result = MPIDU_bc_table_create(MPIR_Process.rank, MPIR_Process.size, MPIR_Process.node_map, card,
                                   (int)MPIDI_WEFT_card_size(card), FALSE, FALSE, &table, &stride);
    if (result != MPI_SUCCESS) return result;
    result = read_cards(0, table, stride);
    return MPIDI_WEFT_first_error(result, MPIDU_bc_table_destroy());
}

/* These cards travel on the first VCI, which is quicker than the launcher. */
int MPIDI_WEFT_meet_other_workers(void) {
    char* table = MPL_calloc(MPIR_Process.size, MPID_MAX_BC_SIZE, MPL_MEM_ADDRESS);
    int result = table != NULL ? MPI_SUCCESS : MPIDI_WEFT_no_memory();
    for (int vci = 1; vci < MPIDI_global.n_vcis && result == MPI_SUCCESS; vci++) {
        MPIR_Errflag_t failure = MPIR_ERR_NONE;
        result = write_card(vci, (MPIDI_WEFT_card_t*)(table + (size_t)MPIR_Process.rank * MPID_MAX_BC_SIZE));
        if (result != MPI_SUCCESS) break;
        result = MPIR_Allgather_allcomm_auto(MPI_IN_PLACE, 0, MPI_BYTE, table, MPID_MAX_BC_SIZE, MPI_BYTE,
                                             MPIR_Process.comm_world, &failure);
        if (result == MPI_SUCCESS) result = read_cards(vci, table, MPID_MAX_BC_SIZE);
    }
    MPL_free(table);
    return result;
}

void MPIDI_WEFT_forget_world(void) {
    for (size_t i = 0; world != NULL && i < (size_t)MPIR_Process.size * MPIDI_global.n_vcis; i++)
        MPL_free(world[i].card);
    MPL_free(world);
    world = NULL;
}

int MPIDI_WEFT_open_route(MPIDI_av_entry_t* peer, int vci) {
    MPIDI_WEFT_route_t* route = &peer->netmod.weft.routes[vci];
    const MPIDI_WEFT_card_t* card = route->card;
    const uintptr_t rank = ((uintptr_t)peer - (uintptr_t)&MPIDIU_get_av(0, 0)) / sizeof *peer;
    char name[32] = "a process of another job";
    if (rank < (uintptr_t)MPIR_Process.size) (void)snprintf(name, sizeof name, "rank %d", (int)rank);
    const weft_endpoint_params_t params = {.size = sizeof params, .name = name};
    weft_worker_t* worker = MPIDI_WEFT_worker(vci);
    return MPIDI_WEFT_error(
        card->is_door ? weft_endpoint_connect(worker, (const struct sockaddr*)card->address, card->length,
                                              &params, &route->endpoint)
                      : weft_endpoint_create(worker, card->address, card->length, &params, &route->endpoint));
}
