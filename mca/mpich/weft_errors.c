/* weft's errors, and the netmod's own, in MPI's terms. */
#include "weft_netmod.h"

/* A message that is not in MPICH's table serves as its own format. */
int MPIDI_WEFT_fail(int error_class, const char* sentence) {
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, "weft", __LINE__, error_class, "**fail",
                                "%s", sentence);
}

int MPIDI_WEFT_no_memory(void) {
    return MPIDI_WEFT_fail(MPI_ERR_NO_MEM, "out of memory; ask for less at a time, or raise ulimit -v");
}

int MPIDI_WEFT_partial_element(void) {
    return MPIDI_WEFT_fail(MPI_ERR_TYPE, "the data ends within an element; use matching datatypes");
}

int MPIDI_WEFT_translate(weft_status_t status) {
    switch (status) {
    case WEFT_ERR_TRUNCATED: return MPIDI_WEFT_fail(MPI_ERR_TRUNCATE, weft_last_error());
    case WEFT_ERR_NO_MEMORY: return MPIDI_WEFT_fail(MPI_ERR_NO_MEM, weft_last_error());
    case WEFT_ERR_INVALID_ARGUMENT: return MPIDI_WEFT_fail(MPI_ERR_ARG, weft_last_error());
    case WEFT_ERR_ACCESS: return MPIDI_WEFT_fail(MPI_ERR_RMA_RANGE, weft_last_error());
    default: return MPIDI_WEFT_fail(MPI_ERR_OTHER, weft_last_error());
    }
}
