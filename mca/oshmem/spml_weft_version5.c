/* The calls of OpenSHMEM 1.5 that Open MPI 5 leaves to the spml. */
#include "spml_weft.h"

#if OMPI_MAJOR_VERSION >= 5

/* Also serves the non-blocking form. */
static int put_signal(shmem_ctx_t context, void* target, size_t size, void* source, uint64_t* flag,
                      uint64_t value, int op, int pe) {
    (void)context;
    const weft_atomic_t update = {.op = op == SHMEM_SIGNAL_ADD ? WEFT_ATOMIC_ADD : WEFT_ATOMIC_SWAP,
                                  .element = WEFT_UINT64,
                                  .operand = value};
    mca_spml_weft_put_signal(target, source, size, &update, flag, pe);
    return OSHMEM_SUCCESS;
}

static void lack_teams(void) { mca_spml_weft_abort("spml/weft has no teams; use active sets"); }

static void lack_arrays(void) {
    mca_spml_weft_abort(
        "spml/weft cannot wait on an array; call shmem_wait_until or shmem_test on its elements");
}

/* These neither read their arguments nor return, so their types do not matter. */
#define LACK(slot, function) module->spml_##slot = (__typeof__(module->spml_##slot))(function)
#define LACK_FOR_ARRAYS(call)             \
    LACK(call##_all, lack_arrays);        \
    LACK(call##_any, lack_arrays);        \
    LACK(call##_some, lack_arrays);       \
    LACK(call##_all_vector, lack_arrays); \
    LACK(call##_any_vector, lack_arrays); \
    LACK(call##_some_vector, lack_arrays)

void mca_spml_weft_add_version5(mca_spml_base_module_t* module) {
    module->spml_put_signal = put_signal;
    module->spml_put_signal_nb = put_signal;
    LACK_FOR_ARRAYS(wait_until);
    LACK_FOR_ARRAYS(test);
    LACK(team_sync, lack_teams);
    LACK(team_my_pe, lack_teams);
    LACK(team_n_pes, lack_teams);
    LACK(team_get_config, lack_teams);
    LACK(team_translate_pe, lack_teams);
    LACK(team_split_strided, lack_teams);
    LACK(team_split_2d, lack_teams);
    LACK(team_destroy, lack_teams);
    LACK(team_get, lack_teams);
    LACK(team_create_ctx, lack_teams);
    LACK(team_alltoall, lack_teams);
    LACK(team_alltoalls, lack_teams);
    LACK(team_broadcast, lack_teams);
    LACK(team_collect, lack_teams);
    LACK(team_fcollect, lack_teams);
    LACK(team_reduce, lack_teams);
}

#endif
