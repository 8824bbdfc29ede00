/* Dynamic windows. Each attachment is a region, listed with its key in the owner's table. An origin reads the
 * table when it meets an address that it does not know, and keeps it until the owner says that something was
 * detached. So an access to a known attachment costs no more round trips than one to any other window. */
#ifndef OSC_WEFT_DYNAMIC_H
#define OSC_WEFT_DYNAMIC_H

#include "osc_weft.h"

#pragma GCC visibility push(hidden)

/* A table is a sequence of these, each padded to whole words. Between detachments it grows at its end. */
typedef struct {
    uint64_t address;
    uint64_t length;
    weft_region_t* region; /* for the owner; NULL if the length is 0 */
    uint64_t key_length;
    char key[];
} mca_osc_weft_record_t;

enum { MCA_OSC_WEFT_TABLE_KEY_ROOM = 488 };

typedef struct {
    uint64_t address;
    uint64_t length; /* of its records */
    uint64_t key_length;
    char key[MCA_OSC_WEFT_TABLE_KEY_ROOM];
} mca_osc_weft_table_t;

/* What a rank and one other note about each other. The other sets a flag, and the owner clears it. */
typedef struct {
    uint8_t has_read;     /* the other holds a copy of the owner's table */
    uint8_t has_detached; /* the owner's copy of the other's table is out of date */
} mca_osc_weft_flags_t;

/* It stays in one place while the table moves. */
typedef struct {
    mca_osc_weft_table_t table;
    mca_osc_weft_flags_t flags[]; /* by rank */
} mca_osc_weft_directory_t;

static inline size_t mca_osc_weft_directory_size(const mca_osc_weft_module_t* module) {
    return sizeof(mca_osc_weft_directory_t) + module->ranks * sizeof(mca_osc_weft_flags_t);
}

static inline mca_osc_weft_directory_t* mca_osc_weft_directory(const mca_osc_weft_module_t* module) {
    return module->memory.address;
}

static inline size_t mca_osc_weft_record_size(size_t key_length) {
    return sizeof(mca_osc_weft_record_t) + mca_osc_weft_whole_words(key_length);
}

/* osc_weft_attach.c */
int mca_osc_weft_attach(ompi_win_t* win, void* base, size_t size);
int mca_osc_weft_detach(ompi_win_t* win, const void* base);
void mca_osc_weft_detach_all(mca_osc_weft_module_t* module);

/* osc_weft_cache.c */

/* Sets one of this rank's flags in the peer's directory, by the next flush. */
int mca_osc_weft_raise_flag(const mca_osc_weft_module_t* module, const mca_osc_weft_peer_t* peer,
                            size_t flag);

/* The key of the attachment that holds `address`, with `length` cut to its end. The caller holds the cache's
 * mutex for as long as it uses the key. */
int mca_osc_weft_find_attachment(mca_osc_weft_module_t* module, mca_osc_weft_peer_t* peer, uint64_t address,
                                 size_t* length, const weft_key_t** key);
void mca_osc_weft_forget_cache(mca_osc_weft_peer_t* peer);

#pragma GCC visibility pop

#endif
