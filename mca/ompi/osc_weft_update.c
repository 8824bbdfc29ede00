/* The general path of the accumulate calls, on packed operands and results. */
#include "osc_weft_access.h"
#include "osc_weft_elements.h"

int mca_osc_weft_refuse_gpu_operand(void) {
    opal_output(0, "weft: " MCA_COMMON_WEFT_GPU_OPERAND);
    return MPI_ERR_BUFFER;
}

/* Open MPI checks the op of some calls only. */
static int check(const mca_osc_weft_update_t* update) {
    if (update->op == MPI_REPLACE || update->op == MPI_NO_OP) return MPI_SUCCESS;
    if (update->op == NULL || update->op == MPI_OP_NULL || !ompi_op_is_intrinsic(update->op))
        return MPI_ERR_OP;
    if (update->basic == NULL || update->length % update->basic->super.size != 0) return MPI_ERR_TYPE;
    const int index = ompi_op_ddt_map[update->basic->id];
    return index >= 0 && update->op->o_func.intrinsic.fns[index] != NULL ? MPI_SUCCESS : MPI_ERR_OP;
}

static int pack_sides(mca_osc_weft_access_t* access, const mca_osc_weft_buffer_t* origin,
                      const mca_osc_weft_buffer_t* result, mca_osc_weft_update_t* update) {
    const size_t result_room = result == NULL || mca_osc_weft_is_plain(result) ? 0 : update->length;
    const size_t origin_room = origin == NULL || mca_osc_weft_is_plain(origin) ? 0 : update->length;
    if (origin != NULL) update->operands = mca_osc_weft_plain_data(origin);
    if (result != NULL) update->results = mca_osc_weft_plain_data(result);
    if (result_room + origin_room == 0) return MPI_SUCCESS;

    const int outcome =
        mca_osc_weft_stage(access, result_room + origin_room, result_room != 0 ? result : NULL, result_room);
    if (outcome != MPI_SUCCESS) return outcome;
    char* staging = access->request->staging;
    if (result_room != 0) update->results = staging;
    if (origin_room == 0) return MPI_SUCCESS;
    update->operands = staging + result_room;
    return mca_osc_weft_pack(origin, staging + result_room, origin_room);
}

static int update_block(const mca_osc_weft_access_t* access, uint64_t address,
                        const mca_osc_weft_update_t* update, weft_atomic_t atomic) {
    const size_t width = update->basic->super.size;
    if (update->length == 0 || update->length % width != 0) return MPI_ERR_TYPE;
    if (address % width != 0) {
        const mca_osc_weft_buffer_t block = {address, update->length, MPI_BYTE};
        return mca_osc_weft_update_under_lock(access, &block, update);
    }
    if (update->compare != NULL && update->operands != NULL) {
        atomic = (weft_atomic_t){WEFT_ATOMIC_COMPARE_SWAP, atomic.element,
                                 mca_common_weft_bits(update->operands, width),
                                 mca_common_weft_bits(update->compare, width)};
    }
    return mca_osc_weft_start_piece(
        access, (mca_osc_weft_piece_t){MCA_OSC_WEFT_ATOMICS, address, update->length, update->operands,
                                       update->results, atomic, width});
}

static int update_blocks(const mca_osc_weft_access_t* access, mca_osc_weft_update_t update,
                         weft_atomic_t atomic) {
    mca_osc_weft_blocks_t blocks;
    mca_osc_weft_open_blocks(&blocks, &access->target);
    int result = MPI_SUCCESS;
    for (size_t rest = update.length; rest != 0 && result == MPI_SUCCESS; rest -= update.length) {
        update.length = blocks.length < rest ? blocks.length : rest;
        result = update_block(access, blocks.address, &update, atomic);
        mca_osc_weft_advance(&blocks, update.length);
        if (update.operands != NULL) update.operands += update.length;
        if (update.results != NULL) update.results += update.length;
    }
    mca_osc_weft_close_blocks(&blocks);
    return result;
}

int mca_osc_weft_update(mca_osc_weft_access_t* access, ompi_op_t* op, const mca_osc_weft_buffer_t* origin,
                        const void* compare, const mca_osc_weft_buffer_t* result) {
    /* MPI_NO_OP ignores the origin, whose type may then be MPI_DATATYPE_NULL. */
    if (op == MPI_NO_OP) origin = NULL;
    const size_t room = mca_osc_weft_length(&access->target);
    const size_t length = origin != NULL ? mca_osc_weft_length(origin) : room;
    if (length > room || (result != NULL && room > mca_osc_weft_length(result))) return MPI_ERR_TRUNCATE;
    if (result != NULL && length != room) return MPI_ERR_TYPE;
    if (length == 0) return MPI_SUCCESS;

    mca_osc_weft_update_t update = {
        .op = op,
        .basic = ompi_datatype_get_single_predefined_type_from_args(access->target.type),
        .compare = compare,
        .length = length};
    int outcome = check(&update);
    if (outcome == MPI_SUCCESS) outcome = pack_sides(access, origin, result, &update);
    if (outcome != MPI_SUCCESS) return outcome;
    if (mca_osc_weft_is_on_gpu(update.operands, update.results) || mca_osc_weft_is_on_gpu(compare, NULL))
        return mca_osc_weft_refuse_gpu_operand();
    weft_atomic_t atomic = {0};
    if (update.basic != NULL && mca_osc_weft_translate(op, update.basic, &atomic))
        return update_blocks(access, update, atomic);
    return mca_osc_weft_update_under_lock(access, &access->target, &update);
}
