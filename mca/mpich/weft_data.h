/* An MPI buffer as bytes. Data with gaps is packed whole: MPICH would walk its type from the start for each
 * piece, and cannot cut an element in two. */
#ifndef WEFT_DATA_H
#define WEFT_DATA_H

#include "weft_netmod.h"

typedef struct {
    char* address; /* of the first byte, if it is plain */
    size_t length;
    bool is_plain;
} MPIDI_WEFT_bytes_t;

static inline MPIDI_WEFT_bytes_t MPIDI_WEFT_bytes(const MPIDI_WEFT_buffer_t* buffer) {
    if (likely(HANDLE_IS_BUILTIN(buffer->type))) {
        return (MPIDI_WEFT_bytes_t){buffer->address,
                                    buffer->count * MPIR_Datatype_get_basic_size(buffer->type), true};
    }
    MPIR_Datatype* type = NULL;
    MPIR_Datatype_get_ptr(buffer->type, type);
    /* MPI_DATATYPE_NULL may go with a count of 0. */
    if (type == NULL) return (MPIDI_WEFT_bytes_t){NULL, 0, true};
    const size_t length = buffer->count * type->size;
    /* As integers, since MPI_BOTTOM is a null pointer. */
    return (MPIDI_WEFT_bytes_t){(char*)((uintptr_t)buffer->address + type->true_lb), length,
                                type->is_contig || length == 0};
}

/* Makes `bytes` plain. `packed` is then the caller's to free, and NULL if there was no need. */
static inline int MPIDI_WEFT_pack(const MPIDI_WEFT_buffer_t* buffer, MPIDI_WEFT_bytes_t* bytes,
                                  void** packed) {
    *packed = NULL;
    if (likely(bytes->is_plain)) return MPI_SUCCESS;
    *packed = bytes->address = MPL_malloc(bytes->length, MPL_MEM_BUFFER);
    if (*packed == NULL) return MPIDI_WEFT_no_memory();
    MPI_Aint length = 0;
    return MPIR_Typerep_pack(buffer->address, buffer->count, buffer->type, 0, *packed,
                             (MPI_Aint)bytes->length, &length);
}

/* The same for bytes that are yet to come. Unless `packed` is NULL, MPIDI_WEFT_unpack must follow. */
static inline int MPIDI_WEFT_stage(const MPIDI_WEFT_buffer_t* buffer, MPIDI_WEFT_bytes_t* bytes,
                                   void** packed) {
    *packed = NULL;
    if (likely(bytes->is_plain)) return MPI_SUCCESS;
    *packed = bytes->address = MPL_malloc(bytes->length, MPL_MEM_BUFFER);
    if (*packed == NULL) return MPIDI_WEFT_no_memory();
    MPIR_Datatype_add_ref_if_not_builtin(buffer->type); /* the program may free it meanwhile */
    return MPI_SUCCESS;
}

static inline int MPIDI_WEFT_unpack(const MPIDI_WEFT_buffer_t* buffer, void* packed, size_t length) {
    MPI_Aint taken = 0;
    int result = MPI_SUCCESS;
    if (length != 0)
        result = MPIR_Typerep_unpack(packed, (MPI_Aint)length, buffer->address, buffer->count, buffer->type,
                                     0, &taken);
    if (result == MPI_SUCCESS && (size_t)taken != length) result = MPIDI_WEFT_partial_element();
    MPL_free(packed);
    MPIR_Datatype_release_if_not_builtin(buffer->type);
    return result;
}

#endif
