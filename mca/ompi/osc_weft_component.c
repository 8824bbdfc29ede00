/* The component's start, selection and end, and the table of its functions. */
#include "osc_weft_access.h"
#include "osc_weft_dynamic.h"

#include "ompi/mca/osc/base/base.h"
#include "ompi/mca/pml/base/base.h"

mca_osc_weft_globals_t mca_osc_weft;

const ompi_osc_base_module_t mca_osc_weft_functions = {
    .osc_win_attach = mca_osc_weft_attach,
    .osc_win_detach = mca_osc_weft_detach,
    .osc_free = mca_osc_weft_free,
    .osc_put = mca_osc_weft_put,
    .osc_get = mca_osc_weft_get,
    .osc_accumulate = mca_osc_weft_accumulate,
    .osc_compare_and_swap = mca_osc_weft_compare_and_swap,
    .osc_fetch_and_op = mca_osc_weft_fetch_and_op,
    .osc_get_accumulate = mca_osc_weft_get_accumulate,
    .osc_rput = mca_osc_weft_rput,
    .osc_rget = mca_osc_weft_rget,
    .osc_raccumulate = mca_osc_weft_raccumulate,
    .osc_rget_accumulate = mca_osc_weft_rget_accumulate,
    .osc_fence = mca_osc_weft_fence,
    .osc_start = mca_osc_weft_start,
    .osc_complete = mca_osc_weft_complete,
    .osc_post = mca_osc_weft_post,
    .osc_wait = mca_osc_weft_wait_for_origins,
    .osc_test = mca_osc_weft_test,
    .osc_lock = mca_osc_weft_lock,
    .osc_unlock = mca_osc_weft_unlock,
    .osc_lock_all = mca_osc_weft_lock_all,
    .osc_unlock_all = mca_osc_weft_unlock_all,
    .osc_sync = mca_osc_weft_sync,
    .osc_flush = mca_osc_weft_flush,
    .osc_flush_all = mca_osc_weft_flush_all,
    .osc_flush_local = mca_osc_weft_flush_local,
    .osc_flush_local_all = mca_osc_weft_flush_local_all,
};

/* A pml that wraps another one appends to its name. */
static bool pml_is_weft(void) {
    const char* name = mca_pml_base_selected_component.pmlm_version.mca_component_name;
    return strncmp(name, "weft", strlen("weft")) == 0 && mca_common_weft_worker() != NULL;
}

static int init(bool progress_threads, bool thread_multiple) {
    (void)progress_threads;
    (void)thread_multiple;
    if (!pml_is_weft()) return OMPI_ERR_NOT_AVAILABLE;
    mca_osc_weft.finalized = false; /* with sessions, Open MPI 5 may start again after an end */
    mca_osc_weft.worker = mca_common_weft_worker();
    mca_osc_weft.gpu_detector = mca_common_weft_gpu_detector(mca_common_weft_context());
    mca_osc_weft.request_words = mca_common_weft_request_words();
    return OMPI_SUCCESS;
}

static int finalize(void) {
    mca_osc_weft.finalized = true;
    return OMPI_SUCCESS;
}

static int query(ompi_win_t* win, void** base, size_t size, int unit, ompi_communicator_t* comm,
                 opal_info_t* info, int flavor) {
    enum { DECLINED = -1, ABOVE_RDMA_AND_SM = 110 };
    (void)win, (void)base, (void)size, (void)unit, (void)comm, (void)info;
    return flavor == MPI_WIN_FLAVOR_SHARED ? DECLINED : ABOVE_RDMA_AND_SM;
}

#if OMPI_MAJOR_VERSION >= 5
typedef const char* info_text_t;
#else
typedef char* info_text_t;
#endif

static info_text_t take_no_locks(opal_infosubscriber_t* subscriber, info_text_t key, info_text_t value) {
    (void)key;
    ompi_win_t* win = (ompi_win_t*)subscriber;
    const bool no_locks = strcmp(value, "true") == 0;
    win->w_flags = no_locks ? win->w_flags | OMPI_WIN_NO_LOCKS : win->w_flags & ~OMPI_WIN_NO_LOCKS;
    return no_locks ? "true" : "false";
}

/* These hints allow shortcuts that would gain nothing here. */
static info_text_t take_hint(opal_infosubscriber_t* subscriber, info_text_t key, info_text_t value) {
    (void)subscriber;
    (void)key;
    return value;
}

/* MPI_Win_get_info shows only the keys that have a subscriber. */
static void subscribe(ompi_win_t* win) {
    opal_infosubscribe_subscribe(&win->super, "no_locks", "false", take_no_locks);
    opal_infosubscribe_subscribe(&win->super, "accumulate_ordering", "rar,raw,war,waw", take_hint);
    opal_infosubscribe_subscribe(&win->super, "accumulate_ops", "same_op_no_op", take_hint);
    opal_infosubscribe_subscribe(&win->super, "same_size", "false", take_hint);
    opal_infosubscribe_subscribe(&win->super, "same_disp_unit", "false", take_hint);
}

static int select_for(ompi_win_t* win, void** base, size_t size, int unit, ompi_communicator_t* comm,
                      opal_info_t* info, int flavor, int* model) {
    (void)info;
    const int result = mca_osc_weft_create(win, base, size, unit, comm, flavor);
    if (result != MPI_SUCCESS) return result;
    subscribe(win);
    *model = MPI_WIN_UNIFIED;
    opal_output_verbose(MCA_BASE_VERBOSE_COMPONENT, ompi_osc_base_framework.framework_output,
                        "osc/weft serves a window of %d ranks", ompi_comm_size(comm));
    return MPI_SUCCESS;
}

ompi_osc_base_component_t mca_osc_weft_component = {
    .osc_version = {OMPI_OSC_BASE_VERSION_3_0_0, .mca_component_name = "weft",
                    MCA_BASE_MAKE_VERSION(component, WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR,
                                          WEFT_VERSION_PATCH)},
    .osc_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .osc_init = init,
    .osc_query = query,
    .osc_select = select_for,
    .osc_finalize = finalize,
};
