/* MPI's predefined types and ops in weft's terms. */
#ifndef OSC_WEFT_ELEMENTS_H
#define OSC_WEFT_ELEMENTS_H

#include "osc_weft.h"

#include "common_weft_elements.h"

/* A weft_element_t, or NO_ELEMENT. The op has no say in this, so all accesses to an element take the same
 * route, and are atomic against each other. */
static inline int mca_osc_weft_element(const ompi_datatype_t* predefined) {
#define TYPE(name, family) [OMPI_OP_BASE_TYPE_##name] = MCA_COMMON_WEFT_##family
    static const uint8_t families[OMPI_OP_BASE_TYPE_MAX] = {TYPE(INT8_T, SIGNED),
                                                            TYPE(INT16_T, SIGNED),
                                                            TYPE(INT32_T, SIGNED),
                                                            TYPE(INT64_T, SIGNED),
                                                            TYPE(LONG, SIGNED),
                                                            TYPE(WCHAR, SIGNED),
                                                            TYPE(INTEGER, SIGNED),
                                                            TYPE(INTEGER1, SIGNED),
                                                            TYPE(INTEGER2, SIGNED),
                                                            TYPE(INTEGER4, SIGNED),
                                                            TYPE(INTEGER8, SIGNED),
                                                            TYPE(UINT8_T, UNSIGNED),
                                                            TYPE(UINT16_T, UNSIGNED),
                                                            TYPE(UINT32_T, UNSIGNED),
                                                            TYPE(UINT64_T, UNSIGNED),
                                                            TYPE(UNSIGNED_LONG, UNSIGNED),
                                                            TYPE(BYTE, UNSIGNED),
                                                            TYPE(BOOL, UNSIGNED),
                                                            TYPE(LOGICAL, UNSIGNED),
                                                            TYPE(FLOAT, FLOATING),
                                                            TYPE(DOUBLE, FLOATING),
                                                            TYPE(REAL, FLOATING),
                                                            TYPE(REAL4, FLOATING),
                                                            TYPE(REAL8, FLOATING),
                                                            TYPE(DOUBLE_PRECISION, FLOATING)};
#undef TYPE
    const int index = ompi_op_ddt_map[predefined->id];
    return index < 0 ? MCA_COMMON_WEFT_NO_ELEMENT
                     : mca_common_weft_element(families[index], predefined->super.size);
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
    if (index >= sizeof ops || ops[index] == 0 || element == MCA_COMMON_WEFT_NO_ELEMENT) return false;
    atomic->op = ops[index] - 1;
    atomic->element = element;
    return atomic->op < WEFT_ATOMIC_AND || (element != WEFT_DOUBLE && element != WEFT_FLOAT);
}

#endif
