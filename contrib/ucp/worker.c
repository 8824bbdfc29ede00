/* Workers, their addresses, progress and sleep. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <search.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "request.h"

static const uint32_t magic = 0x74666577;

ucs_status_t label(const void* bytes, size_t length, uint64_t id, void** labelled, size_t* size) {
    Label* head = malloc(sizeof *head + length);
    if (head == NULL) return UCS_ERR_NO_MEMORY;
    *head = (Label){magic, (uint32_t)length, id};
    memcpy(head + 1, bytes, length);
    *labelled = head;
    *size = sizeof *head + length;
    return UCS_OK;
}

ucs_status_t read_label(const void* labelled, Label* head, const void** bytes) {
    memcpy(head, labelled, sizeof *head);
    *bytes = (const char*)labelled + sizeof *head;
    if (head->magic == magic) return UCS_OK;
    return refuse(UCS_ERR_UNREACHABLE,
                  "an address or a key is not weft's; run all processes under weft_run --ucp");
}

/* Waking takes a descriptor for each local peer, and also spares the helper thread that serves accesses a
 * poll. */
static bool may_sleep(const Context* context) {
    enum { DESCRIPTORS_PER_PEER_WITH_MARGIN = 8 };
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (context->features & UCP_FEATURE_WAKEUP) != 0 ||
           context->expected_endpoints <= limit.rlim_cur / DESCRIPTORS_PER_PEER_WITH_MARGIN;
}

static ucs_status_t join_events(Worker* worker, const ucp_worker_params_t* params) {
    struct epoll_event event = {EPOLLIN,
                                {.ptr = GIVEN(params, UCP_WORKER_PARAM_FIELD_USER_DATA, user_data, NULL)}};
    int descriptor = -1;
    if ((params->field_mask & UCP_WORKER_PARAM_FIELD_EVENT_FD) == 0) return UCS_OK;
    const ucs_status_t status = ucp_worker_get_efd(worker, &descriptor);
    if (status != UCS_OK || epoll_ctl(params->event_fd, EPOLL_CTL_ADD, descriptor, &event) == 0)
        return status;
    return refuse(UCS_ERR_INVALID_PARAM, "a worker cannot join event_fd: %s; pass an epoll descriptor",
                  strerror(errno));
}

/* Open MPI 5 leaves stray bits in the flags, so unknown ones pass. */
ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t* params,
                               ucp_worker_h* worker_p) {
    if (GIVEN(params, UCP_WORKER_PARAM_FIELD_EVENTS, events, 0) & UCP_WAKEUP_EDGE)
        return lacks("UCP_WAKEUP_EDGE");
    ucs_status_t status = only_known(params->field_mask, 2 * UCP_WORKER_PARAM_FIELD_CLIENT_ID - 1,
                                     "ucp_worker_params_t's fields");
    if (status != UCS_OK) return status;
    Worker* worker = malloc(sizeof *worker);
    if (worker == NULL) return UCS_ERR_NO_MEMORY;
    const ucs_thread_mode_t mode =
        GIVEN(params, UCP_WORKER_PARAM_FIELD_THREAD_MODE, thread_mode, UCS_THREAD_MODE_SINGLE);
    *worker = (Worker){.is_shared = mode == UCS_THREAD_MODE_MULTI,
                       .context = context,
                       .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                       .thread_mode = mode};
    set_name(worker->name, GIVEN(params, UCP_WORKER_PARAM_FIELD_NAME, name, NULL), worker);
    const weft_worker_params_t own = {sizeof own, WEFT_THREAD_SERIALIZED,
                                      may_sleep(context) ? 0 : WEFT_WORKER_NO_WAKEUP,
                                      GIVEN(params, UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT, am_alignment, 0)};
    status = getentropy(&worker->id, sizeof worker->id) == 0
                 ? translate(weft_worker_create(context->context, &own, &worker->worker))
                 : UCS_ERR_IO_ERROR;
    if (status == UCS_OK) status = join_events(worker, params);
    if (status == UCS_OK) *worker_p = worker;
    if (status != UCS_OK) ucp_worker_destroy(worker);
    return status;
}

void ucp_worker_destroy(ucp_worker_h worker) {
    worker->is_ending = true;
    weft_worker_destroy(worker->worker);
    while (worker->endpoints != NULL) forget_endpoint(worker->endpoints);
    free_requests(worker);
    tdestroy(worker->kept, free);
    tdestroy(worker->handlers, free);
    tdestroy(worker->channels, free);
    free(worker);
}

ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t** address_p,
                                    size_t* address_length_p) {
    const void* bytes = NULL;
    size_t length = 0;
    enter(worker);
    const ucs_status_t status = leave_with(worker, weft_worker_address(worker->worker, &bytes, &length));
    return status == UCS_OK ? label(bytes, length, worker->id, (void**)address_p, address_length_p) : status;
}

void ucp_worker_release_address(ucp_worker_h worker, ucp_address_t* address) {
    (void)worker;
    free(address);
}

ucs_status_t ucp_worker_address_query(ucp_address_t* address, ucp_worker_address_attr_t* attr) {
    Label head;
    const void* bytes = NULL;
    const ucs_status_t status = read_label(address, &head, &bytes);
    if (attr->field_mask & UCP_WORKER_ADDRESS_ATTR_FIELD_UID) attr->worker_uid = head.id;
    return status != UCS_OK ? status
                            : only_known(attr->field_mask, UCP_WORKER_ADDRESS_ATTR_FIELD_UID,
                                         "ucp_worker_address_attr_t's fields");
}

/* An address for the network only is meant to be shorter, and the whole one serves as well. */
ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t* attr) {
    const uint64_t fields = attr->field_mask;
    weft_worker_info_t info = {.size = sizeof info};
    enter(worker);
    ucs_status_t status = leave_with(worker, weft_worker_query(worker->worker, &info));
    if (status == UCS_OK)
        status =
            only_known(fields, 2 * UCP_WORKER_ATTR_FIELD_MAX_INFO_STRING - 1, "ucp_worker_attr_t's fields");
    if (fields & UCP_WORKER_ATTR_FIELD_THREAD_MODE) attr->thread_mode = worker->thread_mode;
    if (fields & UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER) attr->max_am_header = info.max_am_header;
    if (fields & UCP_WORKER_ATTR_FIELD_NAME) memcpy(attr->name, worker->name, sizeof attr->name);
    if (fields & UCP_WORKER_ATTR_FIELD_MAX_INFO_STRING) attr->max_debug_string = 1;
    if (status != UCS_OK || (fields & UCP_WORKER_ATTR_FIELD_ADDRESS) == 0) return status;
    return ucp_worker_get_address(worker, &attr->address, &attr->address_length);
}

void ucp_worker_print_info(ucp_worker_h worker, FILE* stream) {
    (void)fprintf(stream, "# UCP worker %s on weft %s\n", worker->name, weft_version());
}

/* weft's own yield would keep the lock, and so the threads that it is meant for would wait. */
static __attribute__((noinline)) unsigned progress_shared(Worker* worker) {
    enum { POLLS_PER_YIELD = 64 };
    enter(worker);
    const unsigned count = weft_worker_progress(worker->worker);
    worker->idle_polls = count != 0 ? 1 : worker->idle_polls + 1;
    const bool yields = worker->idle_polls % POLLS_PER_YIELD == 0;
    leave(worker);
    if (yields) sched_yield();
    return count;
}

/* Programs spin on this, also where there are more of them than cores. */
unsigned ucp_worker_progress(ucp_worker_h worker) {
    return UNLIKELY(worker->is_shared) ? progress_shared(worker)
                                       : weft_worker_progress_or_yield(worker->worker);
}

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int* fd) {
    enter(worker);
    return leave_with(worker, weft_worker_descriptor(worker->worker, fd));
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker) {
    enter(worker);
    const ucs_status_t status = leave_with(worker, weft_worker_arm(worker->worker));
    return status == UCS_INPROGRESS ? UCS_ERR_BUSY : status;
}

ucs_status_t ucp_worker_wait(ucp_worker_h worker) {
    struct pollfd event = {-1, POLLIN, 0};
    ucs_status_t status = ucp_worker_get_efd(worker, &event.fd);
    if (status == UCS_OK) status = ucp_worker_arm(worker);
    while (status == UCS_OK && poll(&event, 1, -1) < 0) {
        if (errno != EINTR) return UCS_ERR_IO_ERROR;
    }
    return status == UCS_ERR_BUSY ? UCS_OK : status;
}

/* It may return at any time, and its callers look again. */
void ucp_worker_wait_mem(ucp_worker_h worker, void* address) {
    (void)worker;
    (void)address;
}

ucs_status_t ucp_worker_signal(ucp_worker_h worker) { return translate(weft_worker_signal(worker->worker)); }
