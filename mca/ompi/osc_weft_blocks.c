/* Derived datatypes, through Open MPI's convertor. Listing blocks reads no memory, so it suits a target's. */
#include "osc_weft_blocks.h"

static void prepare_to_read(opal_convertor_t* convertor, const mca_osc_weft_buffer_t* buffer) {
    OBJ_CONSTRUCT(convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &buffer->type->super, buffer->count,
                                             (void*)(uintptr_t)buffer->address, 0, convertor);
}

void mca_osc_weft_advance(mca_osc_weft_blocks_t* blocks, size_t bytes) {
    blocks->address += bytes;
    blocks->length -= bytes;
    while (blocks->length == 0 && !blocks->is_plain) {
        if (blocks->next == blocks->count) {
            size_t length = 0;
            blocks->next = 0;
            blocks->count = sizeof blocks->batch / sizeof *blocks->batch;
            opal_convertor_raw(&blocks->convertor, blocks->batch, &blocks->count, &length);
            if (blocks->count == 0) return;
        }
        blocks->address = (uintptr_t)blocks->batch[blocks->next].iov_base;
        blocks->length = blocks->batch[blocks->next++].iov_len;
    }
}

void mca_osc_weft_open_blocks(mca_osc_weft_blocks_t* blocks, const mca_osc_weft_buffer_t* buffer) {
    blocks->is_plain = mca_osc_weft_is_plain(buffer);
    blocks->address = (uintptr_t)mca_osc_weft_plain_data(buffer);
    blocks->length = blocks->is_plain ? mca_osc_weft_length(buffer) : 0;
    if (blocks->is_plain) return;
    blocks->next = blocks->count = 0;
    prepare_to_read(&blocks->convertor, buffer);
    mca_osc_weft_advance(blocks, 0);
}

void mca_osc_weft_close_blocks(mca_osc_weft_blocks_t* blocks) {
    if (!blocks->is_plain) OBJ_DESTRUCT(&blocks->convertor);
}

int mca_osc_weft_pack(const mca_osc_weft_buffer_t* buffer, void* packed, size_t length) {
    opal_convertor_t convertor;
    prepare_to_read(&convertor, buffer);
    struct iovec piece = {packed, length};
    uint32_t pieces = 1;
    const int outcome = opal_convertor_pack(&convertor, &piece, &pieces, &length);
    OBJ_DESTRUCT(&convertor);
    return outcome < 0 ? MPI_ERR_TYPE : MPI_SUCCESS;
}

int mca_osc_weft_unpack(const mca_osc_weft_buffer_t* buffer, const void* packed, size_t length) {
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor, &buffer->type->super, buffer->count,
                                             (void*)(uintptr_t)buffer->address, 0, &convertor);
    struct iovec piece = {(void*)packed, length};
    uint32_t pieces = 1;
    const int outcome = opal_convertor_unpack(&convertor, &piece, &pieces, &length);
    OBJ_DESTRUCT(&convertor);
    return outcome < 0 ? MPI_ERR_TYPE : MPI_SUCCESS;
}
