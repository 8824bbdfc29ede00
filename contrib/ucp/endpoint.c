/* Making and describing endpoints. */
#include <search.h>

#include "request.h"

static void on_failed(void* user_data, weft_status_t status) {
    Endpoint* endpoint = user_data;
    if (endpoint->on_error != NULL && !endpoint->worker->is_ending)
        endpoint->on_error(endpoint->user_data, endpoint, translate(status));
}

static Endpoint* add_endpoint(Worker* worker, const char* name) {
    Endpoint* endpoint = malloc(sizeof *endpoint);
    if (endpoint == NULL) return NULL;
    *endpoint = (Endpoint){.worker = worker, .next = worker->endpoints, .link = &worker->endpoints};
    if (endpoint->next != NULL) endpoint->next->link = &endpoint->next;
    set_name(endpoint->name, name, endpoint);
    return worker->endpoints = endpoint;
}

void forget_endpoint(Endpoint* endpoint) {
    *endpoint->link = endpoint->next;
    if (endpoint->next != NULL) endpoint->next->link = endpoint->link;
    free(endpoint->remote);
    free(endpoint);
}

Endpoint* endpoint_of(Worker* worker, weft_endpoint_t* endpoint) {
    Endpoint* own = weft_endpoint_user_data(endpoint);
    if (own != NULL) return own;
    own = add_endpoint(worker, NULL);
    if (own == NULL) return NULL;
    own->endpoint = endpoint;
    weft_endpoint_watch(endpoint, NULL, own);
    return own;
}

typedef struct {
    uint64_t peer;
    uint32_t endpoints;
} Channels;

static int by_peer(const void* first, const void* second) { return memcmp(first, second, sizeof(uint64_t)); }

/* For streams, a worker's n-th endpoint to a peer pairs with that peer's n-th to it. */
static bool take_channel(Worker* worker, uint64_t peer, uint64_t* channel) {
    if ((worker->context->features & UCP_FEATURE_STREAM) == 0) return true;
    Channels* fresh = malloc(sizeof *fresh);
    if (fresh != NULL) *fresh = (Channels){peer, 0};
    Channels** node = fresh != NULL ? tsearch(fresh, &worker->channels, by_peer) : NULL;
    if (node == NULL || *node != fresh) free(fresh);
    if (node != NULL) *channel = (*node)->endpoints++;
    return node != NULL;
}

static void note_remote(Endpoint* endpoint, const struct sockaddr* address, size_t length) {
    endpoint->remote = length <= sizeof *endpoint->remote ? calloc(1, sizeof *endpoint->remote) : NULL;
    if (endpoint->remote != NULL && address != NULL) memcpy(endpoint->remote, address, length);
}

static ucs_status_t open_endpoint(Endpoint* endpoint, const ucp_ep_params_t* params, unsigned flags) {
    Worker* worker = endpoint->worker;
    weft_endpoint_params_t own = {sizeof own, GIVEN(params, UCP_EP_PARAM_FIELD_NAME, name, NULL),
                                  endpoint->on_error != NULL ? on_failed : NULL, endpoint, 0};
    if (params->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST) {
        weft_caller_t* caller = (weft_caller_t*)params->conn_request;
        const struct sockaddr* address = NULL;
        size_t length = 0;
        if (weft_caller_address(caller, &address, &length) == WEFT_OK) note_remote(endpoint, address, length);
        return translate(weft_caller_accept(caller, worker->worker, &own, &endpoint->endpoint));
    }
    if ((params->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR) && (flags & UCP_EP_PARAMS_FLAGS_CLIENT_SERVER)) {
        const ucs_sock_addr_t* server = &params->sockaddr;
        note_remote(endpoint, server->addr, server->addrlen);
        return translate(
            weft_endpoint_connect(worker->worker, server->addr, server->addrlen, &own, &endpoint->endpoint));
    }
    if ((params->field_mask & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS) == 0)
        return refuse(UCS_ERR_INVALID_PARAM,
                      "an endpoint needs a worker's address, a server's, or a connection request");
    Label head;
    const void* bytes = NULL;
    const ucs_status_t status = read_label(params->address, &head, &bytes);
    if (status != UCS_OK) return status;
    if (head.id == worker->id && (flags & UCP_EP_PARAMS_FLAGS_NO_LOOPBACK))
        return lacks("UCP_EP_PARAMS_FLAGS_NO_LOOPBACK");
    if (!take_channel(worker, head.id, &own.channel)) return UCS_ERR_NO_MEMORY;
    return translate(weft_endpoint_create(worker->worker, bytes, head.length, &own, &endpoint->endpoint));
}

/* weft completes every operation after a peer's failure, whatever the mode. */
ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t* params, ucp_ep_h* ep_p) {
    const unsigned flags = GIVEN(params, UCP_EP_PARAM_FIELD_FLAGS, flags, 0);
    if (flags & UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID) return lacks("UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID");
    if (params->field_mask & UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR)
        return lacks("UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR");
    if (GIVEN(params, UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE, err_mode, 0) > UCP_ERR_HANDLING_MODE_PEER)
        return lacks("UCP_ERR_HANDLING_MODE_FAILOVER");
    ucs_status_t status =
        only_known(params->field_mask, 2 * UCP_EP_PARAM_FIELD_NAME - 1, "ucp_ep_params_t's fields");
    if (status == UCS_OK)
        status = only_known(flags, 2 * UCP_EP_PARAMS_FLAGS_NO_LOOPBACK - 1, "ucp_ep_params_t's flags");
    if (status != UCS_OK) return status;

    enter(worker);
    Endpoint* endpoint = add_endpoint(worker, GIVEN(params, UCP_EP_PARAM_FIELD_NAME, name, NULL));
    if (endpoint == NULL) return leave(worker), UCS_ERR_NO_MEMORY;
    endpoint->on_error = GIVEN(params, UCP_EP_PARAM_FIELD_ERR_HANDLER, err_handler.cb, NULL);
    endpoint->user_data = GIVEN(params, UCP_EP_PARAM_FIELD_USER_DATA, user_data,
                                GIVEN(params, UCP_EP_PARAM_FIELD_ERR_HANDLER, err_handler.arg, NULL));
    status = open_endpoint(endpoint, params, flags);
    if (status == UCS_OK) *ep_p = endpoint;
    if (status != UCS_OK) forget_endpoint(endpoint);
    leave(worker);
    return status;
}

/* What later releases have added to ucp_ep_attr_t. */
enum { FIELD_TRANSPORTS = 1 << 3, FIELD_USER_DATA = 1 << 4 };
typedef struct {
    char* entries;
    unsigned count;
    size_t entry_size;
    void* user_data;
} LaterAttributes;

static void list_transports(Endpoint* endpoint, LaterAttributes* list) {
    weft_counters_t lane = {.size = sizeof lane};
    unsigned count = 0;
    enter(endpoint->worker);
    for (; count < list->count && weft_endpoint_query_counters(endpoint->endpoint, count, &lane) == WEFT_OK;
         count++) {
        const char* entry[] = {ucx_transport(lane.transport), lane.device};
        memcpy(list->entries + count * list->entry_size, entry,
               list->entry_size < sizeof entry ? list->entry_size : sizeof entry);
    }
    leave(endpoint->worker);
    list->count = count;
}

ucs_status_t ucp_ep_query(ucp_ep_h ep, ucp_ep_attr_t* attr) {
    const uint64_t fields = attr->field_mask;
    LaterAttributes* later =
        (void*)((char*)attr + offsetof(ucp_ep_attr_t, remote_sockaddr) + sizeof attr->remote_sockaddr);
    if (fields & UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR) return lacks("UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR");
    if (fields & UCP_EP_ATTR_FIELD_NAME) memcpy(attr->name, ep->name, sizeof attr->name);
    if (fields & UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR) {
        if (ep->remote == NULL) return UCS_ERR_NOT_CONNECTED;
        attr->remote_sockaddr = *ep->remote;
    }
    if (fields & FIELD_TRANSPORTS) list_transports(ep, later);
    if (fields & FIELD_USER_DATA) later->user_data = ep->user_data;
    return only_known(fields, 2 * FIELD_USER_DATA - 1, "ucp_ep_attr_t's fields");
}

void ucp_ep_print_info(ucp_ep_h ep, FILE* stream) {
    char text[4096] = "";
    enter(ep->worker);
    leave_with(ep->worker, weft_endpoint_describe(ep->endpoint, text, sizeof text, NULL));
    (void)fprintf(stream, "# UCP endpoint %s on weft %s\n%s", ep->name, weft_version(), text);
}
