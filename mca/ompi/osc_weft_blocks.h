/* The data of an MPI buffer, here or at a target, as a sequence of contiguous blocks. */
#ifndef OSC_WEFT_BLOCKS_H
#define OSC_WEFT_BLOCKS_H

#include "osc_weft.h"

#include "opal/datatype/opal_convertor.h"

#pragma GCC visibility push(hidden)

/* The address is an integer, since it may be another process's, or MPI_BOTTOM. */
typedef struct {
    uint64_t address;
    size_t count;
    ompi_datatype_t* type;
} mca_osc_weft_buffer_t;

typedef struct {
    uint64_t address; /* these two are what is left of the current block */
    size_t length;
    bool is_plain;
    uint32_t next;
    uint32_t count;
    struct iovec batch[64];
    opal_convertor_t convertor;
} mca_osc_weft_blocks_t;

static inline mca_osc_weft_buffer_t mca_osc_weft_bytes(const void* address, size_t length) {
    return (mca_osc_weft_buffer_t){(uintptr_t)address, length, MPI_BYTE};
}

static inline size_t mca_osc_weft_length(const mca_osc_weft_buffer_t* buffer) {
    return buffer->count * buffer->type->super.size;
}

static inline bool mca_osc_weft_is_plain(const mca_osc_weft_buffer_t* buffer) {
    return mca_common_weft_is_plain(buffer->count, buffer->type);
}

static inline char* mca_osc_weft_plain_data(const mca_osc_weft_buffer_t* buffer) {
    return (char*)(uintptr_t)(buffer->address + buffer->type->super.true_lb);
}

void mca_osc_weft_open_blocks(mca_osc_weft_blocks_t* blocks, const mca_osc_weft_buffer_t* buffer);
void mca_osc_weft_close_blocks(mca_osc_weft_blocks_t* blocks);

/* Moves on by at most the rest of the current block. The length is 0 only after the last one. */
void mca_osc_weft_advance(mca_osc_weft_blocks_t* blocks, size_t bytes);

/* The first `length` bytes of the buffer's data. */
int mca_osc_weft_pack(const mca_osc_weft_buffer_t* buffer, void* packed, size_t length);
int mca_osc_weft_unpack(const mca_osc_weft_buffer_t* buffer, const void* packed, size_t length);

#pragma GCC visibility pop

#endif
