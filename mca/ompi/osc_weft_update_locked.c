/* Accumulates that weft has no atomics for: on long doubles, complex numbers and pairs, and at misaligned
 * addresses. They are a get and a put under the target's accumulate lock. Each completes before its call
 * returns, which keeps them in order. */
#include "osc_weft_access.h"

/* Open MPI's reductions want aligned arrays, with the gaps that pairs have. */
static int reduce(const mca_osc_weft_update_t* update, char* packed) {
    const size_t count = update->length / update->basic->super.size;
    const size_t extent = update->basic->super.ub - update->basic->super.lb;
    char* arrays = calloc(2 * count, extent);
    if (arrays == NULL) return MPI_ERR_NO_MEM;
    char* values = arrays + count * extent;
    const mca_osc_weft_buffer_t operand_array = {(uintptr_t)arrays, count, update->basic};
    const mca_osc_weft_buffer_t value_array = {(uintptr_t)values, count, update->basic};
    int result = mca_osc_weft_unpack(&operand_array, update->operands, update->length);
    if (result == MPI_SUCCESS) result = mca_osc_weft_unpack(&value_array, packed, update->length);
    if (result == MPI_SUCCESS) {
        ompi_op_reduce(update->op, arrays, values, count, update->basic);
        result = mca_osc_weft_pack(&value_array, packed, update->length);
    }
    free(arrays);
    return result;
}

/* Also after an error, weft must be done with the data. */
static int move_now(const mca_osc_weft_access_t* access, mca_osc_weft_kind_t kind, const char* data,
                    size_t length) {
    const mca_osc_weft_buffer_t local = mca_osc_weft_bytes(data, length);
    const int result = mca_osc_weft_move(access, kind, &local, length);
    return mca_osc_weft_first_error(result, mca_osc_weft_drain(access->peer));
}

static int read_and_write(const mca_osc_weft_access_t* access, const mca_osc_weft_update_t* update,
                          char* values) {
    const size_t length = update->length;
    int result = MPI_SUCCESS;
    if (update->op != MPI_REPLACE || update->results != NULL) {
        result = move_now(access, MCA_OSC_WEFT_GET, values, length);
        if (result != MPI_SUCCESS) return result;
    }
    const bool differs = update->compare != NULL && memcmp(update->compare, values, length) != 0;
    if (update->results != NULL) memcpy(update->results, values, length);
    if (update->op == MPI_NO_OP || differs) return MPI_SUCCESS;
    if (update->op == MPI_REPLACE) return move_now(access, MCA_OSC_WEFT_PUT, update->operands, length);
    result = reduce(update, values);
    return result == MPI_SUCCESS ? move_now(access, MCA_OSC_WEFT_PUT, values, length) : result;
}

int mca_osc_weft_update_under_lock(const mca_osc_weft_access_t* access, const mca_osc_weft_buffer_t* target,
                                   const mca_osc_weft_update_t* update) {
    const mca_osc_weft_access_t inner = {access->module, access->peer, *target, NULL};
    char* values = malloc(update->length);
    if (values == NULL) return MPI_ERR_NO_MEM;
    int result = mca_osc_weft_acquire(access->peer, MCA_OSC_WEFT_LOCK(accumulate_lock), true);
    if (result == MPI_SUCCESS) {
        result = read_and_write(&inner, update, values);
        result = mca_osc_weft_first_error(
            result, mca_osc_weft_release(access->peer, MCA_OSC_WEFT_LOCK(accumulate_lock), true));
    }
    free(values);
    return result;
}
