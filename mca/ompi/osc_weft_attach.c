/* The owner's side of a dynamic window. Its exclusive lock on its own directory also keeps threads apart. */
#include "osc_weft_dynamic.h"

static mca_osc_weft_record_t* record_at(const mca_osc_weft_module_t* module, size_t offset) {
    if (module->table.address == NULL || offset == mca_osc_weft_directory(module)->table.length) return NULL;
    return (mca_osc_weft_record_t*)((char*)module->table.address + offset);
}

static size_t offset_after(const mca_osc_weft_module_t* module, const mca_osc_weft_record_t* record) {
    return (const char*)record - (const char*)module->table.address +
           mca_osc_weft_record_size(record->key_length);
}

static mca_osc_weft_record_t* record_after(const mca_osc_weft_module_t* module,
                                           const mca_osc_weft_record_t* record) {
    return record_at(module, offset_after(module, record));
}

static int connect_to(mca_osc_weft_module_t* module, int rank) {
    OPAL_THREAD_LOCK(&module->mutex);
    const int result = mca_osc_weft_connect(module, rank);
    OPAL_THREAD_UNLOCK(&module->mutex);
    return result;
}

static int lock_directory(mca_osc_weft_module_t* module) {
    if (!module->is_dynamic) return MPI_ERR_RMA_FLAVOR;
    const int result = connect_to(module, module->rank);
    if (result != MPI_SUCCESS) return result;
    return mca_osc_weft_acquire(&module->peers[module->rank], MCA_OSC_WEFT_LOCK(directory_lock), true);
}

static int unlock_directory(mca_osc_weft_module_t* module, int result) {
    return mca_osc_weft_first_error(
        result, mca_osc_weft_release(&module->peers[module->rank], MCA_OSC_WEFT_LOCK(directory_lock), true));
}

static int make_room(mca_osc_weft_module_t* module, size_t bytes) {
    enum { SMALLEST_TABLE = 4096 };
    mca_osc_weft_table_t* table = &mca_osc_weft_directory(module)->table;
    if (table->length + bytes <= module->table.length) return MPI_SUCCESS;
    mca_osc_weft_memory_t larger = {0};
    const void* key = NULL;
    size_t key_length = 0;
    int result = mca_osc_weft_private_memory(&larger, 2 * (table->length + bytes) + SMALLEST_TABLE);
    if (result == MPI_SUCCESS)
        result = mca_osc_weft_error(weft_region_pack_key(larger.region, &key, &key_length));
    if (result == MPI_SUCCESS && key_length > sizeof table->key) result = MPI_ERR_INTERN;
    if (result != MPI_SUCCESS) {
        mca_osc_weft_release_memory(&larger);
        return result;
    }
    if (table->length != 0) memcpy(larger.address, module->table.address, table->length);
    mca_osc_weft_release_memory(&module->table);
    module->table = larger;
    table->address = (uintptr_t)larger.address;
    table->key_length = key_length;
    memcpy(table->key, key, key_length);
    return MPI_SUCCESS;
}

static int add_record(mca_osc_weft_module_t* module, const mca_osc_weft_memory_t* memory) {
    const uint64_t address = (uintptr_t)memory->address;
    for (mca_osc_weft_record_t* other = record_at(module, 0); other != NULL;
         other = record_after(module, other)) {
        if (address < other->address + other->length && other->address < address + memory->length &&
            memory->length != 0 && other->length != 0)
            return MPI_ERR_RMA_ATTACH;
    }
    const void* key = "";
    size_t key_length = 0;
    int result = MPI_SUCCESS;
    if (memory->region != NULL)
        result = mca_osc_weft_error(weft_region_pack_key(memory->region, &key, &key_length));
    if (result == MPI_SUCCESS) result = make_room(module, mca_osc_weft_record_size(key_length));
    if (result != MPI_SUCCESS) return result;

    mca_osc_weft_table_t* table = &mca_osc_weft_directory(module)->table;
    mca_osc_weft_record_t* record = (mca_osc_weft_record_t*)((char*)module->table.address + table->length);
    *record = (mca_osc_weft_record_t){address, memory->length, memory->region, key_length};
    memcpy(record->key, key, key_length);
    table->length += mca_osc_weft_record_size(key_length);
    return MPI_SUCCESS;
}

int mca_osc_weft_attach(ompi_win_t* win, void* base, size_t size) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    /* Open MPI passes a negative size on. */
    if (size > PTRDIFF_MAX) return MPI_ERR_SIZE;
    int result = lock_directory(module);
    if (result != MPI_SUCCESS) return result;
    mca_osc_weft_memory_t memory = {0};
    result = mca_osc_weft_borrow_memory(&memory, base, size);
    if (result == MPI_SUCCESS) result = add_record(module, &memory);
    if (result != MPI_SUCCESS) mca_osc_weft_release_memory(&memory);
    return unlock_directory(module, result);
}

/* Once this returns, the program may attach the same addresses again, and tell an origin so. */
static int tell_readers(mca_osc_weft_module_t* module) {
    int result = MPI_SUCCESS;
    bool told = false;
    for (int rank = 0; rank < module->ranks; rank++) {
        uint8_t* has_read = &mca_osc_weft_directory(module)->flags[rank].has_read;
        if (*has_read == 0) continue;
        *has_read = 0;
        told = true;
        int own = connect_to(module, rank);
        if (own == MPI_SUCCESS)
            own = mca_osc_weft_raise_flag(module, &module->peers[rank],
                                          offsetof(mca_osc_weft_flags_t, has_detached));
        result = mca_osc_weft_first_error(result, own);
    }
    return told ? mca_osc_weft_first_error(result, mca_osc_weft_drain_all()) : result;
}

static int remove_record(mca_osc_weft_module_t* module, uint64_t address) {
    mca_osc_weft_table_t* table = &mca_osc_weft_directory(module)->table;
    for (mca_osc_weft_record_t* record = record_at(module, 0); record != NULL;
         record = record_after(module, record)) {
        if (record->address != address) continue;
        weft_region_destroy(record->region);
        const size_t size = mca_osc_weft_record_size(record->key_length);
        memmove(record, (char*)record + size, table->length - offset_after(module, record));
        table->length -= size;
        return tell_readers(module);
    }
    return MPI_ERR_BASE;
}

int mca_osc_weft_detach(ompi_win_t* win, const void* base) {
    mca_osc_weft_module_t* module = mca_osc_weft_module(win);
    const int result = lock_directory(module);
    return result == MPI_SUCCESS ? unlock_directory(module, remove_record(module, (uintptr_t)base)) : result;
}

void mca_osc_weft_detach_all(mca_osc_weft_module_t* module) {
    for (mca_osc_weft_record_t* record = record_at(module, 0); record != NULL;
         record = record_after(module, record)) {
        weft_region_destroy(record->region);
    }
    mca_osc_weft_release_memory(&module->table);
}
