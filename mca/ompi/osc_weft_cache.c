/* An origin's copy of a peer's table of attachments. */
#include "osc_weft_dynamic.h"

typedef struct {
    uint64_t address;
    uint64_t length;
    size_t offset;   /* of its record */
    weft_key_t* key; /* unpacked at its first use */
} entry_t;

typedef struct mca_osc_weft_cache {
    char* records;
    size_t length;
    entry_t* entries; /* by address */
    size_t count;
} cache_t;

int mca_osc_weft_raise_flag(const mca_osc_weft_module_t* module, const mca_osc_weft_peer_t* peer,
                            size_t flag) {
    static const weft_atomic_t raise = {WEFT_ATOMIC_SWAP, WEFT_UINT8, 1, 0};
    const uint64_t flags = peer->base + offsetof(mca_osc_weft_directory_t, flags);
    const uint64_t address = flags + module->rank * sizeof(mca_osc_weft_flags_t) + flag;
    return mca_osc_weft_error(weft_atomic(peer->endpoint, &raise, NULL, address, peer->key, NULL, NULL));
}

static void empty(cache_t* cache) {
    for (size_t i = 0; i < cache->count; i++) weft_key_destroy(cache->entries[i].key);
    cache->count = cache->length = 0;
}

void mca_osc_weft_forget_cache(mca_osc_weft_peer_t* peer) {
    if (peer->cache == NULL) return;
    empty(peer->cache);
    free(peer->cache->records);
    free(peer->cache->entries);
    free(peer->cache);
}

/* The flag guards no data: the table is read under its lock. */
static void empty_if_out_of_date(mca_osc_weft_module_t* module, mca_osc_weft_peer_t* peer) {
    uint8_t* has_detached = &mca_osc_weft_directory(module)->flags[peer - module->peers].has_detached;
    if (__atomic_load_n(has_detached, __ATOMIC_RELAXED) == 0) return;
    __atomic_store_n(has_detached, 0, __ATOMIC_RELAXED);
    empty(peer->cache);
}

/* The number of entries that begin at or before the address. */
static size_t count_up_to(const cache_t* cache, uint64_t address) {
    size_t low = 0;
    for (size_t high = cache->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (cache->entries[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static entry_t* look_up(const cache_t* cache, uint64_t address) {
    const size_t count = count_up_to(cache, address);
    if (count == 0) return NULL;
    entry_t* entry = &cache->entries[count - 1];
    return address - entry->address < entry->length ? entry : NULL;
}

static const mca_osc_weft_record_t* record_at(const cache_t* cache, size_t offset) {
    return (const mca_osc_weft_record_t*)(cache->records + offset);
}

static void index_up_to(cache_t* cache, size_t length) {
    while (cache->length < length) {
        const mca_osc_weft_record_t* record = record_at(cache, cache->length);
        if (record->length != 0) {
            const size_t place = count_up_to(cache, record->address);
            entry_t* entry = &cache->entries[place];
            memmove(entry + 1, entry, (cache->count++ - place) * sizeof *entry);
            *entry = (entry_t){record->address, record->length, cache->length, NULL};
        }
        cache->length += mca_osc_weft_record_size(record->key_length);
    }
}

static bool make_room(cache_t* cache, size_t length) {
    char* records = realloc(cache->records, length);
    if (records != NULL) cache->records = records;
    entry_t* entries = realloc(cache->entries, length / sizeof(mca_osc_weft_record_t) * sizeof *entries);
    if (entries != NULL) cache->entries = entries;
    return records != NULL && entries != NULL;
}

static int read_from(mca_osc_weft_peer_t* peer, void* buffer, size_t length, uint64_t address,
                     const weft_key_t* key) {
    const int result = mca_osc_weft_error(weft_get(peer->endpoint, buffer, length, address, key, NULL, NULL));
    return mca_osc_weft_first_error(result, mca_osc_weft_drain(peer));
}

static int read_new_records(mca_osc_weft_module_t* module, mca_osc_weft_peer_t* peer) {
    cache_t* cache = peer->cache;
    mca_osc_weft_table_t table;
    /* A detachment may have come just before the lock, and moved the records. */
    empty_if_out_of_date(module, peer);
    int result = mca_osc_weft_raise_flag(module, peer, offsetof(mca_osc_weft_flags_t, has_read));
    if (result == MPI_SUCCESS) result = read_from(peer, &table, sizeof table, peer->base, peer->key);
    if (result != MPI_SUCCESS || table.length <= cache->length) return result;
    if (!make_room(cache, table.length)) return MPI_ERR_NO_MEM;

    weft_key_t* key = NULL;
    result =
        mca_osc_weft_error(weft_key_unpack(mca_common_weft_context(), table.key, table.key_length, &key));
    if (result != MPI_SUCCESS) return result;
    result = read_from(peer, cache->records + cache->length, table.length - cache->length,
                       table.address + cache->length, key);
    weft_key_destroy(key);
    if (result == MPI_SUCCESS) index_up_to(cache, table.length);
    return result;
}

static int refresh(mca_osc_weft_module_t* module, mca_osc_weft_peer_t* peer) {
    int result = mca_osc_weft_acquire(peer, MCA_OSC_WEFT_LOCK(directory_lock), false);
    if (result != MPI_SUCCESS) return result;
    result = read_new_records(module, peer);
    return mca_osc_weft_first_error(result,
                                    mca_osc_weft_release(peer, MCA_OSC_WEFT_LOCK(directory_lock), false));
}

int mca_osc_weft_find_attachment(mca_osc_weft_module_t* module, mca_osc_weft_peer_t* peer, uint64_t address,
                                 size_t* length, const weft_key_t** key) {
    if (peer->cache == NULL) peer->cache = calloc(1, sizeof *peer->cache);
    if (peer->cache == NULL) return MPI_ERR_NO_MEM;
    empty_if_out_of_date(module, peer);
    entry_t* entry = look_up(peer->cache, address);
    if (entry == NULL) {
        const int result = refresh(module, peer);
        if (result != MPI_SUCCESS) return result;
        entry = look_up(peer->cache, address);
        if (entry == NULL) return MPI_ERR_RMA_RANGE;
    }
    if (entry->key == NULL) {
        const mca_osc_weft_record_t* record = record_at(peer->cache, entry->offset);
        const weft_status_t status =
            weft_key_unpack(mca_common_weft_context(), record->key, record->key_length, &entry->key);
        if (status != WEFT_OK) return mca_common_weft_error(status);
    }
    const size_t rest = entry->address + entry->length - address;
    if (*length > rest) *length = rest;
    *key = entry->key;
    return MPI_SUCCESS;
}
