/* MPI's predefined types and ops in weft's terms. */
#ifndef WEFT_ELEMENTS_H
#define WEFT_ELEMENTS_H

#include "weft_netmod.h"

typedef enum {
    MPIDI_WEFT_OTHER,
    MPIDI_WEFT_SIGNED,
    MPIDI_WEFT_UNSIGNED,
    MPIDI_WEFT_FLOATING
} MPIDI_WEFT_family_t;

static inline MPIDI_WEFT_family_t MPIDI_WEFT_family(MPI_Datatype type) {
    switch (type) {
    case MPI_CHAR: return CHAR_MIN < 0 ? MPIDI_WEFT_SIGNED : MPIDI_WEFT_UNSIGNED;
    case MPI_SIGNED_CHAR:
    case MPI_SHORT:
    case MPI_INT:
    case MPI_LONG:
    case MPI_LONG_LONG:
    case MPI_INT8_T:
    case MPI_INT16_T:
    case MPI_INT32_T:
    case MPI_INT64_T:
    case MPI_AINT:
    case MPI_OFFSET:
    case MPI_COUNT: return MPIDI_WEFT_SIGNED;
    case MPI_BYTE:
    case MPI_C_BOOL:
    case MPI_UNSIGNED_CHAR:
    case MPI_UNSIGNED_SHORT:
    case MPI_UNSIGNED:
    case MPI_UNSIGNED_LONG:
    case MPI_UNSIGNED_LONG_LONG:
    case MPI_UINT8_T:
    case MPI_UINT16_T:
    case MPI_UINT32_T:
    case MPI_UINT64_T: return MPIDI_WEFT_UNSIGNED;
    case MPI_FLOAT:
    case MPI_DOUBLE: return MPIDI_WEFT_FLOATING;
    case MPI_DATATYPE_NULL: return MPIDI_WEFT_OTHER;
    default: break;
    }
    /* Without Fortran these are all MPI_DATATYPE_NULL, so they cannot be cases. */
    /* NOLINTBEGIN(misc-redundant-expression) */
    if (type == MPI_INTEGER || type == MPI_INTEGER1 || type == MPI_INTEGER2 || type == MPI_INTEGER4 ||
        type == MPI_INTEGER8)
        return MPIDI_WEFT_SIGNED;
    if (type == MPI_REAL || type == MPI_DOUBLE_PRECISION || type == MPI_REAL4 || type == MPI_REAL8)
        return MPIDI_WEFT_FLOATING;
    /* NOLINTEND(misc-redundant-expression) */
    return MPIDI_WEFT_OTHER;
}

/* Fills in the op and the element. False if weft lacks either, or their combination. Among the combinations
 * that MPI defines, the type alone decides. So all updates of an element take the same route, which keeps
 * them atomic against each other and in order. */
static inline __attribute__((always_inline)) bool MPIDI_WEFT_describe(MPI_Op op, MPI_Datatype type,
                                                                      weft_atomic_t* atomic) {
    enum { WIDEST = 8 };
    /* One is added, so that the gaps mean that there is none. */
    static const uint8_t elements[][WIDEST + 1] = {
        [MPIDI_WEFT_SIGNED] =
            {[1] = WEFT_INT8 + 1, [2] = WEFT_INT16 + 1, [4] = WEFT_INT32 + 1, [8] = WEFT_INT64 + 1},
        [MPIDI_WEFT_UNSIGNED] =
            {[1] = WEFT_UINT8 + 1, [2] = WEFT_UINT16 + 1, [4] = WEFT_UINT32 + 1, [8] = WEFT_UINT64 + 1},
        [MPIDI_WEFT_FLOATING] = {[4] = WEFT_FLOAT + 1, [8] = WEFT_DOUBLE + 1}};
#define OP(name, weft_name) [MPI_##name - MPI_MAX] = (WEFT_ATOMIC_##weft_name + 1)
    static const uint8_t ops[] = {OP(SUM, ADD),          OP(REPLACE, SWAP),   OP(NO_OP, READ),
                                  OP(MIN, MIN),          OP(MAX, MAX),        OP(PROD, MULTIPLY),
                                  OP(BAND, AND),         OP(BOR, OR),         OP(BXOR, XOR),
                                  OP(LAND, LOGICAL_AND), OP(LOR, LOGICAL_OR), OP(LXOR, LOGICAL_XOR)};
#undef OP
    const MPIDI_WEFT_family_t family = MPIDI_WEFT_family(type);
    const unsigned width = MPIR_Datatype_get_basic_size(type);
    const unsigned index = (unsigned)op - MPI_MAX;
    if (width > WIDEST || elements[family][width] == 0 || index >= sizeof ops || ops[index] == 0)
        return false;
    atomic->op = ops[index] - 1;
    atomic->element = elements[family][width] - 1;
    return family != MPIDI_WEFT_FLOATING || atomic->op < WEFT_ATOMIC_AND;
}

static inline uint64_t MPIDI_WEFT_bits(const void* element, size_t width) {
    union {
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
    } value;
    if (likely(width == 8)) return memcpy(&value, element, 8), value.u64;
    if (width == 4) return memcpy(&value, element, 4), value.u32;
    if (width == 2) return memcpy(&value, element, 2), value.u16;
    return *(const uint8_t*)element;
}

#endif
