/* Sums of the common types, in wider vectors than a portable build of MPICH uses. */
#ifndef WEFT_SUM_H
#define WEFT_SUM_H

#include "weft_elements.h"

#ifdef __x86_64__
#define MPIDI_WEFT_FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define MPIDI_WEFT_FOR_EACH_CPU
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MPIDI_WEFT_DEFINE_SUM(type)                                                                       \
    MPIDI_WEFT_FOR_EACH_CPU static void MPIDI_WEFT_sum_##type(const type* from, type* to, size_t count) { \
        typedef type vector_t __attribute__((vector_size(32), aligned(1), may_alias));                    \
        enum { LANES = sizeof(vector_t) / sizeof(type) };                                                 \
        size_t i = 0;                                                                                     \
        for (; i + LANES <= count; i += LANES) *(vector_t*)(to + i) += *(const vector_t*)(from + i);      \
        for (; i < count; i++) to[i] += from[i];                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

MPIDI_WEFT_DEFINE_SUM(uint32_t)
MPIDI_WEFT_DEFINE_SUM(uint64_t)
MPIDI_WEFT_DEFINE_SUM(float)
MPIDI_WEFT_DEFINE_SUM(double)

/* As MPIR_Reduce_local. */
static inline int MPIDI_WEFT_reduce(const void* from, void* to, size_t count, MPI_Datatype type, MPI_Op op) {
    weft_atomic_t atomic = {0};
    if (op == MPI_SUM && MPIDI_WEFT_describe(op, type, &atomic)) {
        switch (atomic.element) {
        case WEFT_INT32:
        case WEFT_UINT32: MPIDI_WEFT_sum_uint32_t(from, to, count); return MPI_SUCCESS;
        case WEFT_INT64:
        case WEFT_UINT64: MPIDI_WEFT_sum_uint64_t(from, to, count); return MPI_SUCCESS;
        case WEFT_FLOAT: MPIDI_WEFT_sum_float(from, to, count); return MPI_SUCCESS;
        case WEFT_DOUBLE: MPIDI_WEFT_sum_double(from, to, count); return MPI_SUCCESS;
        default: break;
        }
    }
    return MPIR_Reduce_local(from, to, (MPI_Aint)count, type, op);
}

#endif
