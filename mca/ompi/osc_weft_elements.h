/* MPI's predefined types and ops in weft's terms. */
#ifndef OSC_WEFT_ELEMENTS_H
#define OSC_WEFT_ELEMENTS_H

#include "osc_weft.h"

enum { MCA_OSC_WEFT_UNKNOWN = -1 };

/* A weft_element_t, or UNKNOWN. The op has no say in this, so all accesses to an element take the same route,
 * and are atomic against each other. */
static inline int mca_osc_weft_element(const ompi_datatype_t* predefined) {
    enum { OTHER, SIGNED, UNSIGNED, FLOATING, KINDS, WIDEST = 8 };
#define KIND(name, kind) [OMPI_OP_BASE_TYPE_##name] = (kind)
    static const uint8_t kinds[OMPI_OP_BASE_TYPE_MAX] = {KIND(INT8_T, SIGNED),
                                                         KIND(INT16_T, SIGNED),
                                                         KIND(INT32_T, SIGNED),
                                                         KIND(INT64_T, SIGNED),
                                                         KIND(LONG, SIGNED),
                                                         KIND(WCHAR, SIGNED),
                                                         KIND(INTEGER, SIGNED),
                                                         KIND(INTEGER1, SIGNED),
                                                         KIND(INTEGER2, SIGNED),
                                                         KIND(INTEGER4, SIGNED),
                                                         KIND(INTEGER8, SIGNED),
                                                         KIND(UINT8_T, UNSIGNED),
                                                         KIND(UINT16_T, UNSIGNED),
                                                         KIND(UINT32_T, UNSIGNED),
                                                         KIND(UINT64_T, UNSIGNED),
                                                         KIND(UNSIGNED_LONG, UNSIGNED),
                                                         KIND(BYTE, UNSIGNED),
                                                         KIND(BOOL, UNSIGNED),
                                                         KIND(LOGICAL, UNSIGNED),
                                                         KIND(FLOAT, FLOATING),
                                                         KIND(DOUBLE, FLOATING),
                                                         KIND(REAL, FLOATING),
                                                         KIND(REAL4, FLOATING),
                                                         KIND(REAL8, FLOATING),
                                                         KIND(DOUBLE_PRECISION, FLOATING)};
#undef KIND
    /* One is added, so that the gaps mean UNKNOWN. */
    static const uint8_t elements[KINDS][WIDEST + 1] = {
        [SIGNED] = {[1] = WEFT_INT8 + 1, [2] = WEFT_INT16 + 1, [4] = WEFT_INT32 + 1, [8] = WEFT_INT64 + 1},
        [UNSIGNED] =
            {[1] = WEFT_UINT8 + 1, [2] = WEFT_UINT16 + 1, [4] = WEFT_UINT32 + 1, [8] = WEFT_UINT64 + 1},
        [FLOATING] = {[4] = WEFT_FLOAT + 1, [8] = WEFT_DOUBLE + 1}};
    const int index = ompi_op_ddt_map[predefined->id];
    if (index < 0 || predefined->super.size > WIDEST) return MCA_OSC_WEFT_UNKNOWN;
    return elements[kinds[index]][predefined->super.size] - 1;
}

/* Fills in the op and the element. False if weft lacks either, or their combination. */
static inline __attribute__((always_inline)) bool mca_osc_weft_translate(const ompi_op_t* op,
                                                                         const ompi_datatype_t* predefined,
                                                                         weft_atomic_t* atomic) {
#define OP(name, weft_name) [OMPI_OP_BASE_FORTRAN_##name] = (WEFT_ATOMIC_##weft_name + 1)
    static const uint8_t ops[OMPI_OP_BASE_FORTRAN_OP_MAX] = {
        OP(SUM, ADD),  OP(REPLACE, SWAP),     OP(NO_OP, READ),     OP(MIN, MIN),
        OP(MAX, MAX),  OP(PROD, MULTIPLY),    OP(BAND, AND),       OP(BOR, OR),
        OP(BXOR, XOR), OP(LAND, LOGICAL_AND), OP(LOR, LOGICAL_OR), OP(LXOR, LOGICAL_XOR)};
#undef OP
    const unsigned index = op->o_f_to_c_index;
    const int element = mca_osc_weft_element(predefined);
    if (index >= sizeof ops || ops[index] == 0 || element == MCA_OSC_WEFT_UNKNOWN) return false;
    atomic->op = ops[index] - 1;
    atomic->element = element;
    return atomic->op < WEFT_ATOMIC_AND || (element != WEFT_DOUBLE && element != WEFT_FLOAT);
}

static inline uint64_t mca_osc_weft_bits(const void* element, size_t width) {
    union {
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
    } value;
    if (OPAL_LIKELY(width == 8)) return memcpy(&value, element, 8), value.u64;
    if (width == 4) return memcpy(&value, element, 4), value.u32;
    if (width == 2) return memcpy(&value, element, 2), value.u16;
    return *(const uint8_t*)element;
}

#endif
