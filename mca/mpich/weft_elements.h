/* MPI's predefined types and ops in weft's terms. */
#ifndef WEFT_ELEMENTS_H
#define WEFT_ELEMENTS_H

#include "weft_netmod.h"

#include "common_weft_elements.h"

static inline mca_common_weft_family_t MPIDI_WEFT_family(MPI_Datatype type) {
    switch (type) {
    case MPI_CHAR: return CHAR_MIN < 0 ? MCA_COMMON_WEFT_SIGNED : MCA_COMMON_WEFT_UNSIGNED;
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
    case MPI_COUNT: return MCA_COMMON_WEFT_SIGNED;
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
    case MPI_UINT64_T: return MCA_COMMON_WEFT_UNSIGNED;
    case MPI_FLOAT:
    case MPI_DOUBLE: return MCA_COMMON_WEFT_FLOATING;
    case MPI_DATATYPE_NULL: return MCA_COMMON_WEFT_OTHER;
    default: break;
    }
    /* Without Fortran these are all MPI_DATATYPE_NULL, so they cannot be cases. */
    /* NOLINTBEGIN(misc-redundant-expression) */
    if (type == MPI_INTEGER || type == MPI_INTEGER1 || type == MPI_INTEGER2 || type == MPI_INTEGER4 ||
        type == MPI_INTEGER8)
        return MCA_COMMON_WEFT_SIGNED;
    if (type == MPI_REAL || type == MPI_DOUBLE_PRECISION || type == MPI_REAL4 || type == MPI_REAL8)
        return MCA_COMMON_WEFT_FLOATING;
    /* NOLINTEND(misc-redundant-expression) */
    return MCA_COMMON_WEFT_OTHER;
}

/* Fills in the op and the element. False if weft lacks either, or their combination. Among the combinations
 * that MPI defines, the type alone decides. So all updates of an element take the same route, which keeps
 * them atomic against each other and in order. */
static inline __attribute__((always_inline)) bool MPIDI_WEFT_describe(MPI_Op op, MPI_Datatype type,
                                                                      weft_atomic_t* atomic) {
    /* One is added, so that the gaps mean that there is none. */
#define OP(name, weft_name) [MPI_##name - MPI_MAX] = (WEFT_ATOMIC_##weft_name + 1)
    static const uint8_t ops[] = {OP(SUM, ADD),          OP(REPLACE, SWAP),   OP(NO_OP, READ),
                                  OP(MIN, MIN),          OP(MAX, MAX),        OP(PROD, MULTIPLY),
                                  OP(BAND, AND),         OP(BOR, OR),         OP(BXOR, XOR),
                                  OP(LAND, LOGICAL_AND), OP(LOR, LOGICAL_OR), OP(LXOR, LOGICAL_XOR)};
#undef OP
    const mca_common_weft_family_t family = MPIDI_WEFT_family(type);
    const int element = mca_common_weft_element(family, MPIR_Datatype_get_basic_size(type));
    const unsigned index = (unsigned)op - MPI_MAX;
    if (element == MCA_COMMON_WEFT_NO_ELEMENT || index >= sizeof ops || ops[index] == 0) return false;
    atomic->op = ops[index] - 1;
    atomic->element = element;
    return family != MCA_COMMON_WEFT_FLOATING || atomic->op < WEFT_ATOMIC_AND;
}

#endif
