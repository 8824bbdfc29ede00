/* From the address of data that the program has kept to weft's handle. */
#include <search.h>

#include "layer.h"

static int by_address(const void* first, const void* second) {
    const uintptr_t left = (uintptr_t)((const Kept*)first)->data;
    const uintptr_t right = (uintptr_t)((const Kept*)second)->data;
    return (left > right) - (left < right);
}

/* Data that has no address of its own gets its record's. */
const void* keep(Worker* worker, Kept kept) {
    Kept* record = malloc(sizeof *record);
    if (record == NULL) return NULL;
    *record = kept;
    if (kept.data == NULL) record->data = record;
    if (tsearch(record, &worker->kept, by_address) != NULL) return record->data;
    free(record);
    return NULL;
}

Kept take_kept(Worker* worker, const void* data) {
    Kept kept = {data, 0, 0};
    if (worker->arriving.handle != 0 && worker->arriving.data == data) {
        kept = worker->arriving;
        worker->arriving.handle = 0;
        return kept;
    }
    Kept** node = tfind(&kept, &worker->kept, by_address);
    if (node == NULL) return kept;
    Kept* record = *node;
    kept = *record;
    tdelete(record, &worker->kept, by_address);
    free(record);
    return kept;
}
