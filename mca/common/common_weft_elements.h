/* The elements of weft's atomics, for Open MPI and MPICH alike. */
#ifndef MCA_COMMON_WEFT_ELEMENTS_H
#define MCA_COMMON_WEFT_ELEMENTS_H

#include <string.h>
#include <weft/weft.h>

typedef enum {
    MCA_COMMON_WEFT_OTHER,
    MCA_COMMON_WEFT_SIGNED,
    MCA_COMMON_WEFT_UNSIGNED,
    MCA_COMMON_WEFT_FLOATING
} mca_common_weft_family_t;

enum { MCA_COMMON_WEFT_NO_ELEMENT = -1 };

/* A weft_element_t, or NO_ELEMENT. */
static inline __attribute__((always_inline)) int mca_common_weft_element(mca_common_weft_family_t family,
                                                                         size_t width) {
    enum { WIDEST = 8 };
    /* One is added, so that the gaps mean NO_ELEMENT. */
    static const uint8_t elements[][WIDEST + 1] = {
        [MCA_COMMON_WEFT_SIGNED] =
            {[1] = WEFT_INT8 + 1, [2] = WEFT_INT16 + 1, [4] = WEFT_INT32 + 1, [8] = WEFT_INT64 + 1},
        [MCA_COMMON_WEFT_UNSIGNED] =
            {[1] = WEFT_UINT8 + 1, [2] = WEFT_UINT16 + 1, [4] = WEFT_UINT32 + 1, [8] = WEFT_UINT64 + 1},
        [MCA_COMMON_WEFT_FLOATING] = {[4] = WEFT_FLOAT + 1, [8] = WEFT_DOUBLE + 1}};
    return width > WIDEST ? MCA_COMMON_WEFT_NO_ELEMENT : elements[family][width] - 1;
}

static inline uint64_t mca_common_weft_bits(const void* element, size_t width) {
    union {
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
    } value;
    if (__builtin_expect(width == 8, 1)) return memcpy(&value, element, 8), value.u64;
    if (width == 4) return memcpy(&value, element, 4), value.u32;
    if (width == 2) return memcpy(&value, element, 2), value.u16;
    return *(const uint8_t*)element;
}

#endif
