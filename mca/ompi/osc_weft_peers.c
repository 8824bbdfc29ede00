/* Each rank's card reaches all others when a window is created. It is read at the first use of that rank. */
#include "osc_weft_dynamic.h"

#include "ompi/mca/coll/coll.h"

typedef struct {
    const void* bytes;
    size_t length;
} packed_key_t;

static int pack_key(weft_region_t* region, packed_key_t* key) {
    if (region == NULL) return MPI_SUCCESS;
    return mca_osc_weft_error(weft_region_pack_key(region, &key->bytes, &key->length));
}

static mca_osc_weft_card_t* card_of(const mca_osc_weft_module_t* module, int rank) {
    return (mca_osc_weft_card_t*)(module->cards + rank * module->card_size);
}

/* Gives an error if any rank has one, and leaves the largest of all ranks' sizes in `size`. */
static int agree(ompi_communicator_t* comm, int result, size_t* size) {
    uint64_t values[] = {result != MPI_SUCCESS, *size};
    const int own = comm->c_coll->coll_allreduce(MPI_IN_PLACE, values, 2, MPI_UINT64_T, MPI_MAX, comm,
                                                 comm->c_coll->coll_allreduce_module);
    *size = values[1];
    result = mca_osc_weft_first_error(result, own);
    return mca_osc_weft_first_error(result, values[0] != 0 ? MPI_ERR_WIN : MPI_SUCCESS);
}

/* `result` is that of this rank's steps so far. `module` may be NULL after an error. */
int mca_osc_weft_exchange_cards(mca_osc_weft_module_t* module, ompi_communicator_t* comm, int unit,
                                int result) {
    packed_key_t state_key = {"", 0};
    packed_key_t key = {"", 0};
    if (result == MPI_SUCCESS) result = pack_key(mca_osc_weft_state_region(module->state), &state_key);
    if (result == MPI_SUCCESS) result = pack_key(module->memory.region, &key);
    size_t size = mca_osc_weft_whole_words(sizeof(mca_osc_weft_card_t) + state_key.length + key.length);
    result = agree(comm, result, &size);
    if (result != MPI_SUCCESS) return result;

    module->card_size = size;
    module->cards = calloc(module->ranks, size);
    module->used = calloc(module->ranks, sizeof *module->used);
    result = agree(comm, module->cards != NULL && module->used != NULL ? MPI_SUCCESS : MPI_ERR_NO_MEM, &size);
    if (result != MPI_SUCCESS) return result;

    mca_osc_weft_card_t* card = card_of(module, module->rank);
    *card = (mca_osc_weft_card_t){.base = (uintptr_t)module->memory.address,
                                  .size = module->is_dynamic ? 0 : module->memory.length,
                                  .state = (uintptr_t)module->state,
                                  .unit = unit,
                                  .state_key_length = state_key.length,
                                  .key_length = key.length};
    memcpy(card->keys, state_key.bytes, state_key.length);
    memcpy(card->keys + state_key.length, key.bytes, key.length);
    return comm->c_coll->coll_allgather(MPI_IN_PLACE, 0, MPI_BYTE, module->cards, (int)size, MPI_BYTE, comm,
                                        comm->c_coll->coll_allgather_module);
}

static void forget_keys(mca_osc_weft_peer_t* peer) {
    weft_key_destroy(peer->state_key);
    weft_key_destroy(peer->key);
    peer->state_key = peer->key = NULL;
}

int mca_osc_weft_connect(mca_osc_weft_module_t* module, int rank) {
    mca_osc_weft_peer_t* peer = &module->peers[rank];
    if (peer->endpoint != NULL) return MPI_SUCCESS;
    weft_endpoint_t* endpoint = mca_common_weft_endpoint(ompi_comm_peer_lookup(module->comm, rank));
    if (endpoint == NULL) return MPI_ERR_OTHER;

    const mca_osc_weft_card_t* card = card_of(module, rank);
    weft_context_t* context = mca_common_weft_context();
    weft_status_t status = weft_key_unpack(context, card->keys, card->state_key_length, &peer->state_key);
    if (status == WEFT_OK && card->key_length != 0)
        status = weft_key_unpack(context, card->keys + card->state_key_length, card->key_length, &peer->key);
    if (status != WEFT_OK) {
        const int result = mca_common_weft_error(status);
        forget_keys(peer);
        return result;
    }
    peer->endpoint = endpoint;
    peer->unit = card->unit;
    peer->base = card->base;
    peer->size = card->size;
    peer->state = card->state;
    peer->is_self = rank == module->rank;
    module->used[module->used_count] = rank;
    /* Pairs with mca_osc_weft_used_count. */
    __atomic_store_n(&module->used_count, module->used_count + 1, __ATOMIC_RELEASE);
    return MPI_SUCCESS;
}

void mca_osc_weft_close_peers(mca_osc_weft_module_t* module) {
    for (int i = 0; i < module->used_count; i++)
        mca_osc_weft_set_epoch(&module->peers[module->used[i]], MCA_OSC_WEFT_CLOSED);
    module->mode = MCA_OSC_WEFT_NO_ACCESS;
}

void mca_osc_weft_forget_peers(mca_osc_weft_module_t* module) {
    for (int i = 0; i < module->used_count; i++) {
        forget_keys(&module->peers[module->used[i]]);
        mca_osc_weft_forget_cache(&module->peers[module->used[i]]);
    }
    free(module->used);
    free(module->cards);
}
