/* Listeners. A connection request is weft's caller. */
#include "layer.h"

typedef struct ucp_listener {
    weft_listener_t* listener;
    Worker* worker;
    ucp_listener_conn_handler_t on_request;
    ucp_listener_accept_handler_t on_endpoint;
} Listener;

static void on_caller(void* user_data, weft_caller_t* caller) {
    const Listener* listener = user_data;
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                    .conn_request = (ucp_conn_request_h)caller};
    ucp_ep_h endpoint = NULL;
    if (listener->worker->is_ending) {
        weft_caller_reject(caller);
    } else if (listener->on_request.cb != NULL) {
        listener->on_request.cb(params.conn_request, listener->on_request.arg);
    } else if (ucp_ep_create(listener->worker, &params, &endpoint) == UCS_OK &&
               listener->on_endpoint.cb != NULL) {
        listener->on_endpoint.cb(endpoint, listener->on_endpoint.arg);
    }
}

ucs_status_t ucp_listener_create(ucp_worker_h worker, const ucp_listener_params_t* params,
                                 ucp_listener_h* listener_p) {
    const uint64_t handlers = UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
    if ((params->field_mask & UCP_LISTENER_PARAM_FIELD_SOCK_ADDR) == 0 ||
        (params->field_mask & handlers) == handlers)
        return refuse(UCS_ERR_INVALID_PARAM,
                      "a listener needs an address, and takes only one kind of handler");
    ucs_status_t status = only_known(params->field_mask, handlers | UCP_LISTENER_PARAM_FIELD_SOCK_ADDR,
                                     "ucp_listener_params_t's fields");
    if (status != UCS_OK) return status;
    Listener* listener = calloc(1, sizeof *listener);
    if (listener == NULL) return UCS_ERR_NO_MEMORY;
    listener->worker = worker;
    if (params->field_mask & UCP_LISTENER_PARAM_FIELD_CONN_HANDLER)
        listener->on_request = params->conn_handler;
    if (params->field_mask & UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER)
        listener->on_endpoint = params->accept_handler;
    const weft_listener_params_t own = {sizeof own, on_caller, listener};
    enter(worker);
    status = leave_with(worker, weft_listener_create(worker->worker, params->sockaddr.addr,
                                                     params->sockaddr.addrlen, &own, &listener->listener));
    if (status == UCS_OK) *listener_p = listener;
    if (status != UCS_OK) free(listener);
    return status;
}

void ucp_listener_destroy(ucp_listener_h listener) {
    enter(listener->worker);
    weft_listener_destroy(listener->listener);
    leave(listener->worker);
    free(listener);
}

ucs_status_t ucp_listener_query(ucp_listener_h listener, ucp_listener_attr_t* attr) {
    const struct sockaddr* address = NULL;
    size_t length = 0;
    if ((attr->field_mask & UCP_LISTENER_ATTR_FIELD_SOCKADDR) &&
        weft_listener_address(listener->listener, &address, &length) == WEFT_OK)
        memcpy(&attr->sockaddr, address, length);
    return only_known(attr->field_mask, UCP_LISTENER_ATTR_FIELD_SOCKADDR, "ucp_listener_attr_t's fields");
}

/* No client sends an id, for which UCP has 0. */
ucs_status_t ucp_conn_request_query(ucp_conn_request_h conn_request, ucp_conn_request_attr_t* attr) {
    const struct sockaddr* address = NULL;
    size_t length = 0;
    if ((attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR) &&
        weft_caller_address((weft_caller_t*)conn_request, &address, &length) == WEFT_OK)
        memcpy(&attr->client_address, address, length);
    if (attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID) attr->client_id = 0;
    return only_known(attr->field_mask, 2 * UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID - 1,
                      "ucp_conn_request_attr_t's fields");
}

ucs_status_t ucp_listener_reject(ucp_listener_h listener, ucp_conn_request_h conn_request) {
    (void)listener;
    weft_caller_reject((weft_caller_t*)conn_request);
    return UCS_OK;
}
